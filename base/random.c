#include "base/random.h"

#include "base/error.h"

#include <math.h>

void random_fill_uniform(float *values, int64_t count, RandomStream stream, float low, float high) {
    for (int64_t i = 0; i < count; i++)
        values[i] = low + (high - low) * random_unit(stream, i);
}

/* Box–Muller: two words give two values. */
void random_fill_normal(float *values, int64_t count, RandomStream stream, float deviation) {
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < count; first += 4) {
        const RandomBlock block = random_block(stream, (uint32_t)(first / 4));
        for (int64_t i = 0; i < 4 && first + i < count; i += 2) {
            const float radius = deviation * sqrtf(-2 * logf(unit_from_word(block.word[i])));
            const float angle = 2 * (float)M_PI * unit_from_word(block.word[i + 1]);
            values[first + i] = radius * cosf(angle);
            if (first + i + 1 < count)
                values[first + i + 1] = radius * sinf(angle);
        }
    }
}

/* A Feistel network permutes the next power of four; applying it until the value is in range again
 * permutes the range itself. Small domains need many rounds to mix well. */
int64_t random_permute(RandomStream stream, int64_t index, int64_t count) {
    enum { ROUNDS = 12, MAX_HALF_BITS = 24 };
    REQUIRE(index >= 0 && index < count && count <= INT64_C(1) << 2 * MAX_HALF_BITS);
    int half_bits = 2;
    while (INT64_C(1) << 2 * half_bits < count)
        half_bits++;
    const int64_t half_mask = (INT64_C(1) << half_bits) - 1;
    do {
        int64_t left = index >> half_bits, right = index & half_mask;
        for (int64_t round = 0; round < ROUNDS; round++) {
            const int64_t mixed = left ^ (random_word(stream, round << MAX_HALF_BITS | right) & half_mask);
            left = right;
            right = mixed;
        }
        index = left << half_bits | right;
    } while (index >= count);
    return index;
}
