/* Vectors of floats, as wide as the instruction set that the including file is compiled for. */
#pragma once

#include "base/numbers.h"

#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 16, VECTOR_REGISTERS = 32 };
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 8, VECTOR_REGISTERS = 16 };
#elif defined(__aarch64__)
#include <arm_neon.h>
enum { LANES = 4, VECTOR_REGISTERS = 32 };
#else
enum { LANES = 4, VECTOR_REGISTERS = 16 };
#endif

#define INLINE static inline __attribute__((always_inline))

#define ROUNDER 0x1.8p23f /* adding it leaves the nearest integer in the low bits */

typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t IntVec __attribute__((vector_size(4 * LANES))); /* comparisons give −1 or 0 in each lane */

typedef uint64_t WideVec __attribute__((vector_size(4 * LANES)));

/* A vector's place in a row. Only a row's last one has fewer than LANES values. */
typedef struct {
    int64_t at, count;
} Span;

#define FOR_VECTORS(span, length) \
    for (Span span = {0, 0}; ((span).count = min64(LANES, (length) - (span).at)) > 0; (span).at += LANES)

INLINE Vec splat(float value) {
    return value - (Vec){0};
}

INLINE Vec choose(IntVec condition, Vec if_true, Vec if_false) {
    return (Vec)((condition & (IntVec)if_true) | (~condition & (IntVec)if_false));
}

INLINE IntVec lanes_in(Span span) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    IntVec lane;
    memcpy(&lane, numbers, sizeof lane);
    return lane < (int32_t)span.count;
}

/* `filler` in the lanes past the span. */
INLINE Vec within(Span span, Vec value, float filler) {
    return span.count == LANES ? value : choose(lanes_in(span), value, splat(filler));
}

INLINE Vec load_whole(const float *values) {
    Vec vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

INLINE void store_whole(float *values, Vec vector) {
    memcpy(values, &vector, sizeof vector);
}

/* Lanes past the span are zero. */
INLINE Vec load(const float *row, Span span) {
    if (__builtin_expect(span.count == LANES, 1))
        return load_whole(row + span.at);
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((__mmask16)((1u << span.count) - 1), row + span.at);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(row + span.at, (__m256i)lanes_in(span));
#else
    float part[LANES] = {0};
    memcpy(part, row + span.at, (size_t)span.count * sizeof(float));
    return load_whole(part);
#endif
}

INLINE void store(float *row, Span span, Vec vector) {
    if (__builtin_expect(span.count == LANES, 1)) {
        store_whole(row + span.at, vector);
        return;
    }
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(row + span.at, (__mmask16)((1u << span.count) - 1), vector);
#elif defined(__AVX2__)
    _mm256_maskstore_ps(row + span.at, (__m256i)lanes_in(span), vector);
#else
    float part[LANES];
    store_whole(part, vector);
    memcpy(row + span.at, part, (size_t)span.count * sizeof(float));
#endif
}

INLINE void add_to(float *row, Span span, Vec vector) {
    store(row, span, load(row, span) + vector);
}

/* sum + a·b. In an unrolled loop GCC would often put that in a's register, and then spend moves on the sums.
 */
INLINE Vec multiply_add(Vec sum, Vec a, Vec b) {
#if defined(__AVX2__)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return sum + a * b;
#endif
}

INLINE Vec magnitude_of(Vec x) {
    return (Vec)((IntVec)x & INT32_MAX);
}

INLINE Vec larger(Vec a, Vec b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    return choose(a > b, a, b);
#endif
}

INLINE WideVec multiply_low_halves(WideVec x, uint32_t factor) {
#if defined(__AVX512F__)
    return (WideVec)_mm512_mul_epu32((__m512i)x, _mm512_set1_epi64(factor));
#elif defined(__AVX2__)
    return (WideVec)_mm256_mul_epu32((__m256i)x, _mm256_set1_epi64x(factor));
#else
    return (WideVec){(uint32_t)x[0] * (uint64_t)factor, (uint32_t)x[1] * (uint64_t)factor};
#endif
}

/* a₀ b₀ a₂ b₂ … */
INLINE WideVec even_lanes(WideVec a, WideVec b) {
#if defined(__AVX512F__)
    return (WideVec)_mm512_unpacklo_epi64((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (WideVec)_mm256_unpacklo_epi64((__m256i)a, (__m256i)b);
#else
    return (WideVec){a[0], b[0]};
#endif
}

/* a₁ b₁ a₃ b₃ … */
INLINE WideVec odd_lanes(WideVec a, WideVec b) {
#if defined(__AVX512F__)
    return (WideVec)_mm512_unpackhi_epi64((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (WideVec)_mm256_unpackhi_epi64((__m256i)a, (__m256i)b);
#else
    return (WideVec){a[1], b[1]};
#endif
}

/* From LANES unsigned values of 16 bits. */
INLINE IntVec widen_halves(const void *values) {
    uint16_t __attribute__((vector_size(2 * LANES))) halves;
    memcpy(&halves, values, sizeof halves);
#if defined(__AVX512F__)
    return (IntVec)_mm512_cvtepu16_epi32((__m256i)halves);
#elif defined(__AVX2__)
    return (IntVec)_mm256_cvtepu16_epi32((__m128i)halves);
#else
    return __builtin_convertvector(halves, IntVec);
#endif
}

INLINE Vec square_root(Vec x) {
#if defined(__AVX512F__)
    return _mm512_sqrt_ps(x);
#elif defined(__AVX2__)
    return _mm256_sqrt_ps(x);
#elif defined(__aarch64__)
    return vsqrtq_f32(x);
#else
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

INLINE float sum_lanes(Vec x) {
#if defined(__AVX512F__)
    return _mm512_reduce_add_ps(x);
#else
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            x[lane] += x[lane + half];
    return x[0];
#endif
}

INLINE float largest_lane(Vec x) {
#if defined(__AVX512F__)
    return _mm512_reduce_max_ps(x);
#else
    float largest = x[0];
    for (int lane = 1; lane < LANES; lane++)
        largest = x[lane] > largest ? x[lane] : largest;
    return largest;
#endif
}

INLINE float dot_product(const float *a, const float *b, int64_t count) {
    Vec sum = {0};
    FOR_VECTORS (v, count)
        sum += load(a, v) * load(b, v);
    return sum_lanes(sum);
}

INLINE void copy_floats(float *to, const float *from, int64_t count) {
    FOR_VECTORS (v, count)
        store(to, v, load(from, v));
}

INLINE void clear_floats(float *values, int64_t count) {
    memset(values, 0, (size_t)count * sizeof(float));
}

/* Hints, which may point anywhere: for the first level of the cache, and for the second. */
INLINE void prefetch_near(const float *values) {
    __builtin_prefetch(values, 0, 3);
}

INLINE void prefetch_far(const float *values) {
    __builtin_prefetch(values, 0, 2);
}
