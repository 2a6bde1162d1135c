/* Counter-based random numbers (Philox4x32-10; Salmon et al., 2011).
 *
 * A number is a pure function of its stream and its position. There is no state to save, and no result
 * depends on the rank, thread or device that computes it. */
#pragma once

#include "base/numbers.h"

/* The values are part of what a seed means: append, never reorder. */
typedef enum {
    RANDOM_WEIGHTS = 1,
    RANDOM_BUCKET_CHOICE,
    RANDOM_CLIP_ORDER,
    RANDOM_CROP,
    RANDOM_REPLACEMENT,
    RANDOM_MASK,
    RANDOM_OBJECTIVE_FIRST, /* an objective gives these two their meaning */
    RANDOM_OBJECTIVE_SECOND,
    RANDOM_LAYERDROP,
    RANDOM_DROPOUT_INPUT,
    RANDOM_DROPOUT_FEATURES,
    RANDOM_DROPOUT_ENCODER,
    RANDOM_DROPOUT_ATTENTION,
    RANDOM_DROPOUT_ATTENTION_OUT,
    RANDOM_DROPOUT_ACTIVATION,
    RANDOM_DROPOUT_FEED_FORWARD_OUT,
    RANDOM_TEST_DATA,
    RANDOM_BOOTSTRAP,
} RandomPurpose;

/* What a draw belongs to: a micro-batch of an update attempt, or a validation clip. */
typedef struct {
    uint64_t seed;
    uint64_t occasion;
} RandomKey;

typedef struct {
    RandomKey key;
    uint32_t site; /* the purpose, and which layer or tensor within it */
} RandomStream;

typedef struct {
    uint32_t word[4];
} RandomBlock;

PORTABLE RandomKey random_key(uint64_t seed, int64_t attempt, int64_t micro_batch) {
    const RandomKey key = {seed, (uint64_t)attempt << 32 | (uint64_t)micro_batch};
    return key;
}

PORTABLE int32_t micro_batch_of(RandomKey key) {
    return (int32_t)(uint32_t)key.occasion;
}

/* Of another micro-batch of the same attempt. */
PORTABLE RandomKey sibling_key(RandomKey key, int32_t micro_batch) {
    return random_key(key.seed, (int64_t)(key.occasion >> 32), (uint32_t)micro_batch);
}

PORTABLE RandomStream random_stream(RandomKey key, RandomPurpose purpose, int64_t instance) {
    const RandomStream stream = {key, (uint32_t)purpose << 24 | (uint32_t)instance};
    return stream;
}

#define PHILOX_ROUNDS 10
#define PHILOX_MULTIPLIER_0 0xD2511F53u
#define PHILOX_MULTIPLIER_1 0xCD9E8D57u
#define PHILOX_KEY_STEP_0 0x9E3779B9u
#define PHILOX_KEY_STEP_1 0xBB67AE85u

/* The high half of a·b. From the plain form, nvcc makes two more additions for every round. */
PORTABLE uint32_t high_product(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    return __umulhi(a, b);
#else
    return (uint32_t)((uint64_t)a * b >> 32);
#endif
}

/* Words 4·block … 4·block + 3 of the stream. */
PORTABLE RandomBlock random_block(RandomStream stream, uint32_t block) {
    uint32_t c0 = block, c1 = stream.site;
    uint32_t c2 = (uint32_t)stream.key.occasion, c3 = (uint32_t)(stream.key.occasion >> 32);
    uint32_t k0 = (uint32_t)stream.key.seed, k1 = (uint32_t)(stream.key.seed >> 32);
    UNROLLED
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const uint32_t high0 = high_product(PHILOX_MULTIPLIER_0, c0), low0 = PHILOX_MULTIPLIER_0 * c0;
        c0 = high_product(PHILOX_MULTIPLIER_1, c2) ^ c1 ^ k0;
        c1 = PHILOX_MULTIPLIER_1 * c2;
        c2 = high0 ^ c3 ^ k1;
        c3 = low0;
        k0 += PHILOX_KEY_STEP_0;
        k1 += PHILOX_KEY_STEP_1;
    }
    const RandomBlock result = {{c0, c1, c2, c3}};
    return result;
}

PORTABLE uint32_t random_word(RandomStream stream, int64_t position) {
    const RandomBlock block = random_block(stream, (uint32_t)(position / 4));
    /* Selected, not indexed, so that a GPU keeps the block in registers. */
    const uint32_t even = position & 2 ? block.word[2] : block.word[0];
    const uint32_t odd = position & 2 ? block.word[3] : block.word[1];
    return position & 1 ? odd : even;
}

/* Uniform on (0, 1): the centres of 2²³ cells, each exact in fp32. */
PORTABLE float unit_from_word(uint32_t word) {
    return ((float)(word >> 9) + 0.5f) * (1.0f / 8388608.0f);
}

/* Uniform on 0 … bound − 1, with a bias under bound / 2³². */
PORTABLE int64_t below_from_word(uint32_t word, int64_t bound) {
    return (int64_t)((uint64_t)word * (uint64_t)bound >> 32);
}

PORTABLE float random_unit(RandomStream stream, int64_t position) {
    return unit_from_word(random_word(stream, position));
}

PORTABLE int64_t random_below(RandomStream stream, int64_t position, int64_t bound) {
    return below_from_word(random_word(stream, position), bound);
}

/* The rest is for the host. */

/* Uniform on [low, high). */
void random_fill_uniform(float *values, int64_t count, RandomStream stream, float low, float high);
void random_fill_normal(float *values, int64_t count, RandomStream stream, float deviation);

/* Where `index` goes in the stream's shuffle of 0 … count − 1. Needs no table. */
int64_t random_permute(RandomStream stream, int64_t index, int64_t count);
