#include "src/engine/state_transfer.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "dist/world.h"

#include <stdlib.h>

static void broadcast(Device *device, Tensor to, float *flat) {
    const int64_t most = best_chunk_length(to.cols);
    float *room = is_leader() ? NULL : NEW(float, most);
    for (int64_t first = 0; first < to.cols; first += most) {
        const Tensor piece = tensor_cols(to, first, min64(most, to.cols - first));
        float *values = is_leader() ? flat + first : room;
        world_broadcast(values, tensor_bytes(piece));
        tensor_write(device, piece, values);
        activity_pulse();
    }
    free(room);
}

typedef enum { TO_RANKS, TO_LEADER } Direction;

static void move_slices(const Optimizer *optimizer, Tensor moments, float *flat, Direction direction) {
    const Shards shards = optimizer->shards;
    float *room = NEW(float, shards.chunk_length / shards.ranks);
    for (int64_t chunk = 0; chunk < chunks_before(shards, shards.length); chunk++) {
        const Slice own = own_slice(shards, chunk, shards.length);
        const Tensor slice = tensor_cols(moments, own.own_first, own.count);
        float *whole = is_leader() ? flat + chunk_range(shards, chunk).begin : NULL;
        if (direction == TO_RANKS) {
            scatter_from_leader(whole, room, tensor_bytes(slice));
            tensor_write(optimizer->device, slice, room);
        } else {
            tensor_read(optimizer->device, room, slice);
            gather_to_leader(whole, room, tensor_bytes(slice));
        }
        activity_pulse();
    }
    free(room);
}

/* Each between its owner and the leader alone. */
static void move_momenta(const Optimizer *optimizer, float *flat, Direction direction) {
    const Muon *muon = &optimizer->muon;
    for (int64_t i = 0; i < muon->shares.matrix_count; i++) {
        const Matrix *matrix = &muon->shares.matrices[i];
        const bool is_own = matrix->owner == muon->rank;
        activity_pulse();
        if (!is_own && !is_leader())
            continue;
        float *room = is_leader() ? NULL : NEW(float, matrix_length(matrix));
        float *values = is_leader() ? flat + matrix->offset : room;
        const int owner = (int)matrix->owner;
        if (is_own && direction == TO_LEADER)
            tensor_read(optimizer->device, values, matrix_at(muon->momenta, matrix->own_first, matrix));
        world_send(values, matrix_length(matrix) * type_size(TYPE_F32), direction == TO_LEADER ? owner : 0,
                   direction == TO_LEADER ? 0 : owner);
        if (is_own && direction == TO_RANKS)
            tensor_write(optimizer->device, matrix_at(muon->momenta, matrix->own_first, matrix), values);
        free(room);
    }
}

static void move_adams_moments(const Optimizer *optimizer, Tensor moments, float *flat, Direction direction) {
    if (is_sharded(optimizer->shards)) {
        move_slices(optimizer, moments, flat, direction);
        return;
    }
    for (int64_t i = 0; i < optimizer->slices.count; i++) {
        const Slice slice = optimizer->slices.items[i];
        const Tensor part = tensor_cols(moments, slice.own_first, slice.count);
        if (direction == TO_RANKS)
            broadcast(optimizer->device, part, is_leader() ? flat + slice.first : NULL);
        else if (is_leader())
            tensor_read(optimizer->device, flat + slice.first, part);
    }
}

static void move_moments(const Optimizer *optimizer, float *first, float *second, Direction direction) {
    move_adams_moments(optimizer, optimizer->first_moments, first, direction);
    move_adams_moments(optimizer, optimizer->second_moments, second, direction);
    move_momenta(optimizer, first, direction);
}

void import_weights(const Optimizer *optimizer, float *weights) {
    const Parameters *parameters = optimizer->parameters;
    broadcast(optimizer->device, parameters->master, weights);
    parameters_round(parameters, optimizer->device, parameters->length);
}

void import_moments(const Optimizer *optimizer, float *first_moments, float *second_moments) {
    move_moments(optimizer, first_moments, second_moments, TO_RANKS);
}

void export_state(const Optimizer *optimizer, float *weights, float *first_moments, float *second_moments) {
    if (is_sharded(optimizer->shards) || optimizer->muon.ranks > 1)
        world_meet(); /* the leader may have had to wait for the save before */
    move_moments(optimizer, first_moments, second_moments, TO_LEADER);
    if (is_leader())
        tensor_read(optimizer->device, weights, optimizer->parameters->master);
}
