/* The processor's limit: multiply-adds that wait for nothing, on every thread. */
#include "kernels/cpu/internal.h"
#include "kernels/cpu/words.h"

#include <time.h>

enum { CHAINS = 3 * VECTOR_REGISTERS / 4, STEPS = 1 << 22 };

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* By the thread's own clock, which stands still while it is woken or waits for a core. */
INLINE double flops_of_thread(Precision precision) {
    volatile float unknown = 0.5f; /* so that the compiler keeps the work */
    const double start = thread_seconds();
    const Vec factor = splat(unknown);
    Vec chains[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        chains[i] = splat(unknown);
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++)
            chains[i] = add_products(precision, chains[i], factor, factor);
    for (int i = 0; i < CHAINS; i++)
        unknown = sum_lanes(chains[i]);
    return 2.0 * (precision == PRECISION_BF16 ? BF16_GROUP : LANES) * CHAINS * STEPS /
           (thread_seconds() - start);
}

static double peak_flops(const Device *device) {
    double flops = 0;
#pragma omp parallel reduction(+ : flops)
    flops += cpu_factors(device) == PRECISION_BF16 ? flops_of_thread(PRECISION_BF16)
                                                   : flops_of_thread(PRECISION_FP32);
    return flops;
}

void LEVEL_NAME(install_peak)(Device *device) {
    device->runtime.peak_flops = peak_flops;
}
