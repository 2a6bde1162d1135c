/* The processor's limit: multiply-adds that wait for nothing, on every thread. */
#include "base/clock.h"
#include "kernels/cpu/internal.h"
#include "kernels/cpu/vector.h"

enum { CHAINS = 3 * VECTOR_REGISTERS / 4, STEPS = 1 << 22 };

double LEVEL_NAME(peak_flops)(void) {
    static volatile float unknown = 0.5f; /* so that the compiler keeps the work */
    float result = 0;
    const double start = clock_seconds();
#pragma omp parallel reduction(+ : result)
    {
        const Vec factor = splat(unknown);
        Vec chains[CHAINS];
        for (int i = 0; i < CHAINS; i++)
            chains[i] = splat(unknown);
        for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
            for (int i = 0; i < CHAINS; i++)
                chains[i] = chains[i] * factor + factor;
        for (int i = 0; i < CHAINS; i++)
            result += sum_lanes(chains[i]);
    }
    unknown = 0.5f + 0 * result;
    return 2.0 * LANES * CHAINS * STEPS * omp_get_max_threads() / (clock_seconds() - start);
}
