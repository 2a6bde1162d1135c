#include "src/recognition/bootstrap.h"

#include "base/alloc.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum { RESAMPLES = 10000, IN_EACH_TAIL = RESAMPLES / 40, SEED = 1 };
enum { WORDS, WORD_ERRORS, CHARACTERS, CHARACTER_ERRORS, FIGURES };

typedef struct {
    int32_t figures[FIGURES];
} DrawnClip;

static int compare_clips(const void *left, const void *right) {
    const int32_t *a = ((const DrawnClip *)left)->figures, *b = ((const DrawnClip *)right)->figures;
    int i = 0;
    while (i < FIGURES - 1 && a[i] == b[i])
        i++;
    return (a[i] > b[i]) - (a[i] < b[i]);
}

static ErrorCounts resampled(const DrawnClip *clips, int64_t count, int64_t resample) {
    const RandomStream stream = random_stream(random_key(SEED, 0, 0), RANDOM_BOOTSTRAP, resample);
    int64_t sums[FIGURES] = {0};
    for (int64_t i = 0; i < count; i++) {
        const DrawnClip drawn = clips[random_below(stream, i, count)];
        for (int figure = 0; figure < FIGURES; figure++)
            sums[figure] += drawn.figures[figure];
    }
    return (ErrorCounts){sums[WORD_ERRORS], sums[WORDS], sums[CHARACTER_ERRORS], sums[CHARACTERS]};
}

RateIntervals error_intervals(const ErrorCounts *clips, int64_t count) {
    RateIntervals intervals = {{{NAN, NAN}, {NAN, NAN}}};
    if (count < 2)
        return intervals;
    DrawnClip *sorted = NEW(DrawnClip, count);
    for (int64_t i = 0; i < count; i++)
        sorted[i] = (DrawnClip){{(int32_t)clips[i].words, (int32_t)clips[i].word_errors,
                                 (int32_t)clips[i].characters, (int32_t)clips[i].character_errors}};
    qsort(sorted, (size_t)count, sizeof *sorted, compare_clips);
    double(*rates)[RESAMPLES] = allocate(RATE_KINDS, sizeof *rates);
#pragma omp parallel for
    for (int64_t resample = 0; resample < RESAMPLES; resample++) {
        const ErrorCounts sum = resampled(sorted, count, resample);
        for (ErrorRate rate = 0; rate < RATE_KINDS; rate++)
            rates[rate][resample] = error_rate(sum, rate);
    }
    for (ErrorRate rate = 0; rate < RATE_KINDS; rate++) {
        qsort(rates[rate], RESAMPLES, sizeof **rates, compare_doubles);
        intervals.of[rate] =
            (RateInterval){rates[rate][IN_EACH_TAIL], rates[rate][RESAMPLES - 1 - IN_EACH_TAIL]};
    }
    free(rates);
    free(sorted);
    return intervals;
}
