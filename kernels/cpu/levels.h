/* The instruction sets that the CPU's ops are compiled for. */
#pragma once

#include "kernels/device.h"

/* The last also has VNNI, for int8. */
typedef enum { CPU_BASELINE, CPU_AVX2, CPU_AVX512, CPU_AVX512_BF16 } CpuLevel;

/* The processor's, or a lower one that W2V_CPU names. */
CpuLevel cpu_best_level(void);

/* Refuses a W2V_CPU that names no level. */
bool check_cpu_limit(Error *error);

const char *cpu_level_name(CpuLevel level);
void install_cpu_ops(Device *device, CpuLevel level);

/* Whether the processor's vector instruction for bf16 outruns fp32. That of AMD does twice the work of a
 * multiply-add in the same time, and that of Intel gains nothing. */
bool cpu_has_fast_bf16_vectors(void);

/* Whether a core has only one multiplier for vectors of integers, and shifts on another unit: Zen 1 and 2. */
bool cpu_shifts_beside_one_multiplier(void);
