#include "src/selftest/checks.h"

#include "base/alloc.h"
#include "dist/reducer.h"
#include "dist/world.h"
#include "kernels/op_errors.h"

#include <stdlib.h>
#include <string.h>

enum { PERIOD = 251 };

/* In place, in two steps as during backward. Sharded sums are then gathered, as the weights would be. Returns
 * the sum of the ranks' `total`. */
static double sum_over_ranks(Reducer *reducer, Tensor totals, float *values, double total) {
    const Shards shards = reducer->shards;
    tensor_write(reducer->device, reducer->gradients, values);
    tensor_write(reducer->device, totals, &total);
    reducer_offer(reducer, shards.length / 2);
    reducer_finish(reducer, shards.length);
    for (int64_t i = 0; is_sharded(shards) && i < chunks_before(shards, shards.length); i++) {
        const Range chunk = chunk_range(shards, i);
        reducer_start(reducer, ALL_GATHER,
                      tensor_cols(reducer->gradients, chunk.begin, chunk.end - chunk.begin));
    }
    reducer_wait(reducer);
    tensor_read(reducer->device, values, reducer->gradients);
    tensor_read(reducer->device, &total, totals);
    return total;
}

/* −1, 0 or 1, so that sums are exact in any order, in bf16 too. */
static float small_value(int64_t index, int rank) {
    return (float)((index % PERIOD + rank) % 3 - 1);
}

static double exact_sums_error(Reducer *reducer, Tensor totals) {
    const int64_t count = reducer->gradients.cols;
    float *values = NEW(float, count), expected[PERIOD] = {0};
    for (int64_t i = 0; i < count; i++)
        values[i] = small_value(i, world().rank);
    for (int rank = 0; rank < world().size; rank++)
        for (int64_t i = 0; i < PERIOD; i++)
            expected[i] += small_value(i, rank);
    double worst = fabs(sum_over_ranks(reducer, totals, values, 1) - world().size);
    for (int64_t i = 0; i < count; i++)
        worst = isnan(values[i]) ? INFINITY : fmax(worst, fabsf(values[i] - expected[i % PERIOD]));
    free(values);
    return worst;
}

static bool sums_repeat(Reducer *reducer, Tensor totals) {
    const int64_t count = reducer->gradients.cols;
    float *first = NEW(float, count), *second = NEW(float, count);
    random_fill_uniform(first, count, random_stream(random_key(1, 0, world().rank), RANDOM_TEST_DATA, 0), -1,
                        1);
    memcpy(second, first, (size_t)count * sizeof(float));
    sum_over_ranks(reducer, totals, first, 0);
    sum_over_ranks(reducer, totals, second, 0);
    const bool same = memcmp((void *)first, (void *)second, (size_t)count * sizeof(float)) == 0;
    free(first);
    free(second);
    return same;
}

bool check_all_reduce(Device *device, DataType sent_type, Shards shards, AllReduceErrors *errors,
                      Error *error) {
    Tensor gradients = {0}, totals = {0};
    Reducer reducer = {0};
    const bool ready = world_agree(tensor_create(device, TYPE_F32, 1, shards.length, &gradients, error) &&
                                       tensor_create(device, TYPE_F64, 1, 1, &totals, error),
                                   error) &&
                       reducer_create(&reducer, device, shards, gradients, totals, sent_type,
                                      chunks_before(shards, shards.length), error);
    if (ready) {
        errors->sums = exact_sums_error(&reducer, totals);
        errors->repeats = sums_repeat(&reducer, totals);
    }
    reducer_destroy(&reducer);
    tensor_destroy(device, &gradients);
    tensor_destroy(device, &totals);
    return ready;
}

bool check_lone_exchanges(Device *device, int64_t count, double *change, Error *error) {
    Collective *collective = open_collective(device, error);
    if (!collective)
        return false;
    float *values = NEW(float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = small_value(i, 0);
    Tensor tensor = rig_tensor(&(Rig){.device = device}, TYPE_F32, 1, count, values);
    double *before = tensor_values(device, tensor);
    Event *event = device->runtime.create_event(device);
    for (ExchangeKind kind = ALL_REDUCE; kind <= ALL_GATHER; kind++)
        collective->start(collective, (Exchange){kind, tensor, event, event});
    collective->wait(collective);
    double *after = tensor_values(device, tensor);
    *change = relative_error(after, before, count);
    device->runtime.destroy_event(device, event);
    collective->close(collective);
    tensor_destroy(device, &tensor);
    free(values);
    free(before);
    free(after);
    return true;
}
