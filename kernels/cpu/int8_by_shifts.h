/* A tile of int8 for AVX2 on cores with only one multiplier for integers. add_int8_products() uses that
 * twice, to multiply and to widen, and is then no faster than fp32. This gives the same sums with one use. */
#pragma once

#include "kernels/cpu/tile.h"

/* sums = a·panel, over whole vectors of words. It exists only for AVX2. */
void sum_int8_tile_by_shifts(Sums sums, const TileRows *a, const float *panel, int64_t words);
