#include "src/engine/downloads.h"

bool downloads_create(Downloads *downloads, Device *device, int64_t block_bytes, Error *error) {
    const int64_t bytes = PASSES_IN_FLIGHT * block_bytes;
    *downloads = (Downloads){device, device->runtime.allocate_pinned(device, bytes), block_bytes};
    if (!downloads->blocks)
        return FAIL(error, "cannot allocate %.0f MiB of pinned memory for results", (double)bytes / MIB);
    for (int i = 0; i < PASSES_IN_FLIGHT; i++)
        downloads->arrived[i] = device->runtime.create_event(device);
    return true;
}

void downloads_destroy(Downloads *downloads) {
    Device *device = downloads->device;
    if (!downloads->blocks)
        return;
    REQUIRE(passes_in_flight(downloads) == 0);
    for (int i = 0; i < PASSES_IN_FLIGHT; i++)
        device->runtime.destroy_event(device, downloads->arrived[i]);
    device->runtime.release_pinned(device, downloads->blocks);
    *downloads = (Downloads){0};
}

/* On the compute stream, since the next pass writes over the results. */
void downloads_start(Downloads *downloads, const Tensor *results, int64_t count) {
    REQUIRE(passes_in_flight(downloads) < PASSES_IN_FLIGHT);
    Device *device = downloads->device;
    const int64_t turn = downloads->started++ % PASSES_IN_FLIGHT;
    char *block = downloads->blocks + turn * downloads->block_bytes;
    for (int64_t i = 0, used = 0; i < count; used += tensor_bytes(results[i++])) {
        REQUIRE(used + tensor_bytes(results[i]) <= downloads->block_bytes);
        device->runtime.download(device, STREAM_COMPUTE, block + used, results[i].data,
                                 tensor_bytes(results[i]));
    }
    device->runtime.record(device, STREAM_COMPUTE, downloads->arrived[turn]);
}

const void *downloads_take(Downloads *downloads) {
    REQUIRE(passes_in_flight(downloads) > 0);
    const int64_t turn = downloads->taken++ % PASSES_IN_FLIGHT;
    downloads->device->runtime.host_wait(downloads->device, downloads->arrived[turn]);
    return downloads->blocks + turn * downloads->block_bytes;
}
