/* What kind of character each is, and what a body of text shows of its writing system. */
#pragma once

#include "data/text/unspaced.h"

/* Letters, their marks, and digits; also whatever is newer than the library's Unicode, or private. */
bool is_of_word(int32_t character);
bool is_combining(int32_t character);

/* Whether a reader sees them as one character, which no line or word time may part. */
bool belong_together(int32_t before, int32_t character);

/* Both take and give one space between words. The first makes each unspaced character a word, and the second
 * removes the spaces beside them. The caller frees the text. */
char *part_unspaced(const char *words);
char *join_unspaced(const char *words);

/* Start from {0}. Combining marks are not counted. */
typedef struct {
    int64_t unspaced_letters, other_words;
    int64_t inner_spaces;      /* between two unspaced letters */
    double expected_spaces;    /* there, at the least, if every word had one */
    int64_t turkic_i, plain_i; /* ı and İ; i and I */
} ScriptSurvey;

void survey_text(ScriptSurvey *survey, const char *text);

/* Someone has put spaces between the words of an unspaced script. */
static inline bool is_segmented(const ScriptSurvey *survey) {
    return survey->inner_spaces > 0 && (double)survey->inner_spaces >= survey->expected_spaces;
}

static inline bool is_mostly_unspaced(const ScriptSurvey *survey) {
    return survey->unspaced_letters > 0 && survey->unspaced_letters >= survey->other_words;
}

/* Turkish has more than half as many ı as i. A few names in another language give far fewer. */
static inline bool is_turkic(const ScriptSurvey *survey) {
    return survey->turkic_i > 2 && 3 * survey->turkic_i > survey->plain_i;
}
