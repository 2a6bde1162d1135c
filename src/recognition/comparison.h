/* A recogniser's answers against their references. Both are written in its alphabet first. The CER leaves out
 * spaces beside a script that needs none. */
#pragma once

#include "src/recognition/error_rates.h"
#include "src/spelling/scripts.h"
#include "src/spelling/writing.h"

typedef struct {
    Alphabet alphabet;
    bool by_character; /* each character of an unspaced script is a word */
    ErrorRate main_rate;
} Comparison;

/* The survey is of all the references. */
ErrorRate main_rate_of(const Vocabulary *vocabulary, const ScriptSurvey *references);
Comparison comparison_of(const Vocabulary *vocabulary, const ScriptSurvey *references);
void comparison_free(Comparison *comparison);

typedef struct {
    char *reference, *answer;             /* in the alphabet */
    char *reference_words, *answer_words; /* the same, with a space between any two words of the WER */
    ErrorCounts errors;
} ComparedTexts;

ComparedTexts compare_texts(const Comparison *comparison, const char *reference, const char *answer);
void compared_texts_free(ComparedTexts *texts);

/* Only the counts. */
ErrorCounts errors_between(const Comparison *comparison, const char *reference, const char *answer);
