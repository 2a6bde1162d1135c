#include "kernels/cpu/rounded_product.h"

#include "kernels/cpu/bf16_factors.h"
#include "kernels/cpu/blas.h"
#include "kernels/cpu/int8_by_shifts.h"
#include "kernels/cpu/int8_factors.h"

/* For each run of the depth, the panels of all columns. */
struct PackedWeight {
    Precision precision;
    int64_t cols;      /* filled up to whole panels */
    float mean_square; /* of the weights; only in int8 */
    _Alignas(CACHE_LINE_FLOATS * sizeof(float)) float panels[];
};

static int64_t panel_rows(Precision precision, int64_t depth) {
    return depth_in_words(precision, depth) + (precision == PRECISION_INT8 ? INT8_PANEL_EXTRA : 0);
}

/* Where the panel of a run of the depth and a first column starts. */
static int64_t panel_offset(const PackedWeight *weight, Range depth, int64_t col) {
    return depth.begin / RUN_DEPTH * panel_rows(weight->precision, RUN_DEPTH) * weight->cols +
           col * panel_rows(weight->precision, depth.end - depth.begin);
}

PackedWeight *pack_weight_panels(Device *device, Tensor weight) {
    const PackedWeight layout = {device->precision, round_up(weight.rows, TILE_COLS)};
    const Range last_run = run_from((weight.cols - 1) / RUN_DEPTH * RUN_DEPTH, RUN_DEPTH, weight.cols);
    const int64_t words = panel_offset(&layout, last_run, layout.cols);
    PackedWeight *packed =
        device->runtime.allocate(device, (int64_t)sizeof layout + words * (int64_t)sizeof(float));
    if (!packed)
        return NULL;
    *packed = layout;
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares)
    for (int64_t col = 0; col < weight.rows; col += TILE_COLS)
        for (int64_t k = 0; k < weight.cols; k += RUN_DEPTH) {
            const Range depth = run_from(k, RUN_DEPTH, weight.cols);
            const Tensor part = block_of(weight, run_from(col, TILE_COLS, weight.rows), depth);
            float *panel = packed->panels + panel_offset(packed, depth, col);
            if (packed->precision == PRECISION_INT8)
                squares += quantize_panel(panel, part);
            else
                round_panels(panel, transposed(part));
        }
    packed->mean_square = (float)(squares / (double)tensor_count(weight));
    return packed;
}

/* ---- A block of rows, over a run of the depth ---- */

typedef struct {
    Product product;
    Tensor words;                      /* [rows, words]: the left factor */
    RowScale scales[2 * ROUNDED_ROWS]; /* in int8, of each of those rows */
} Block;

/* c = step·scale·sums + low·(scale·Σ w) (+ bias) (+ c). A remainder adds to the row before. */
INLINE void store_int8_tile(const Block *block, int64_t first, int64_t col, const float *panel, Sums sums,
                            int64_t vectors) {
    const Product *p = &block->product;
    const float *column_scales = panel + (block->words.cols + COLUMN_SCALES) * TILE_COLS,
                *column_sums = panel + (block->words.cols + COLUMN_SUMS) * TILE_COLS;
    const int64_t rows = block->words.rows - first, cols = p->c.cols - col;
    UNROLLED
    for (int64_t i = 0; i < TILE_ROWS; i++) {
        if (i >= rows)
            break;
        const RowScale scale = block->scales[first + i];
        const float low = product_scale(p) * scale.low, step = product_scale(p) * scale.step;
        const float *bias = p->bias && !scale.is_remainder ? p->bias + col : NULL;
        const bool accumulate = p->accumulate || scale.is_remainder;
        float *to = row_of(p->c, scale.row) + col;
        UNROLLED
        for (int64_t j = 0; j < vectors; j++) {
            const Span v = {j * LANES, min64(LANES, cols - j * LANES)};
            const Vec scales = step * load_whole(column_scales + v.at);
            Vec sum =
                multiply_add(bias ? load(bias, v) : splat(0), splat(low), load_whole(column_sums + v.at));
            sum = multiply_add(sum, scales, __builtin_convertvector((IntVec)sums[i][j], Vec));
            store(to, v, accumulate ? load(to, v) + sum : sum);
        }
    }
}

/* Meanwhile each band fetches its tile of c, and its share of the next panel, a few lines at a time. */
INLINE void multiply_tile(Precision precision, const Block *block, int64_t row, int64_t col,
                          const float *panel, const float *next, int64_t vectors) {
    const Tensor words = block->words, c = block->product.c;
    const TileRows band = tile_rows(row_of(words, row), words.rows - row, words.stride, 1);
    const float *upcoming = next + row / TILE_ROWS * words.cols / LANES * TILE_COLS;
    const float *tile = row_of(c, precision == PRECISION_INT8 ? block->scales[row].row : row) + col;
    Sums sums;
    clear_tile(sums);
    for (int64_t k = 0; k < words.cols; k += LANES, upcoming += TILE_COLS) {
        for (int64_t line = 0; line < TILE_COLS; line += CACHE_LINE_FLOATS)
            prefetch_far(upcoming + line);
        for (int64_t line = 0; k / LANES < TILE_ROWS && line < TILE_COLS; line += CACHE_LINE_FLOATS)
            prefetch_far(tile + k / LANES * c.stride + line);
        add_tile_product(precision, sums, &band, panel, (Range){k, k + LANES}, vectors);
    }
    if (precision == PRECISION_INT8) {
        store_int8_tile(block, row, col, panel, sums, vectors);
    } else {
        const BandResult result = band_result(&block->product, row);
        store_tile(&result, col, sums, vectors);
    }
}

INLINE void multiply_panels(Precision precision, const Block *block, const float *panels) {
    const int64_t cols = block->product.c.cols,
                  height = panel_rows(precision, product_depth(&block->product));
    for (int64_t col = 0; col < cols; col += TILE_COLS) {
        const int64_t vectors = ceil_div(cols - col, LANES);
        const float *panel = panels + col * height,
                    *next = col + TILE_COLS < cols ? panel + TILE_COLS * height : panels;
        for (int64_t row = 0; row < block->words.rows; row += TILE_ROWS)
            if (vectors >= TILE_VECTORS)
                multiply_tile(precision, block, row, col, panel, next, TILE_VECTORS);
            else if (TILE_VECTORS > 3 && vectors == 3)
                multiply_tile(precision, block, row, col, panel, next, 3);
            else if (TILE_VECTORS > 2 && vectors == 2)
                multiply_tile(precision, block, row, col, panel, next, 2);
            else
                multiply_tile(precision, block, row, col, panel, next, 1);
    }
}

/* The library always gets whole blocks, so that it has few shapes to compile, and treats every row alike. */
static void multiply_by_library(const Block *block, const float *panels) {
    const Product *p = &block->product;
    Tensor words = block->words;
    clear_floats(row_of(words, words.rows), (ROUNDED_ROWS - words.rows) * words.stride);
    words.rows = ROUNDED_ROWS;
    for (int64_t first = 0; first < p->c.cols; first += LIBRARY_COLS) {
        const Tensor sums = tensor_at(row_of(words, words.rows), TYPE_F32, words.rows,
                                      min64(LIBRARY_COLS, round_up(p->c.cols - first, TILE_COLS)));
        blas_multiply_bf16(sums, words, panels + first * words.cols);
        for (int64_t row = 0; row < p->c.rows; row += TILE_ROWS) {
            const BandResult result = band_result(p, row);
            for (int64_t col = 0; col < sums.cols; col += TILE_COLS) {
                Sums tile;
                load_whole_tile(tile, row_of(sums, row) + col, sums.stride);
                store_tile(&result, first + col, tile, TILE_VECTORS);
            }
        }
    }
}

INLINE void multiply_by_shifts(const Block *block, const float *panels) {
    const Tensor words = block->words;
    const int64_t cols = block->product.c.cols;
    for (int64_t col = 0; col < cols; col += TILE_COLS)
        for (int64_t row = 0; row < words.rows; row += TILE_ROWS) {
            const TileRows band = tile_rows(row_of(words, row), words.rows - row, words.stride, 1);
            const float *panel = panels + col * (words.cols + INT8_PANEL_EXTRA);
            Sums sums;
            sum_int8_tile_by_shifts(sums, &band, panel, words.cols);
            store_int8_tile(block, row, col, panel, sums, min64(ceil_div(cols - col, LANES), TILE_VECTORS));
        }
}

/* Kept apart from their caller, so that the tile's loop has all the registers. */
static __attribute__((noinline)) void multiply_bf16(const Block *block, const float *panels) {
    multiply_panels(PRECISION_BF16, block, panels);
}

static __attribute__((noinline)) void multiply_int8(const Block *block, const float *panels) {
    multiply_panels(PRECISION_INT8, block, panels);
}

/* The right factor, over one run of the depth. */
typedef struct {
    Precision precision;
    const float *words;
    float mean_square;
} Panels;

static void multiply_blocks(const Device *device, float *room, Product p, Panels panels) {
    const Precision precision = panels.precision;
    const int64_t depth = product_depth(&p), words = depth_in_words(precision, depth),
                  blocks = ceil_div(p.c.rows, ROUNDED_ROWS);
    const bool by_library = precision == PRECISION_BF16 && cpu_prefers_library(device);
    Block block;
    for (int64_t i = 0; i < blocks; i++) {
        block.product = product_part(p, aligned_share(p.c.rows, i, blocks, TILE_ROWS), (Range){0, p.c.cols},
                                     (Range){0, depth});
        block.words =
            (Tensor){room, TYPE_F32, block.product.c.rows, words, by_library ? words : spread_stride(words)};
        if (precision == PRECISION_INT8) {
            block.words.rows = quantize_rows(block.words, block.scales, block.product.a.matrix,
                                             sqrtf(panels.mean_square * (float)depth));
            if (LANES == 8 && cpu_prefers_shifts(device))
                multiply_by_shifts(&block, panels.words);
            else
                multiply_int8(&block, panels.words);
            continue;
        }
        round_rows(block.words, block.product.a);
        if (by_library)
            multiply_by_library(&block, panels.words);
        else
            multiply_bf16(&block, panels.words);
    }
}

/* ---- Whole products ---- */

void rounded_product(const Device *device, float *room, Product p) {
    float *panels = room + BLOCK_ROOM;
    for (int64_t k = 0; k < product_depth(&p); k += RUN_DEPTH) {
        const Range depth = run_from(k, RUN_DEPTH, product_depth(&p));
        const int64_t widest =
            PANELS_ROOM / panel_rows(PRECISION_BF16, depth.end - k) / TILE_COLS * TILE_COLS;
        const int64_t strips = ceil_div(p.c.cols, widest);
        for (int64_t i = 0; i < strips; i++) {
            const Product strip =
                product_part(p, (Range){0, p.c.rows}, aligned_share(p.c.cols, i, strips, TILE_COLS), depth);
            round_panels(panels, strip.b);
            multiply_blocks(device, room, strip, (Panels){PRECISION_BF16, panels});
        }
    }
}

void packed_product(const Device *device, float *room, Product p, const PackedWeight *weight,
                    int64_t first_col) {
    REQUIRE(!p.a.transposed);
    for (int64_t k = 0; k < product_depth(&p); k += RUN_DEPTH) {
        const Range depth = run_from(k, RUN_DEPTH, product_depth(&p));
        multiply_blocks(device, room, product_part(p, (Range){0, p.c.rows}, (Range){0, p.c.cols}, depth),
                        (Panels){weight->precision, weight->panels + panel_offset(weight, depth, first_col),
                                 weight->mean_square});
    }
}
