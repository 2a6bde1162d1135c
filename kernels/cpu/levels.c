#include "kernels/cpu/levels.h"

#include "kernels/cpu/internal.h"

#include <stdlib.h>
#include <strings.h>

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

/* The place of W2V_CPU in LEVELS, or their count. */
static int64_t named_limit(void) {
    const char *limit = getenv("W2V_CPU");
    int64_t level = 0;
    while (level < COUNT_OF(LEVELS) && !(limit && strcasecmp(limit, LEVELS[level].key) == 0))
        level++;
    return level;
}

bool check_cpu_limit(Error *error) {
    const char *limit = getenv("W2V_CPU");
    return !limit || !*limit || named_limit() < COUNT_OF(LEVELS) ||
           FAIL(error, "the variable W2V_CPU is \"%s\"; expected sse2, avx2, avx512 or avx512_bf16", limit);
}

CpuLevel cpu_best_level(void) {
    return (CpuLevel)min64(named_limit(), level_of_processor());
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

bool check_cpu_limit(Error *error) {
    (void)error;
    return true;
}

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
