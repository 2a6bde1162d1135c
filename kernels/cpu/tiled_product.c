#include "kernels/cpu/tiled_product.h"

/* A few rows of the result. */
typedef struct {
    TileRows a;
    int64_t depth;
    const float *upcoming; /* `depth` values to fetch meanwhile */
    BandResult result;
} Band;

/* `vectors` and `depth_step` are constants wherever that is possible. */
INLINE void multiply_tile(const Band *band, const float *panel, int64_t col, int64_t vectors,
                          int64_t depth_step) {
    enum { FETCH_STEPS = 64 }; /* hints come a few at a time: a burst of them is dropped or evicted */
    TileRows a = band->a;
    a.depth_step = depth_step;
    Sums sums;
    clear_tile(sums);
    for (int64_t i = ceil_div(band->depth, FETCH_STEPS); i < TILE_ROWS; i++) /* those that the loop misses */
        prefetch_near(row_of(band->result.c, i) + col);
    for (int64_t k = 0; k < band->depth; k += FETCH_STEPS) {
        prefetch_near(row_of(band->result.c, min64(k / FETCH_STEPS & 7, TILE_ROWS - 1)) + col);
        for (int64_t line = 0; line < FETCH_STEPS; line += CACHE_LINE_FLOATS)
            prefetch_far(band->upcoming + k + line);
        add_tile_product(PRECISION_FP32, sums, &a, panel, (Range){k, min64(k + FETCH_STEPS, band->depth)},
                         vectors);
    }
    store_tile(&band->result, col, sums, vectors);
}

INLINE void multiply_tiles(const Band *band, const float *panels, int64_t depth_step) {
    for (int64_t col = 0; col < band->result.c.cols; col += TILE_COLS) {
        const int64_t vectors = ceil_div(band->result.c.cols - col, LANES);
        const float *panel = panels + col * band->depth;
        if (vectors >= TILE_VECTORS)
            multiply_tile(band, panel, col, TILE_VECTORS, depth_step);
        else if (TILE_VECTORS > 3 && vectors == 3)
            multiply_tile(band, panel, col, 3, depth_step);
        else if (TILE_VECTORS > 2 && vectors == 2)
            multiply_tile(band, panel, col, 2, depth_step);
        else
            multiply_tile(band, panel, col, 1, depth_step);
    }
}

/* Kept apart from its caller, so that the tile's loop has all the registers. */
static __attribute__((noinline)) void multiply_band(const Band *band, const float *panels) {
    if (band->a.depth_step == 1)
        multiply_tiles(band, panels, 1);
    else
        multiply_tiles(band, panels, band->a.depth_step);
}

/* A band of a transposed a takes a few values from each stored row. If those crowd into a few sets of the
 * cache, the band is packed, and the strips are shallow and wide to repay that. */
static bool is_crowded(Factor a) {
    return a.transposed && a.matrix.stride % (2 * (int64_t)CACHE_LINE_FLOATS) == 0;
}

enum { CROWDED_DEPTH = STRIP_DEPTH / 4 };

/* Returns the same columns, side by side. */
static Tensor pack_band(float *packed, Tensor columns) {
    for (int64_t k = 0; k < columns.rows; k++)
        if (columns.cols == TILE_ROWS)
            memcpy(packed + k * TILE_ROWS, row_of(columns, k), TILE_ROWS * sizeof(float));
        else
            memcpy(packed + k * TILE_ROWS, row_of(columns, k), (size_t)columns.cols * sizeof(float));
    return (Tensor){packed, TYPE_F32, columns.rows, columns.cols, TILE_ROWS};
}

/* Weights come from memory. So if b is transposed, as they are, each of the last bands fetches one stored row
 * of the strip that starts at `next`. */
static void multiply_strip(float *panels, Product p, const float *next) {
    float packed[CROWDED_DEPTH * TILE_ROWS];
    Band band = {.depth = product_depth(&p)};
    pack_panels(panels, p.b);
    for (int64_t row = 0; row < p.c.rows; row += TILE_ROWS) {
        const Range rows = {row, min64(row + TILE_ROWS, p.c.rows)};
        Tensor a = factor_block(p.a, rows, (Range){0, band.depth}).matrix;
        if (is_crowded(p.a))
            a = pack_band(packed, a);
        band.result = band_result(&p, row);
        band.a =
            p.a.transposed ? tile_rows(a.data, a.cols, 1, a.stride) : tile_rows(a.data, a.rows, a.stride, 1);
        const int64_t fetched = p.c.cols - ceil_div(p.c.rows - row, TILE_ROWS);
        band.upcoming = p.b.transposed && fetched >= 0 ? next + fetched * p.b.matrix.stride : panels;
        multiply_band(&band, panels);
    }
}

void tiled_product(float *room, Product p) {
    const int64_t depth = product_depth(&p);
    const int64_t runs = ceil_div(depth, is_crowded(p.a) ? CROWDED_DEPTH : STRIP_DEPTH);
    for (int64_t run = 0; run < runs; run++) {
        const Range k = depth_run(depth, run, runs);
        const int64_t width = strip_width(k.end - k.begin);
        for (int64_t col = 0; col < p.c.cols; col += width) {
            const Range cols = {col, min64(col + width, p.c.cols)};
            /* After the last strip, the caller is likely to go on to the right. */
            const float *next = cols.end < p.c.cols ? row_of(p.b.matrix, cols.end) + k.begin
                                : k.end < depth     ? row_of(p.b.matrix, 0) + k.end
                                                    : row_of(p.b.matrix, cols.end);
            multiply_strip(room, product_part(p, (Range){0, p.c.rows}, cols, k), next);
        }
    }
}
