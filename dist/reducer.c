#include "dist/reducer.h"

#include "base/alloc.h"
#include "dist/world.h"

#include <stdlib.h>

bool reducer_create(Reducer *reducer, Device *device, Shards shards, Tensor gradients, Tensor totals,
                    DataType sent_type, int64_t later_exchanges, Error *error) {
    *reducer = (Reducer){.device = device, .shards = shards, .gradients = gradients, .totals = totals};
    if (world().size == 1)
        return true;
    if (sent_type != TYPE_F32 &&
        !world_agree(tensor_create(device, sent_type, 1, gradients.cols, &reducer->rounded, error), error))
        return false;
    reducer->collective = open_collective(device, error);
    if (!reducer->collective)
        return false;
    reducer->chunk_length = is_sharded(shards) ? shards.chunk_length : best_chunk_length(gradients.cols);
    reducer->most_exchanges = ceil_div(gradients.cols, reducer->chunk_length) + 1 + later_exchanges;
    reducer->times = NEW(EventPair, reducer->most_exchanges);
    for (int64_t i = 0; i < reducer->most_exchanges; i++)
        reducer->times[i] =
            (EventPair){device->runtime.create_event(device), device->runtime.create_event(device)};
    return true;
}

void reducer_destroy(Reducer *reducer) {
    if (reducer->collective)
        reducer->collective->close(reducer->collective);
    for (int64_t i = 0; i < reducer->most_exchanges; i++) {
        reducer->device->runtime.destroy_event(reducer->device, reducer->times[i].start);
        reducer->device->runtime.destroy_event(reducer->device, reducer->times[i].end);
    }
    tensor_destroy(reducer->device, &reducer->rounded);
    free(reducer->times);
    *reducer = (Reducer){0};
}

void reducer_start(Reducer *reducer, ExchangeKind kind, Tensor tensor) {
    REQUIRE(reducer->exchanges < reducer->most_exchanges);
    const EventPair time = reducer->times[reducer->exchanges++];
    reducer->collective->start(reducer->collective, (Exchange){kind, tensor, time.start, time.end});
}

void reducer_wait(Reducer *reducer) {
    reducer->collective->wait(reducer->collective);
}

static Tensor sent_gradients(const Reducer *reducer, int64_t first, int64_t count) {
    return tensor_cols(tensor_present(reducer->rounded) ? reducer->rounded : reducer->gradients, first,
                       count);
}

/* The next chunk, as far as it lies before `end`. A sharded one goes whole, so that its slices never move. */
static void send_chunk(Reducer *reducer, int64_t end) {
    const bool scatters = is_sharded(reducer->shards);
    if (reducer->sent == 0)
        reducer->exchanges = 0;
    const int64_t first = reducer->sent++ * reducer->chunk_length;
    const int64_t count = min64(reducer->chunk_length, (scatters ? reducer->gradients.cols : end) - first);
    const Tensor chunk = sent_gradients(reducer, first, count);
    if (chunk.type == TYPE_BF16)
        op_convert(reducer->device,
                   &(ConvertOp){.output = chunk, .input = tensor_cols(reducer->gradients, first, count)});
    reducer_start(reducer, scatters ? REDUCE_SCATTER : ALL_REDUCE, chunk);
}

void reducer_offer(Reducer *reducer, int64_t end) {
    while (reducer->collective && (reducer->sent + 1) * reducer->chunk_length <= end)
        send_chunk(reducer, end);
}

static void widen_sums(const Reducer *reducer, int64_t end) {
    for (int64_t chunk = 0; chunk < chunks_before(reducer->shards, end); chunk++) {
        const Slice own = own_slice(reducer->shards, chunk, end);
        if (own.count > 0)
            op_convert(reducer->device,
                       &(ConvertOp){.output = tensor_cols(reducer->gradients, own.first, own.count),
                                    .input = tensor_cols(reducer->rounded, own.first, own.count)});
    }
}

void reducer_finish(Reducer *reducer, int64_t end) {
    if (!reducer->collective)
        return;
    while (reducer->sent * reducer->chunk_length < end)
        send_chunk(reducer, end);
    reducer->sent = 0;
    reducer_start(reducer, ALL_REDUCE, reducer->totals);
    reducer_wait(reducer);
    if (tensor_present(reducer->rounded))
        widen_sums(reducer, end);
}

double reducer_bandwidth(Reducer *reducer) {
    enum { TRIES = 4 };
    Device *device = reducer->device;
    double best = 0;
    for (int i = 0; reducer->collective && i < TRIES; i++) {
        const Tensor chunk =
            sent_gradients(reducer, 0, min64(reducer->chunk_length, reducer->gradients.cols));
        reducer->exchanges = 0;
        reducer_start(reducer, ALL_REDUCE, chunk);
        reducer_wait(reducer);
        device->runtime.finish(device, STREAM_COMPUTE);
        const EventPair time = reducer->times[0];
        best = fmax(best, (double)tensor_bytes(chunk) /
                              device->runtime.seconds_between(device, time.start, time.end));
    }
    return best;
}
