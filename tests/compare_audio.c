/* compare-audio FILE REFERENCE.wav ERROR SECONDS: for scripts/check-audio.
 *
 * Reads a file whole and in seeded crops, and compares each read with the same read of the reference.
 * ERROR bounds ‖read − reference‖/‖reference‖ in every second, and SECONDS the difference in length. */
#include "base/alloc.h"
#include "base/numbers.h"
#include "base/random.h"
#include "data/audio/audio.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CROPS = 16, LONGEST_CROP = 6 * SAMPLE_RATE };

#define QUIETEST_POWER 1e-4 /* −40 dBFS: a pause is held to the error of that level */

static void stop_at(AudioProblem problem, const char *doing) {
    if (problem) {
        printf("%s: %s\n", doing, problem_name(problem));
        exit(1);
    }
}

static int64_t length_of(const char *path) {
    AudioFacts facts;
    stop_at(audio_measure((AudioFile){path}, &facts), "measuring");
    stop_at(facts.is_cut ? AUDIO_TRUNCATED : AUDIO_OK, "measuring");
    return facts.frames * SAMPLE_RATE / facts.rate;
}

static float *read_part(const char *path, Range part) {
    float *samples = NEW(float, part.end - part.begin);
    stop_at(audio_read((AudioFile){path}, part.begin, part.end - part.begin, samples), "reading");
    return samples;
}

/* That of its worst second. */
static double error_in(const char *path, const char *reference, Range part) {
    float *found = read_part(path, part), *wanted = read_part(reference, part);
    const int64_t count = part.end - part.begin, seconds = ceil_div(count, SAMPLE_RATE);
    double worst = 0;
    for (int64_t second = 0; second < seconds; second++) {
        const Range run = share_of(count, second, seconds);
        double errors = 0, squares = 0;
        for (int64_t i = run.begin; i < run.end; i++) {
            errors += pow(found[i] - wanted[i], 2);
            squares += pow(wanted[i], 2);
        }
        worst = fmax(worst, sqrt(errors / fmax(squares, QUIETEST_POWER * (run.end - run.begin))));
    }
    free(found);
    free(wanted);
    return worst;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 5);
    const char *path = argv[1], *reference = argv[2];
    const int64_t length = length_of(path), wanted = length_of(reference), shared = min64(length, wanted);
    const double whole = error_in(path, reference, (Range){0, shared});
    const RandomStream stream = random_stream(random_key(0, 0, 0), RANDOM_TEST_DATA, 0);
    double crops = error_in(path, reference, (Range){max64(shared - SAMPLE_RATE, 0), shared});
    for (int64_t i = 0; i < CROPS; i++) {
        const int64_t first = random_below(stream, 2 * i, max64(shared - SAMPLE_RATE, 1)),
                      count = SAMPLE_RATE + random_below(stream, 2 * i + 1, LONGEST_CROP - SAMPLE_RATE);
        crops = fmax(crops, error_in(path, reference, (Range){first, min64(first + count, shared)}));
    }
    const double excess = (double)(length - wanted) / SAMPLE_RATE;
    printf("%.3f s (%+.4f), error %.1e whole and %.1e in crops\n", (double)length / SAMPLE_RATE, excess,
           whole, crops);
    return !(fmax(whole, crops) <= strtod(argv[3], NULL) && fabs(excess) <= strtod(argv[4], NULL));
}
