#include "kernels/cpu/tiled_product.h"

#include "kernels/cpu/transpose.h"

/* Into panels [depth, TILE_COLS], one after another. The last is filled up with zeros. */
static void pack_strip(float *panels, Factor b, int64_t depth, int64_t cols) {
    enum { ROWS_AHEAD = 16 };
    if (cols % TILE_COLS)
        clear_floats(panels + cols / TILE_COLS * TILE_COLS * depth, depth * TILE_COLS);
    if (b.transposed) {
        for (int64_t col = 0; col < cols; col += TILE_COLS)
            transpose(tensor_at(panels + col * depth, TYPE_F32, depth, TILE_COLS),
                      block_of(b.matrix, (Range){col, min64(col + TILE_COLS, cols)}, (Range){0, depth}));
        return;
    }
    for (int64_t k = 0; k < depth; k++)
        FOR_VECTORS (v, cols) {
            const int64_t first = v.at & -TILE_COLS; /* column of the panel */
            prefetch_near(row_of(b.matrix, k + ROWS_AHEAD) + v.at);
            store_whole(panels + first * depth + k * TILE_COLS + v.at - first, load(row_of(b.matrix, k), v));
        }
}

/* A few rows of the product. Where c has too few, the last row of a stands in for the others. */
typedef struct {
    const float *a[TILE_ROWS];
    int64_t depth, depth_step;
    Tensor c;
    const float *bias;
    const float *upcoming; /* `depth` values to fetch meanwhile */
    float scale;
    bool accumulate;
} Band;

typedef Vec Sums[TILE_ROWS][TILE_VECTORS];

INLINE void store_tile(const Band *band, int64_t col, Sums sums, int64_t vectors, int64_t rows,
                       int64_t cols) {
    const Tensor c = band->c;
    const Vec scale = splat(band->scale);
    const bool accumulate = band->accumulate;
    UNROLLED
    for (int64_t j = 0; j < vectors; j++) {
        const Span v = {col + j * LANES, min64(LANES, cols - j * LANES)};
        const Vec bias = band->bias ? load(band->bias, v) : splat(0);
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            if (i < rows) {
                const Vec sum = scale * sums[i][j] + bias;
                store(row_of(c, i), v, accumulate ? load(row_of(c, i), v) + sum : sum);
            }
    }
}

/* `vectors` is a constant wherever this is inlined. The loop over the depth is better not unrolled: compilers
 * then shuffle the sums between registers. */
INLINE void multiply_tile(const Band *band, const float *panel, int64_t col, int64_t vectors) {
    enum { FETCH_STEPS = 64 }; /* hints come a few at a time: a burst of them is dropped or evicted */
    Sums sums;
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            sums[i][j] = splat(0);
    }
    for (int64_t i = ceil_div(band->depth, FETCH_STEPS); i < TILE_ROWS; i++) /* those that the loop misses */
        prefetch_near(row_of(band->c, i) + col);
    for (int64_t k = 0; k < band->depth; k += FETCH_STEPS) {
        prefetch_near(row_of(band->c, min64(k / FETCH_STEPS & 7, TILE_ROWS - 1)) + col);
        for (int64_t line = 0; line < FETCH_STEPS; line += CACHE_LINE_FLOATS)
            prefetch_far(band->upcoming + k + line);
        const float *end = panel + min64(FETCH_STEPS, band->depth - k) * TILE_COLS;
        for (int64_t at = k * band->depth_step; panel != end; panel += TILE_COLS, at += band->depth_step) {
            UNROLLED
            for (int i = 0; i < TILE_ROWS; i++) {
                UNROLLED
                for (int64_t j = 0; j < vectors; j++)
                    sums[i][j] += band->a[i][at] * load_whole(panel + j * LANES);
            }
        }
    }
    if (band->c.rows == TILE_ROWS && band->c.cols - col >= vectors * LANES)
        store_tile(band, col, sums, vectors, TILE_ROWS, vectors * LANES);
    else
        store_tile(band, col, sums, vectors, band->c.rows, band->c.cols - col);
}

/* Kept apart from its caller, so that the tile's loop has all the registers. */
static __attribute__((noinline)) void multiply_band(const Band *band, const float *panels) {
    for (int64_t col = 0; col < band->c.cols; col += TILE_COLS) {
        const int64_t vectors = ceil_div(band->c.cols - col, LANES);
        const float *panel = panels + col * band->depth;
        if (vectors >= TILE_VECTORS)
            multiply_tile(band, panel, col, TILE_VECTORS);
        else if (TILE_VECTORS > 3 && vectors == 3)
            multiply_tile(band, panel, col, 3);
        else if (TILE_VECTORS > 2 && vectors == 2)
            multiply_tile(band, panel, col, 2);
        else
            multiply_tile(band, panel, col, 1);
    }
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
    Band band = {
        .depth = product_depth(&p), .bias = p.bias, .scale = product_scale(&p), .accumulate = p.accumulate};
    pack_strip(panels, p.b, band.depth, p.c.cols);
    for (int64_t row = 0; row < p.c.rows; row += TILE_ROWS) {
        const Range rows = {row, min64(row + TILE_ROWS, p.c.rows)};
        Tensor a = factor_block(p.a, rows, (Range){0, band.depth}).matrix;
        if (is_crowded(p.a))
            a = pack_band(packed, a);
        band.c = block_of(p.c, rows, (Range){0, p.c.cols});
        band.depth_step = p.a.transposed ? a.stride : 1;
        for (int64_t i = 0; i < TILE_ROWS; i++)
            band.a[i] = row_of(a, 0) + min64(i, band.c.rows - 1) * (p.a.transposed ? 1 : a.stride);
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
