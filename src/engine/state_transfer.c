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

void import_weights(const Optimizer *optimizer, float *weights) {
    const Parameters *parameters = optimizer->parameters;
    broadcast(optimizer->device, parameters->master, weights);
    parameters_round(parameters, optimizer->device, parameters->length);
}

void import_moments(const Optimizer *optimizer, float *first_moments, float *second_moments) {
    if (is_sharded(optimizer->shards)) {
        move_slices(optimizer, optimizer->first_moments, first_moments, TO_RANKS);
        move_slices(optimizer, optimizer->second_moments, second_moments, TO_RANKS);
    } else {
        broadcast(optimizer->device, optimizer->first_moments, first_moments);
        broadcast(optimizer->device, optimizer->second_moments, second_moments);
    }
}

void export_state(const Optimizer *optimizer, float *weights, float *first_moments, float *second_moments) {
    if (is_sharded(optimizer->shards)) {
        world_meet(); /* the leader may have had to wait for the save before */
        move_slices(optimizer, optimizer->first_moments, first_moments, TO_LEADER);
        move_slices(optimizer, optimizer->second_moments, second_moments, TO_LEADER);
    } else if (is_leader()) {
        tensor_read(optimizer->device, first_moments, optimizer->first_moments);
        tensor_read(optimizer->device, second_moments, optimizer->second_moments);
    }
    if (is_leader())
        tensor_read(optimizer->device, weights, optimizer->parameters->master);
}
