/* A word is 32 bits of a factor: one fp32 value, two in bf16 or four in int8. One instruction multiplies the
 * values of two words and adds the products up, so a tile's loop is the same in every precision. Where the
 * processor lacks that instruction, others stand in for it.
 *
 * The values of a word lie LANES apart along the depth, so that whole vectors of values make a vector of
 * words. Any order serves, if both factors have it. Words are kept in arrays of floats, and moved only as
 * bits. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/precision.h"

typedef uint32_t WordVec __attribute__((vector_size(4 * LANES)));

/* The values of the depth that fill a vector of words. */
enum { BF16_GROUP = 2 * LANES, INT8_GROUP = 4 * LANES };

/* A rounded factor is filled up with zeros, to whole groups. */
INLINE int64_t depth_in_words(Precision precision, int64_t depth) {
    if (precision == PRECISION_FP32)
        return depth;
    return LANES * ceil_div(depth, precision == PRECISION_BF16 ? BF16_GROUP : INT8_GROUP);
}

INLINE Vec splat_word(const float *word) {
    uint32_t bits;
    memcpy(&bits, word, sizeof bits);
    return (Vec)(bits + (WordVec){0});
}

/* Any vector of a row. Values past its length are zero. */
INLINE Vec load_padded(const float *row, int64_t at, int64_t length) {
    return at < length ? load(row, (Span){at, min64(LANES, length - at)}) : splat(0);
}

/* ---- bf16 ---- */

/* As bf16_from_float() rounds, into the upper half of each lane. */
INLINE WordVec upper_bf16(Vec x) {
    const WordVec bits = (WordVec)x, is_nan = (WordVec)(((IntVec)x & INT32_MAX) > 0x7f800000);
    return ((bits + 0x7fff + (bits >> 16 & 1)) | is_nan) & 0xffff0000;
}

INLINE Vec bf16_words(Vec first, Vec second) {
#if defined(__AVX512BF16__)
    const WordVec lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (Vec)_mm512_permutexvar_epi16((__m512i)(lane | (lane + LANES) << 16),
                                         (__m512i)_mm512_cvtne2ps_pbh(second, first));
#else
    return (Vec)(upper_bf16(first) >> 16 | upper_bf16(second));
#endif
}

INLINE Vec add_bf16_products(Vec sum, Vec a, Vec b) {
#if defined(__AVX512BF16__)
    __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    sum = multiply_add(sum, (Vec)((WordVec)a & 0xffff0000), (Vec)((WordVec)b & 0xffff0000));
    return multiply_add(sum, (Vec)((WordVec)a << 16), (Vec)((WordVec)b << 16));
#endif
}

/* ---- int8 ---- */

/* From the lowest byte of each lane. */
INLINE Vec int8_words(const WordVec values[4]) {
    return (Vec)((values[0] & 0xff) | (values[1] & 0xff) << 8 | (values[2] & 0xff) << 16 | values[3] << 24);
}

/* The sums are int32, a's bytes are unsigned and b's are signed. The two products of each half word must add
 * up within 16 bits. */
INLINE Vec add_int8_products(Vec sum, Vec a, Vec b) {
#if defined(__AVX512VNNI__)
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#elif defined(__AVX2__)
    /* From memory, since a tile of AVX2 leaves no register for them. */
    static const _Alignas(Vec) int16_t ones[32] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                   1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    Vec products;
    __asm__ volatile("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
                     : "+v"(sum), "=&v"(products)
                     : "v"(a), "v"(b), "m"(ones));
    return sum;
#else
    typedef uint16_t Halves __attribute__((vector_size(4 * LANES)));
    typedef int16_t SignedHalves __attribute__((vector_size(4 * LANES)));
    const Halves low = (Halves)((SignedHalves)((Halves)b << 8) >> 8), high = (Halves)((SignedHalves)b >> 8);
    const WordVec halves = (WordVec)(((Halves)a & 0xff) * low + ((Halves)a >> 8) * high);
    return (Vec)((IntVec)sum + ((IntVec)(halves << 16) >> 16) + ((IntVec)halves >> 16));
#endif
}

/* `precision` is a constant wherever this is inlined. */
INLINE Vec add_products(Precision precision, Vec sum, Vec a, Vec b) {
    return precision == PRECISION_FP32   ? multiply_add(sum, a, b)
           : precision == PRECISION_BF16 ? add_bf16_products(sum, a, b)
                                         : add_int8_products(sum, a, b);
}
