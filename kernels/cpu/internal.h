/* What the CPU back end's files share. */
#pragma once

#include "kernels/device.h"

#include <omp.h>

/* Files of ops are compiled once for each instruction set. Each exports one function, which fills its
 * entries of the device's tables; LEVEL_NAME keeps the copies apart. */
#define PASTE_(a, b) a##_##b
#define PASTE(a, b) PASTE_(a, b)
#define LEVEL_NAME(name) PASTE(name, CPU_LEVEL)

/* Only these gain from the instructions for bf16 and int8. */
#define FOR_EACH_ROUNDING_FILE(X, level) \
    X(install_attention, level)          \
    X(install_gemm, level)               \
    X(install_group_conv, level)         \
    X(install_peak, level)

#define FOR_EACH_OP_FILE(X, level)   \
    FOR_EACH_ROUNDING_FILE(X, level) \
    X(install_contrastive, level)    \
    X(install_ctc, level)            \
    X(install_elementwise, level)    \
    X(install_norm, level)           \
    X(install_optimizer, level)      \
    X(install_quantizer, level)      \
    X(install_wave_conv, level)      \
    X(install_weight_norm, level)

#define DECLARE_INSTALLER(name, level) void PASTE(name, level)(Device * device);
FOR_EACH_OP_FILE(DECLARE_INSTALLER, baseline)
FOR_EACH_OP_FILE(DECLARE_INSTALLER, avx2)
FOR_EACH_OP_FILE(DECLARE_INSTALLER, avx512)
FOR_EACH_ROUNDING_FILE(DECLARE_INSTALLER, avx512_bf16)
#undef DECLARE_INSTALLER

/* fp32 or bf16: the precision of all factors but packed weights, and the activations that meet those. */
Precision cpu_factors(const Device *device);

/* Whether the library multiplies blocks of bf16. */
bool cpu_prefers_library(const Device *device);

/* See int8_by_shifts.h. */
bool cpu_prefers_shifts(const Device *device);

enum { CACHE_LINE_FLOATS = 16 };

/* Rows an odd number of cache lines apart are spread over all of the cache's sets. */
static inline int64_t spread_stride(int64_t cols) {
    return round_up(cols, CACHE_LINE_FLOATS) | CACHE_LINE_FLOATS;
}

static inline float *row_of(Tensor tensor, int64_t row) {
    return (float *)tensor.data + row * tensor.stride;
}

/* NULL for an optional tensor that is absent. */
static inline float *optional_row(Tensor tensor, int64_t row) {
    return tensor_present(tensor) ? row_of(tensor, row) : NULL;
}

static inline void add_to_total(Tensor totals, int which, double value) {
    ((double *)totals.data)[which] += value;
}

/* Working memory for one op, in floats: a part for each thread and a part that they share. It is not
 * cleared, grows to the largest request, and is void after the next call. Asking for it also fixes the size
 * of the teams that follow, so that every thread has a part and every part a thread. */
typedef struct {
    float *shared, *first;
    int64_t each, threads;
} Scratch;

Scratch cpu_scratch(Device *device, int64_t each, int64_t shared);

static inline float *thread_scratch(Scratch scratch) {
    return scratch.first + omp_get_thread_num() * scratch.each;
}

/* Sums over rows are taken by each thread in its own scratch and then added in the threads' order, which
 * fixes the rounding. The first function clears `count` floats at the start of every thread's part; the
 * second adds those from `offset` on to `sums`, if that is present. */
void clear_thread_sums(Scratch scratch, int64_t count);
void add_thread_sums(Scratch scratch, int64_t offset, Tensor sums);
