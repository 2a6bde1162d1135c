/* NumPy's .npy format, version 1.0. */
#pragma once

#include "base/durable.h"

enum { NPY_HEADER_BYTES = 128, NPY_VALUE_BYTES = 4 };

#define NPY_FLOAT32 "<f4"
#define NPY_INT32 "<i4"

/* Of an array with two or three axes. The values follow in row order. */
void npy_put_header(FileWriter *writer, const char *type, const int64_t *shape, int axes);

/* It has such a header, and fewer values than that says. */
bool is_cut_npy(const char *path);
