/* NumPy's .npy format, version 1.0. */
#pragma once

#include "base/durable.h"

/* Starts a float32 matrix. Its rows follow as they lie in memory. */
FileWriter npy_open(const char *path, int64_t rows, int64_t cols);
