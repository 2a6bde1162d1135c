/* Each half word of products is p = 256·high + low. Two sums of 16 bits stand for one of 32: that of the
 * highs, and that of p itself, which may wrap, since Σ low = Σ p − 256·Σ high modulo 2¹⁶. */
#include "kernels/cpu/int8_by_shifts.h"

/* Twice the sums leave registers for half the rows. Up to 256 lows fit in 16 bits, and so do the highs. */
enum { HALF_ROWS = TILE_ROWS / 2, MOST_WORDS = 256 };

typedef struct {
    __m256i wrapped, highs;
} NarrowSum;

INLINE void add_narrow_products(NarrowSum *sum, Vec a, const float *b) {
    __m256i products;
    __asm__ volatile("vpmaddubsw %4, %3, %2; vpaddw %2, %0, %0; vpsraw $8, %2, %2; vpaddw %2, %1, %1"
                     : "+x"(sum->wrapped), "+x"(sum->highs), "=&x"(products)
                     : "x"(a), "m"(*(const Vec *)b));
}

INLINE IntVec widened(NarrowSum sum) {
    const WordVec lows = (WordVec)_mm256_sub_epi16(sum.wrapped, _mm256_slli_epi16(sum.highs, 8));
    return (IntVec)_mm256_madd_epi16(sum.highs, _mm256_set1_epi16(256)) +
           (IntVec)((lows & 0xffff) + (lows >> 16));
}

static void add_half_tile(Vec sums[HALF_ROWS][TILE_VECTORS], const float *const rows[HALF_ROWS],
                          const float *panel, Range words) {
    NarrowSum narrow[HALF_ROWS][TILE_VECTORS] = {0};
    for (int64_t k = words.begin; k < words.end; k += LANES) {
        UNROLLED
        for (int64_t step = 0; step < LANES; step++) {
            UNROLLED
            for (int64_t i = 0; i < HALF_ROWS; i++) {
                const Vec factor = splat_word(rows[i] + k + step);
                UNROLLED
                for (int64_t j = 0; j < TILE_VECTORS; j++)
                    add_narrow_products(&narrow[i][j], factor, panel + (k + step) * TILE_COLS + j * LANES);
            }
        }
    }
    UNROLLED
    for (int64_t i = 0; i < HALF_ROWS; i++) {
        UNROLLED
        for (int64_t j = 0; j < TILE_VECTORS; j++)
            sums[i][j] = (Vec)((IntVec)sums[i][j] + widened(narrow[i][j]));
    }
}

void sum_int8_tile_by_shifts(Sums sums, const TileRows *a, const float *panel, int64_t words) {
    clear_tile(sums);
    for (int64_t k = 0; k < words; k += MOST_WORDS)
        for (int64_t row = 0; row < TILE_ROWS; row += HALF_ROWS)
            add_half_tile(sums + row, a->rows + row, panel, run_from(k, MOST_WORDS, words));
}
