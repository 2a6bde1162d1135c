/* The model computes what fairseq computes. */
#include "base/alloc.h"
#include "data/audio/audio.h"
#include "kernels/cpu/cpu.h"
#include "src/selftest/mirror.h"
#include "tests/support/fixture.h"
#include "tests/support/replay.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(parity, with_the_widest_vectors) {
    expect_fixtures_replay(cpu_open(2, cpu_best_level()));
}

Test(parity, with_the_narrowest_on_one_thread) {
    expect_fixtures_replay(cpu_open(1, CPU_BASELINE));
}

Test(parity, ctc_with_the_widest_vectors) {
    expect_ctc_fixtures_replay(cpu_open(2, cpu_best_level()));
}

Test(parity, ctc_with_the_narrowest_on_one_thread) {
    expect_ctc_fixtures_replay(cpu_open(1, CPU_BASELINE));
}

static void expect_first_clip(const Fixture *fixture) {
    const StoredTensor pcm = fixture_tensor(fixture, "input.0.pcm"),
                       source = fixture_tensor(fixture, "input.0.source");
    const StoredTensor lengths = fixture_tensor(fixture, "input.0.pcm_lengths");
    const StoredTensor offsets = fixture_tensor(fixture, "input.0.crop_offsets");
    const int64_t length = stored_value(&lengths, 0), offset = stored_value(&offsets, 0);
    float *wave = NEW(float, length);
    for (int64_t i = 0; i < length; i++)
        wave[i] = stored_value(&pcm, i) / 32768;
    if (fixture->settings.data.normalize)
        normalize_wave(wave, length, fixture->settings.model.normalize_epsilon);
    const int64_t count = min64(source.shape[1], length - offset);
    double *found = NEW(double, count), *expected = stored_values(source);
    for (int64_t i = 0; i < count; i++)
        found[i] = wave[offset + i];
    cr_expect(relative_error(found, expected, count) <= 2e-5, "%s", fixture->file.path);
    free(wave);
    free(found);
    free(expected);
}

Test(parity, waves_are_normalised_before_cropping) {
    StringList paths = list_fixtures("wav2vec2");
    for (int64_t i = 0; i < paths.count; i++) {
        Fixture fixture;
        fixture_open(&fixture, paths.items[i], "wav2vec2");
        expect_first_clip(&fixture);
        safetensors_close(&fixture.file);
    }
    string_list_free(&paths);
}
