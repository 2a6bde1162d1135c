/* Our own matrix product, on the calling thread. The rows of a factor may overlap, which no BLAS allows, so a
 * convolution reads its input where it lies.
 *
 * A narrow, deep strip of b is packed into the L2 cache. A few rows of a, read in place, then stay in L1
 * while they meet each of the strip's panels, and a tile of c stays in registers for the strip's depth. */
#pragma once

#include "kernels/cpu/tile.h"

enum {
    STRIP_DEPTH = 832,
    NARROW_COLS = TILE_COLS > 48 ? TILE_COLS : 48,    /* the fewest that repay reading a row of a */
    STRIP_COLS = TILE_COLS > 48 ? 2 * TILE_COLS : 48, /* a shallower strip may be wider */
    STRIP_ROOM = STRIP_DEPTH * STRIP_COLS
};

/* `room` is STRIP_ROOM floats of scratch. A transposed a is slow unless it is small enough to stay in the
 * cache. */
#define tiled_product LEVEL_NAME(tiled_product)
void tiled_product(float *room, Product p);

static inline int64_t strip_width(int64_t depth) {
    REQUIRE(depth > 0);
    return STRIP_ROOM / depth / TILE_COLS * TILE_COLS;
}

/* A long depth is taken in runs of about equal length. */
static inline Range depth_run(int64_t depth, int64_t run, int64_t runs) {
    return aligned_share(depth, run, runs, CACHE_LINE_FLOATS);
}

/* Tasks that run at the same time lie far apart, or their threads would prefetch each other's cache lines.
 * There are round_up(tasks, threads) turns, and the spare ones get a number past the last task. */
static inline int64_t task_of_turn(int64_t turn, int64_t tasks, int64_t threads) {
    return turn % threads * ceil_div(tasks, threads) + turn / threads;
}
