/* Timed texts of one recording, as a file of subtitles or as a TextGrid of Praat. */
#pragma once

#include "base/numbers.h"

typedef struct {
    double start, end; /* seconds */
    char *text;        /* with line breaks */
} Cue;

/* Start from {0}. */
typedef struct {
    Cue *items;
    int64_t count, capacity;
} Cues;

Cue cue_at(Range samples, const char *text); /* with a copy of that */
void cues_free(Cues *cues);

void sort_cues(Cues *cues); /* by their starts */

/* Of sorted cues. The caller frees these. */
char *as_subrip(const Cues *cues);
char *as_webvtt(const Cues *cues);

/* With the tier "text", and the tier "words" if there are any. Cues that overlap share an interval. */
char *as_textgrid(const Cues *cues, const Cues *words, double duration);
