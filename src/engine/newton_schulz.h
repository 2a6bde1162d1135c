/* Brings a matrix's singular values near 1, and keeps its singular vectors. Five times:
 *
 *   A = X·Xᵀ,  X ← a·X + (b·A + c·A²)·X,  with a = 3.4445, b = −4.7750, c = 2.0315. */
#pragma once

#include "kernels/arena.h"

/* The results are left divided by this. */
double newton_schulz_scale(void);

/* In place. Each row of `matrices` is a matrix of rows × cols, whose norm is at most 1. */
void newton_schulz(Arena *arena, Tensor matrices, int64_t rows, int64_t cols);

double newton_schulz_flops(int64_t rows, int64_t cols);
