#include "kernels/cpu/levels.h"

#include "kernels/cpu/internal.h"

#include <stdlib.h>
#include <string.h>

#define INSTALL(name, level) PASTE(name, level)(device);

#ifdef __x86_64__

static const struct {
    const char *key, *name;
} LEVELS[] = {
    {"sse2", "SSE2"}, {"avx2", "AVX2"}, {"avx512", "AVX-512"}, {"avx512_bf16", "AVX-512 with bf16"}};

static CpuLevel level_of_processor(void) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni") ? CPU_AVX512_BF16
                                                                                            : CPU_AVX512;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? CPU_AVX2 : CPU_BASELINE;
}

CpuLevel cpu_best_level(void) {
    const char *limit = getenv("W2V_CPU");
    if (!limit || !*limit)
        return level_of_processor();
    for (CpuLevel level = CPU_BASELINE; level < COUNT_OF(LEVELS); level++)
        if (strcmp(limit, LEVELS[level].key) == 0)
            return (CpuLevel)min64(level, level_of_processor());
    fatal("the variable W2V_CPU is \"%s\"; expected sse2, avx2, avx512 or avx512_bf16", limit);
}

const char *cpu_level_name(CpuLevel level) {
    return LEVELS[level].name;
}

void install_cpu_ops(Device *device, CpuLevel level) {
    REQUIRE(level <= cpu_best_level());
    if (level == CPU_BASELINE) {
        FOR_EACH_OP_FILE(INSTALL, baseline)
    } else if (level == CPU_AVX2) {
        FOR_EACH_OP_FILE(INSTALL, avx2)
    } else {
        FOR_EACH_OP_FILE(INSTALL, avx512)
    }
    if (level == CPU_AVX512_BF16) {
        FOR_EACH_ROUNDING_FILE(INSTALL, avx512_bf16)
    }
}

bool cpu_has_fast_bf16_vectors(void) {
    return __builtin_cpu_is("amd");
}

bool cpu_shifts_beside_one_multiplier(void) {
    return __builtin_cpu_is("amdfam17h");
}

#else

CpuLevel cpu_best_level(void) {
    return CPU_BASELINE;
}

const char *cpu_level_name(CpuLevel level) {
    (void)level;
    return "128-bit vectors";
}

void install_cpu_ops(Device *device, CpuLevel level) {
    REQUIRE(level == CPU_BASELINE);
    FOR_EACH_OP_FILE(INSTALL, baseline)
}

bool cpu_has_fast_bf16_vectors(void) {
    return false;
}

bool cpu_shifts_beside_one_multiplier(void) {
    return false;
}

#endif
