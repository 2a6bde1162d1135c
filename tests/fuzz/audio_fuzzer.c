#include "base/numbers.h"
#include "data/audio/audio.h"
#include "tests/fuzz/input.h"

/* Its start, a crop, and its end. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    enum { CROP = 4000 };
    static float samples[CROP];
    const AudioFile file = {input_file(bytes, size)};
    AudioFacts facts;
    if (audio_measure(file, &facts))
        return 0;
    const int64_t length = facts.frames * SAMPLE_RATE / facts.rate, count = min64(length, CROP);
    for (int64_t half = 0; count > 0 && half <= 2; half++)
        audio_read(file, (length - count) * half / 2, count, samples);
    return 0;
}
