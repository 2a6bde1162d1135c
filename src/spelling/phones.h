/* Whether texts are phones with spaces between them, and not words. */
#pragma once

#include "model/files/vocabulary.h"
#include "src/spelling/scripts.h"
#include "src/spelling/tally.h"

/* What stands between the spaces of some transcripts. Start from {0}, and free `units` when done. */
typedef struct {
    Tally units;
    int64_t transcripts, with_pieces;
    ScriptSurvey survey;
} UnitSample;

void add_to_sample(UnitSample *sample, const char *transcript);

/* Nearly all are tokens of a vocabulary that cannot part words. */
bool are_its_phones(const UnitSample *sample, const Vocabulary *vocabulary);

/* A language has some dozens of phones, each of about two letters, and each comes again and again. No
 * language's words are like that. */
bool look_like_phones(const UnitSample *sample);

/* It cannot part words, and its tokens are phonetic, some of several letters. */
bool lists_phones(const Vocabulary *vocabulary);
