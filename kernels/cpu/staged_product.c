#include "kernels/cpu/staged_product.h"

/* A block repays the packing of each strip, and two blocks stay in the last cache. */
enum { MOST_BLOCK_ROWS = 178 * TILE_ROWS, ROWS_A_TASK = 8 * TILE_ROWS };

/* From [depth, rows] into bands [depth, TILE_ROWS]. The last band repeats its last row as needed. */
static void stage_bands(float *bands, Tensor stored) {
    enum { LINES_AT_ONCE = 8 };
    const int64_t depth = stored.rows, whole = stored.cols / TILE_ROWS * TILE_ROWS;
    for (int64_t top = 0; top < depth; top += LINES_AT_ONCE)
        for (int64_t row = 0; row < whole; row += TILE_ROWS)
            for (int64_t k = top; k < min64(top + LINES_AT_ONCE, depth); k++) {
                prefetch_near(row_of(stored, k + LINES_AT_ONCE) + row);
                memcpy(bands + row * depth + k * TILE_ROWS, row_of(stored, k) + row,
                       TILE_ROWS * sizeof(float));
            }
    for (int64_t k = 0; whole < stored.cols && k < depth; k++)
        for (int64_t i = 0; i < TILE_ROWS; i++)
            bands[whole * depth + k * TILE_ROWS + i] = row_of(stored, k)[min64(whole + i, stored.cols - 1)];
}

/* The tile of c comes from memory. It is fetched a row at a time, since a burst of hints would be dropped. */
static void multiply_tile(const BandResult *result, int64_t col, const float *staged, const float *panel,
                          int64_t depth) {
    enum { FETCH_STEPS = 64 };
    const TileRows band = tile_rows(staged, TILE_ROWS, 1, TILE_ROWS);
    Sums sums;
    clear_tile(sums);
    for (int64_t k = 0, row = 0; k < depth; k += FETCH_STEPS, row++) {
        for (int64_t line = 0; row < TILE_ROWS && line < TILE_COLS; line += CACHE_LINE_FLOATS)
            prefetch_far(row_of(result->c, row) + col + line);
        add_tile_product(PRECISION_FP32, sums, &band, panel, (Range){k, min64(k + FETCH_STEPS, depth)},
                         TILE_VECTORS);
    }
    store_tile(result, col, sums, TILE_VECTORS);
}

static void multiply_strip(float *panels, const float *bands, Product p) {
    const int64_t depth = product_depth(&p);
    pack_panels(panels, p.b);
    for (int64_t row = 0; row < p.c.rows; row += TILE_ROWS) {
        const BandResult result = band_result(&p, row);
        for (int64_t col = 0; col < p.c.cols; col += TILE_COLS)
            multiply_tile(&result, col, bands + row * depth, panels + col * depth, depth);
    }
}

/* ---- A step is a block of rows and a run of the depth ---- */

/* Ends with the step's only barrier. Its tasks are small, so they even out those of the step before. */
static void stage_step(float *bands, Product step) {
    const Range depth = {0, product_depth(&step)};
#pragma omp for schedule(dynamic)
    for (int64_t row = 0; row < step.c.rows; row += ROWS_A_TASK)
        stage_bands(bands + row * depth.end,
                    block_of(step.a.matrix, depth, (Range){row, min64(row + ROWS_A_TASK, step.c.rows)}));
}

/* A value does not depend on who takes its strip. If there are too few strips, they are cut across. */
static void multiply_step(Scratch scratch, const float *bands, Product step) {
    const Range depth = {0, product_depth(&step)};
    const int64_t threads = scratch.threads, strips = ceil_div(step.c.cols, strip_width(depth.end));
    const int64_t down = min64(ceil_div(2 * threads, strips), ceil_div(step.c.rows, ROWS_A_TASK));
    const int64_t across = down > 1 ? strips : round_up(strips, threads), tasks = down * across;
#pragma omp for schedule(dynamic) nowait
    for (int64_t turn = 0; turn < round_up(tasks, threads); turn++) {
        const int64_t task = task_of_turn(turn, tasks, threads);
        if (task >= tasks)
            continue;
        const Range rows = aligned_share(step.c.rows, task / across, down, TILE_ROWS),
                    cols = aligned_share(step.c.cols, task % across, across, TILE_COLS);
        if (cols.begin < cols.end)
            multiply_strip(thread_scratch(scratch), bands + rows.begin * depth.end,
                           product_part(step, rows, cols, depth));
    }
}

/* Steps use two blocks of scratch in turn, so that one can be staged while the other is still read. */
void staged_product(Device *device, Product p) {
    REQUIRE(p.a.transposed);
    const int64_t depth = product_depth(&p), runs = ceil_div(depth, STRIP_DEPTH),
                  blocks = ceil_div(p.c.rows, MOST_BLOCK_ROWS);
    const int64_t block_room = round_up(
        round_up(min64(p.c.rows, MOST_BLOCK_ROWS), TILE_ROWS) * min64(depth, STRIP_DEPTH), CACHE_LINE_FLOATS);
    const Scratch scratch = cpu_scratch(device, STRIP_ROOM, 2 * block_room);
#pragma omp parallel
    for (int64_t i = 0; i < blocks * runs; i++) {
        float *bands = scratch.shared + i % 2 * block_room;
        const Product step = product_part(p, aligned_share(p.c.rows, i / runs, blocks, TILE_ROWS),
                                          (Range){0, p.c.cols}, depth_run(depth, i % runs, runs));
        stage_step(bands, step);
        multiply_step(scratch, bands, step);
    }
}
