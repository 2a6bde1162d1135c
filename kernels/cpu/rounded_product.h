/* A matrix product with factors in bf16 or int8, on the calling thread. The rows of a factor may overlap.
 *
 * The right factor is rounded into panels, once for all products if it is a weight that will not change. Then
 * a block of the left factor's rows is rounded into the L2 cache, and meets one panel after another. A
 * value's sum has the same order whatever the other rows and columns are. */
#pragma once

#include "kernels/cpu/tile.h"

enum {
    RUN_DEPTH = 1536,              /* a longer depth is taken in runs */
    ROUNDED_ROWS = 16 * TILE_ROWS, /* of a block */
    LIBRARY_COLS = 4 * TILE_COLS,  /* that the library takes at once */

    /* A row of bf16 takes as much as two of int8, each with a line to spread them. The library's sums follow.
     */
    BLOCK_ROOM = ROUNDED_ROWS * (RUN_DEPTH / 2 + 2 * CACHE_LINE_FLOATS + LIBRARY_COLS),
    PANELS_ROOM = 512 * RUN_DEPTH / 2,
    ROUNDED_ROOM = BLOCK_ROOM + PANELS_ROOM
};

/* In bf16. `room` is ROUNDED_ROOM floats of scratch. */
#define rounded_product LEVEL_NAME(rounded_product)
void rounded_product(const Device *device, float *room, Product p);

/* With the columns of a packed weight from `first_col` on, a multiple of TILE_COLS, in place of p.b. `room`
 * is BLOCK_ROOM floats. */
#define packed_product LEVEL_NAME(packed_product)
void packed_product(const Device *device, float *room, Product p, const PackedWeight *weight,
                    int64_t first_col);

/* See Runtime.pack_weight. */
#define pack_weight_panels LEVEL_NAME(pack_weight_panels)
PackedWeight *pack_weight_panels(Device *device, Tensor weight);
