#include "dist/reducer.h"

#include "base/alloc.h"
#include "dist/world.h"

#include <stdlib.h>

/* In floats. Long enough to hide the latency, short enough that little is left when backward ends. */
enum { LONGEST_CHUNK = 6 << 20, SHORTEST_CHUNK = 1 << 18, WANTED_CHUNKS = 8 };

static Reduction new_reduction(Device *device, Tensor tensor) {
    return (Reduction){tensor, device->runtime.create_event(device), device->runtime.create_event(device)};
}

bool reducer_create(Reducer *reducer, Device *device, Tensor gradients, Tensor totals, Error *error) {
    *reducer = (Reducer){.device = device};
    if (world().size == 1)
        return true;
    reducer->collective = open_collective(device, error);
    if (!reducer->collective)
        return false;
    const int64_t length =
        round_up(min64(max64(gradients.cols / WANTED_CHUNKS, SHORTEST_CHUNK), LONGEST_CHUNK), 1024);
    reducer->chunk_length = length;
    reducer->chunks = NEW(Reduction, ceil_div(gradients.cols, length) + 1);
    for (int64_t first = 0; first < gradients.cols; first += length)
        reducer->chunks[reducer->chunk_count++] =
            new_reduction(device, tensor_cols(gradients, first, min64(length, gradients.cols - first)));
    reducer->chunks[reducer->chunk_count++] = new_reduction(device, totals);
    return true;
}

void reducer_destroy(Reducer *reducer) {
    if (reducer->collective)
        reducer->collective->close(reducer->collective);
    for (int64_t i = 0; i < reducer->chunk_count; i++) {
        reducer->device->runtime.destroy_event(reducer->device, reducer->chunks[i].start);
        reducer->device->runtime.destroy_event(reducer->device, reducer->chunks[i].end);
    }
    free(reducer->chunks);
    *reducer = (Reducer){0};
}

static void send_up_to(Reducer *reducer, int64_t count) {
    while (reducer->sent < count)
        reducer->collective->start(reducer->collective, reducer->chunks[reducer->sent++]);
}

void reducer_offer(Reducer *reducer, int64_t end) {
    if (reducer->collective)
        send_up_to(reducer, min64(end / reducer->chunk_length, reducer->chunk_count - 1));
}

void reducer_finish(Reducer *reducer) {
    if (!reducer->collective)
        return;
    send_up_to(reducer, reducer->chunk_count);
    reducer->collective->wait(reducer->collective);
    reducer->sent = 0;
}
