#include "tests/support/decoding.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

double largest_difference(const float *a, const float *b, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fabs((double)a[i] - b[i]) <= largest ? largest : fabs((double)a[i] - b[i]);
    return largest;
}

double distance_from_voice(const float *samples, double from, int64_t count) {
    double errors = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        const double voice = voice_at(0, from + (double)i / SAMPLE_RATE);
        errors += pow(samples[i] - voice, 2);
        squares += voice * voice;
    }
    return sqrt(errors / squares);
}

int64_t lag_of_voice(const float *samples, double from, int64_t most) {
    enum { COMPARED = SAMPLE_RATE / 8 };
    int64_t best = 0;
    double least = INFINITY;
    for (int64_t lag = -most; lag <= most; lag++) {
        const double distance = distance_from_voice(samples + lag, from, COMPARED);
        best = distance < least ? lag : best;
        least = fmin(least, distance);
    }
    return best;
}

void use_media_fixtures(void) {
    setenv("W2V_FFMPEG_MODULE", BUILD_DIR "/libw2v-ffmpeg.so", 1);
    must_run("cp '%s'/tests/data/media/* .", SOURCE_DIR);
}

static _Atomic int64_t bytes_read;

/* In place of the C library's pread(). */
ssize_t counted_pread(int descriptor, void *bytes, size_t count, off_t offset) __asm__("pread");
ssize_t counted_pread(int descriptor, void *bytes, size_t count, off_t offset) {
    const ssize_t got = syscall(SYS_pread64, descriptor, bytes, count, offset);
    bytes_read += got;
    return got;
}

int64_t bytes_read_so_far(void) {
    return bytes_read;
}

static AudioProblem read_all(AudioFile file, Wave *wave) {
    AudioFacts facts;
    const AudioProblem problem = audio_measure(file, &facts);
    wave->count = problem ? 0 : facts.frames * SAMPLE_RATE / facts.rate;
    wave->samples = NEW(float, wave->count);
    return problem ? problem : audio_read(file, 0, wave->count, wave->samples);
}

AudioProblem problem_of(AudioFile file) {
    Wave wave;
    const AudioProblem problem = read_all(file, &wave);
    free(wave.samples);
    return problem;
}

Wave read_wave(AudioFile file) {
    enum { SHORT = 333, LONG = 9 * SAMPLE_RATE, STEP = 7919, MOST_CROPS = 12 };
    Wave wave;
    const AudioProblem problem = read_all(file, &wave);
    cr_assert_eq(problem, AUDIO_OK, "%s: %s", file.path, problem_name(problem));
    float *crop = NEW(float, LONG);
    const int64_t step = max64(wave.count / MOST_CROPS | 1, STEP);
    for (int64_t first = 1; first < wave.count - SHORT; first += step) {
        const int64_t count = first % 2 ? SHORT : min64(wave.count - first, LONG);
        cr_assert_eq(audio_read(file, first, count, crop), AUDIO_OK, "%s", file.path);
        cr_expect_leq(largest_difference(crop, wave.samples + first, count), 1e-5, "%s from %d", file.path,
                      (int)first);
    }
    free(crop);
    return wave;
}
