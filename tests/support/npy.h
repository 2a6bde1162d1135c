#pragma once

#include <stdint.h>

typedef struct {
    int64_t rows, cols;
    float *values; /* the caller frees them */
} Matrix;

/* Asserts that the file is a float32 matrix in NumPy's format. */
Matrix read_npy(const char *path);

/* ‖a − b‖/‖b‖ over `count` rows of two such files, from row `a_first` of one and `b_first` of the other. A
 * count of 0 means all, and the shapes must then agree. */
double npy_distance(const char *a, int64_t a_first, const char *b, int64_t b_first, int64_t count);
