/* Whole files through data/audio/. */
#pragma once

#include "data/audio/audio.h"

typedef struct {
    float *samples; /* the caller frees them */
    int64_t count;
} Wave;

/* Asserts that it can be read, and that crops from all over it are slices of it. */
Wave read_wave(AudioFile file);

/* What measuring it and reading all of it come to. */
AudioProblem problem_of(AudioFile file);

double largest_difference(const float *a, const float *b, int64_t count);

/* ‖samples − voice‖/‖voice‖, with voice 0 from that second on. It is 1.4 if they are out of step. */
double distance_from_voice(const float *samples, double from, int64_t count);

/* By how many samples, up to `most`, the voice from that second is later than `samples`. */
int64_t lag_of_voice(const float *samples, double from, int64_t most);

/* Copies tests/data/media/ here, and lets this process use the FFmpeg module. */
void use_media_fixtures(void);

#define need_module() \
    if (!HAS_MODULE)  \
    cr_skip_test("needs FFmpeg's libraries")

/* By this process, from any file. */
int64_t bytes_read_so_far(void);

/* `patch FROM TO OFFSET BYTES` in the shell. */
#define PATCH "patch() { cp $1 $2; printf $4 | dd of=$2 bs=1 seek=$3 conv=notrunc; }; "
