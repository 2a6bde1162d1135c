#include "tests/reference/reference.h"

#include "kernels/cpu/cpu.h"

#include <omp.h>

double dropout_factor(Dropout dropout, int64_t row, int64_t col, int64_t cols) {
    const DropoutPlace place = dropout_place(dropout, row, col, cols);
    const RandomBlock block = random_block(place.stream, place.block);
    const uint32_t half = block.word[col % 8 / 2] >> 16 * (col % 2) & 0xffff;
    return half >= dropout_threshold(dropout) ? 1 / (1 - (double)dropout.probability) : 0;
}

double reference_softmax(double *values, int64_t count) {
    double largest = -INFINITY, sum = 0;
    LOOP (i, count)
        largest = fmax(largest, values[i]);
    LOOP (i, count)
        sum += values[i] = exp(values[i] - largest);
    LOOP (i, count)
        values[i] /= sum;
    return largest + log(sum);
}

Device *reference_open(void) {
    Device *device = cpu_open(omp_get_max_threads(), CPU_BASELINE); /* for its memory */
    device->ops = (OpTable){0};
    install_row_references(&device->ops);
    install_layer_references(&device->ops);
    install_objective_references(&device->ops);
    install_ctc_reference(&device->ops);
    return device;
}
