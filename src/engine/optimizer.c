#include "src/engine/optimizer.h"

#include "base/alloc.h"
#include "dist/world.h"

#include <stdlib.h>

static int64_t moments_length(const Optimizer *optimizer) {
    if (optimizer->slices.count == 0)
        return 0;
    const Slice last = optimizer->slices.items[optimizer->slices.count - 1];
    return last.own_first + last.count;
}

static void take_own_slices(Optimizer *optimizer) {
    const Shards shards = optimizer->shards;
    for (int64_t chunk = 0; chunk < chunks_before(shards, shards.length); chunk++)
        APPEND(&optimizer->slices, own_slice(shards, chunk, shards.length));
}

/* One slice for each run of entries. */
static void take_what_muon_leaves(Optimizer *optimizer) {
    const Parameters *parameters = optimizer->parameters;
    for (const ParameterEntry *entry = parameters->entries;
         entry < parameters->entries + parameters->entry_count; entry++) {
        if (entry->is_hidden_matrix)
            continue;
        if (optimizer->slices.count == 0 || entry[-1].is_hidden_matrix) {
            const int64_t own_first = round_up(moments_length(optimizer), PARAMETER_ALIGNMENT);
            APPEND(&optimizer->slices, (Slice){entry->offset, 0, own_first});
        }
        Slice *last = &optimizer->slices.items[optimizer->slices.count - 1];
        last->count = entry->offset + entry->count - last->first;
    }
}

Optimizer optimizer_declare(OptimizerSettings settings, Model *model, Team team) {
    Parameters *parameters = &model->parameters;
    const bool is_muon = settings.type == OPTIMIZER_MUON;
    Optimizer optimizer = {.settings = settings,
                           .device = model->device,
                           .parameters = parameters,
                           .shards = team.shards && !is_muon
                                         ? shards_of(parameters->length, team.rank, team.ranks)
                                         : unsharded(parameters->length)};
    parameters_pad(parameters, optimizer.shards.length);
    if (is_muon) {
        optimizer.muon = muon_declare(parameters, &model->arena, team.rank, team.ranks);
        take_what_muon_leaves(&optimizer);
    } else {
        take_own_slices(&optimizer);
    }
    optimizer.first_moments = optimizer.second_moments =
        tensor_placeholder(TYPE_F32, 1, moments_length(&optimizer));
    return optimizer;
}

bool optimizer_allocate(Optimizer *optimizer, Error *error) {
    Tensor *const moments[] = {&optimizer->first_moments, &optimizer->second_moments,
                               &optimizer->muon.momenta};
    for (int64_t i = 0; i < COUNT_OF(moments); i++)
        if (moments[i]->cols > 0 &&
            !tensor_create(optimizer->device, TYPE_F32, 1, moments[i]->cols, moments[i], error))
            return FAIL_IN(error, "the optimizer's moments");
    return true;
}

void optimizer_destroy(Optimizer *optimizer) {
    tensor_destroy(optimizer->device, &optimizer->first_moments);
    tensor_destroy(optimizer->device, &optimizer->second_moments);
    tensor_destroy(optimizer->device, &optimizer->muon.momenta);
    matrix_shares_free(&optimizer->muon.shares);
    free(optimizer->slices.items);
}

int64_t optimizer_bytes(const Optimizer *optimizer) {
    return tensor_bytes(optimizer->first_moments) + tensor_bytes(optimizer->second_moments) +
           tensor_bytes(optimizer->muon.momenta);
}

int64_t optimizer_exchanges(const Optimizer *optimizer) {
    return is_sharded(optimizer->shards) ? 1 + optimizer->slices.count : optimizer->muon.shares.round_count;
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
    const OptimizerSettings *settings = &optimizer->settings;
    const Shards shards = optimizer->shards;
    const int64_t end = learning_length(optimizer, updates_done);
    totals = tensor_cols(totals, 0, OPTIMIZER_TOTALS);
    sum_squares(optimizer, totals, end);
    for (int64_t i = 0; i < optimizer->slices.count; i++) {
        const Slice own = slice_before(optimizer->slices.items[i], end);
        if (own.count > 0)
            step_slice(optimizer, own, totals, updates_done);
        if (is_sharded(shards) && i < chunks_before(shards, end))
            share_chunk(optimizer, chunk_range(shards, i), own);
    }
    if (settings->type == OPTIMIZER_MUON && !only_head_learns(settings, updates_done))
        muon_step(&optimizer->muon,
                  (MuonStep){totals, learning_rate(settings, updates_done), settings->muon_momentum,
                             settings->weight_decay, settings->clip_norm},
                  optimizer->reducer);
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
