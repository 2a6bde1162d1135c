/* Rounds activations and weights to words of int8, with no calibration.
 *
 * A row of activations is low + step·q, for q from 0 to 255. A column of weights is scale·w, for w from −127
 * to 127. So their product is step·scale·Σ q·w + low·scale·Σ w.
 *
 * Where large values make a row's step so coarse that it would harm the outputs, what the rounding has left
 * over is rounded too, and multiplied as a second row. That gives 16 bits to just the frames and layers that
 * need them, and depends on nothing but the row and the weights. */
#pragma once

#include "kernels/cpu/tile.h"

typedef struct {
    float low, step;
    int64_t row; /* of the activations */
    bool is_remainder;
} RowScale;

/* From [rows, depth], for columns of weights whose norm is `weight_norm` on average. Returns the rows of
 * words and scales that it has written, up to twice as many. */
#define quantize_rows LEVEL_NAME(quantize_rows)
int64_t quantize_rows(Tensor words, RowScale *scales, Tensor values, float weight_norm);

/* Rows that follow a panel's words: each column's scale, and scale·Σ w. */
enum { COLUMN_SCALES, COLUMN_SUMS, INT8_PANEL_EXTRA };

/* From weights [up to TILE_COLS, depth] to one panel. Returns the sum of their squares. */
#define quantize_panel LEVEL_NAME(quantize_panel)
double quantize_panel(float *panel, Tensor weights);
