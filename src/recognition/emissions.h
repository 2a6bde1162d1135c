/* What a decoder makes of a recording: tokens with their frames, and from those the text and its words. */
#pragma once

#include "base/numbers.h"
#include "model/files/vocabulary.h"

/* A run of frames with one token, which is not the blank. */
typedef struct {
    int32_t token;
    float probability; /* the highest in the run */
    Range frames;
} Emission;

/* Start from {0}; free `items` when done. */
typedef struct {
    Emission *items;
    int64_t count, capacity;
    bool starts_after_pause, ends_in_pause; /* as far as join_emissions() has been told */
} Emissions;

/* Appends those of later frames, which they count from `first_frame`. A pause parts two words, once. */
void join_emissions(Emissions *all, const Vocabulary *vocabulary, const Emissions *more, int64_t first_frame,
                    bool follows_pause);

/* The caller frees it. */
char *spell_emissions(const Vocabulary *vocabulary, const Emission *items, int64_t count);

typedef struct {
    char *text;
    double start, end;   /* seconds */
    double confidence;   /* the probability of its least certain token */
    bool joins_previous; /* no space stands before it */
    Range frames, emissions;
} TimedWord;

typedef struct {
    TimedWord *items;
    int64_t count, capacity;
} TimedWords;

/* In samples: where frame 0 starts, and the step to the next. */
typedef struct {
    int64_t start, stride;
} FrameClock;

static inline int64_t sample_at(FrameClock clock, int64_t frame) {
    return clock.start + frame * clock.stride;
}

static inline double seconds_at(FrameClock clock, int64_t frame) {
    return (double)sample_at(clock, frame) / SAMPLE_RATE;
}

/* A word lasts from the first frame of its first token to the last frame of its last. In a script without
 * spaces each character is a word, unless the recogniser puts spaces between words there too. */
TimedWords time_words(const Vocabulary *vocabulary, const Emissions *emissions, FrameClock clock);
void timed_words_free(TimedWords *words);

/* Of each. The caller frees them. */
Range *frames_of_words(const TimedWords *words);

/* The mean of the words' in the run, or 0 if it is empty. */
double mean_confidence(const TimedWords *words, Range run);
