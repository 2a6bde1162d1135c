/* The CPU back end: fp32 tensors, OpenMP threads, and the widest vectors that the processor has. */
#pragma once

#include "base/text.h"
#include "kernels/cpu/levels.h"

/* In fp32. Ops must be called from the thread that opened the device. `level` is at most cpu_best_level(). */
Device *cpu_open(int threads, CpuLevel level);

/* Every level has every precision, with other instructions standing in for those that it lacks. int8 applies
 * to packed weights; all else is then in bf16 where that is fast, or else in fp32. */
void cpu_set_precision(Device *device, Precision precision);

bool cpu_outruns_fp32(const Device *device, Precision precision);

/* Lets the library multiply blocks of bf16, as it does by itself where there is AMX. False if it cannot. */
bool cpu_prefer_library(Device *device);

/* Chooses between AVX2's two ways to sum int8, which give the same bits. By itself it takes the faster. */
void cpu_prefer_shifts(Device *device, bool prefers);

/* The name and version of the library for matrix products. */
Phrase blas_version(void);
