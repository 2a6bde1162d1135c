/* What the arguments of cat, flac, sph2pipe, sox and ffmpeg mean, as far as they only change a file's format,
 * rate, bits or channels. Any other argument may change its times or its sound. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a pipeline has made of its file so far. Start from {0}. */
typedef struct {
    const char *file;
    uint8_t channel; /* as in ListedFile */
    bool is_mono;    /* a channel has been picked, or all have been mixed */
    bool mixes_two;  /* by their numbers, which is the mean only if the file has no more */
} Conversion;

/* The words are a program and its arguments, and end with NULL. Returns the first that is not understood as
 * part of a conversion, or NULL. */
const char *follow_converter(const char *const *words, Conversion *conversion);
