#include "src/engine/optimizer.h"

#include "base/alloc.h"
#include "dist/world.h"

#include <stdlib.h>

bool optimizer_create(Optimizer *optimizer, OptimizerSettings settings, Device *device,
                      const Parameters *parameters, Shards shards, Error *error) {
    REQUIRE(shards.length == parameters->length);
    *optimizer =
        (Optimizer){.settings = settings, .device = device, .parameters = parameters, .shards = shards};
    const int64_t own = shards.length / shards.ranks;
    if (!tensor_create(device, TYPE_F32, 1, own, &optimizer->first_moments, error) ||
        !tensor_create(device, TYPE_F32, 1, own, &optimizer->second_moments, error))
        return FAIL_IN(error, "the optimizer's moments");
    return true;
}

void optimizer_destroy(Optimizer *optimizer) {
    tensor_destroy(optimizer->device, &optimizer->first_moments);
    tensor_destroy(optimizer->device, &optimizer->second_moments);
}

int64_t learning_length(const Optimizer *optimizer, int64_t updates_done) {
    const Parameters *parameters = optimizer->parameters;
    return only_head_learns(&optimizer->settings, updates_done) ? parameters->head_length
                                                                : parameters->trainable;
}

static Tensor slice_of(Tensor flat, Slice slice) {
    return tensor_cols(flat, slice.first, slice.count);
}

static void sum_squares(const Optimizer *optimizer, Tensor totals, int64_t end) {
    for (int64_t chunk = 0; chunk < chunks_before(optimizer->shards, end); chunk++) {
        const Slice own = own_slice(optimizer->shards, chunk, end);
        if (own.count > 0)
            op_gradient_squares(
                optimizer->device,
                &(GradientSquaresOp){.gradients = slice_of(optimizer->parameters->gradients, own),
                                     .totals = totals});
    }
    if (is_sharded(optimizer->shards)) {
        reducer_start(optimizer->reducer, ALL_REDUCE, tensor_cols(totals, TOTAL_GRADIENT_SQUARES, 1));
        reducer_wait(optimizer->reducer);
    }
}

/* Sharded, the weights are rounded once all are there. */
static void step_slice(const Optimizer *optimizer, Slice own, Tensor totals, int64_t updates_done) {
    const OptimizerSettings *settings = &optimizer->settings;
    const Parameters *parameters = optimizer->parameters;
    const double lr = learning_rate(settings, updates_done), steps = (double)(updates_done + 1);
    const double beta1 = settings->adam_betas[0], beta2 = settings->adam_betas[1];
    const bool rounds = tensor_present(parameters->rounded) && !is_sharded(optimizer->shards);
    op_adam(optimizer->device,
            &(AdamOp){.weights = slice_of(parameters->master, own),
                      .gradients = slice_of(parameters->gradients, own),
                      .first_moments = tensor_cols(optimizer->first_moments, own.own_first, own.count),
                      .second_moments = tensor_cols(optimizer->second_moments, own.own_first, own.count),
                      .rounded_weights = rounds ? slice_of(parameters->rounded, own) : (Tensor){0},
                      .totals = totals,
                      .beta1 = (float)beta1,
                      .beta2 = (float)beta2,
                      .epsilon = (float)settings->adam_eps,
                      .step = (float)(lr * sqrt(1 - pow(beta2, steps)) / (1 - pow(beta1, steps))),
                      .decay = (float)(1 - lr * settings->weight_decay),
                      .clip_norm = (float)settings->clip_norm});
}

/* The fp32 weights travel, since the model reads those for norms, some biases and two convolutions. Meanwhile
 * the gradients that Adam has not cleared are: those on either side of the slice that it has stepped. */
static void share_chunk(const Optimizer *optimizer, Range chunk, Slice stepped) {
    const Parameters *parameters = optimizer->parameters;
    reducer_start(optimizer->reducer, ALL_GATHER,
                  tensor_cols(parameters->master, chunk.begin, chunk.end - chunk.begin));
    const Range others[] = {{chunk.begin, stepped.first}, {stepped.first + stepped.count, chunk.end}};
    for (const Range *other = others; other < others + COUNT_OF(others); other++)
        if (other->begin < other->end)
            op_zero(optimizer->device, &(ZeroOp){.output = tensor_cols(parameters->gradients, other->begin,
                                                                       other->end - other->begin)});
}

void optimizer_step(const Optimizer *optimizer, Tensor totals, int64_t updates_done) {
    const Shards shards = optimizer->shards;
    const int64_t end = learning_length(optimizer, updates_done);
    totals = tensor_cols(totals, 0, OPTIMIZER_TOTALS);
    sum_squares(optimizer, totals, end);
    for (int64_t chunk = 0; chunk < chunks_before(shards, end); chunk++) {
        const Slice own = own_slice(shards, chunk, end);
        if (own.count > 0)
            step_slice(optimizer, own, totals, updates_done);
        if (is_sharded(shards))
            share_chunk(optimizer, chunk_range(shards, chunk), own);
    }
}

void optimizer_await_weights(const Optimizer *optimizer, int64_t updates_done) {
    if (!is_sharded(optimizer->shards))
        return;
    reducer_wait(optimizer->reducer);
    parameters_round(optimizer->parameters, optimizer->device, learning_length(optimizer, updates_done));
}

/* In the flat buffer, among this rank's sums; the buffer's length if there is none. */
static int64_t first_bad_gradient(const Optimizer *optimizer) {
    enum { PIECE = 1 << 20 };
    const Shards shards = optimizer->shards;
    const float safe_to_square = 1e16f;
    float *values = NEW(float, PIECE);
    int64_t found = shards.length;
    for (int64_t chunk = 0; chunk < chunks_before(shards, found); chunk++) {
        const Slice own = own_slice(shards, chunk, shards.length);
        for (int64_t first = own.first; first < min64(own.first + own.count, found); first += PIECE) {
            const int64_t count = min64(PIECE, own.first + own.count - first);
            tensor_read(optimizer->device, values,
                        tensor_cols(optimizer->parameters->gradients, first, count));
            for (int64_t i = count - 1; i >= 0; i--)
                found = fabsf(values[i]) < safe_to_square ? found : first + i;
        }
    }
    free(values);
    return found;
}

const char *find_culprit(const Optimizer *optimizer) {
    const Parameters *parameters = optimizer->parameters;
    const int64_t first = world_least(first_bad_gradient(optimizer));
    for (const ParameterEntry *entry = parameters->entries;
         entry < parameters->entries + parameters->entry_count; entry++)
        if (first < entry->offset + entry->count)
            return entry->name;
    return NULL;
}
