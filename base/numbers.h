/* Small arithmetic shared by host and device code. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#define UNROLLED _Pragma("unroll")
#else
#define PORTABLE static inline
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))
#define MIB (1024.0 * 1024.0)

enum { SAMPLE_RATE = 16000 };

PORTABLE int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

PORTABLE int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

PORTABLE int64_t ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

PORTABLE int64_t round_up(int64_t value, int64_t multiple) {
    return ceil_div(value, multiple) * multiple;
}

/* A half-open range of indices. */
typedef struct {
    int64_t begin, end;
} Range;

/* Part `part` of `count` items cut into `parts` runs whose lengths differ by at most one. */
PORTABLE Range share_of(int64_t count, int64_t part, int64_t parts) {
    const Range range = {ceil_div(count * part, parts), ceil_div(count * (part + 1), parts)};
    return range;
}

/* For qsort(). */
static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}
