/* Rounds fp32 factors to words of bf16, in the orders in which tiles read them. */
#pragma once

#include "kernels/cpu/tile.h"

/* Where the depth runs along the rows: [rows, depth] to [rows, words]. */
#define round_along LEVEL_NAME(round_along)
void round_along(Tensor words, Tensor values);

/* Where it runs down the columns: [depth, cols] to [words, cols]. Rows are written in whole vectors. */
#define round_down LEVEL_NAME(round_down)
void round_down(Tensor words, Tensor values);

/* A left factor, to [rows, words]. */
#define round_rows LEVEL_NAME(round_rows)
void round_rows(Tensor words, Factor a);

/* A right factor, to panels [words, TILE_COLS] as pack_panels() lays them out. */
#define round_panels LEVEL_NAME(round_panels)
void round_panels(float *panels, Factor b);
