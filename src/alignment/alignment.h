/* Finds the lines of an imperfect text in a long recording. */
#pragma once

#include "base/numbers.h"
#include "src/recognition/choices.h"
#include "src/recognition/contour.h"
#include "src/spelling/alphabet.h"

#define ALIGNMENT_LEAST_LOG_PROBABILITY LEAST_LOG_PROBABILITY /* for add_choices() */
#define USUAL_MIN_SCORE 0.5

typedef struct {
    char *text;   /* as it was written */
    int64_t line; /* of the text, from 1 */
    Range frames; /* empty if it was not found */
    double score; /* from 0 to 1 */
} AlignedLine;

typedef struct {
    AlignedLine *items;
    int64_t count, capacity;
} AlignedLines;

/* Gives a row for each line that is not blank, in order, or several if it lasts over `longest_frames`. The
 * text is UTF-8. `choices` has all the frames of the contour. */
AlignedLines align_text(const Alphabet *alphabet, const char *text, const Choices *choices, Contour contour,
                        int64_t longest_frames);
void aligned_lines_free(AlignedLines *lines);
