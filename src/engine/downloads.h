/* Carries the results of passes back from the device, into two blocks of pinned memory in turn. So the host
 * reads one pass while the next is computed. */
#pragma once

#include "kernels/device.h"

enum { PASSES_IN_FLIGHT = 2 };

typedef struct {
    Device *device;
    char *blocks;
    int64_t block_bytes;
    Event *arrived[PASSES_IN_FLIGHT];
    int64_t started, taken; /* passes */
} Downloads;

bool downloads_create(Downloads *downloads, Device *device, int64_t block_bytes, Error *error);
void downloads_destroy(Downloads *downloads);

static inline int64_t passes_in_flight(const Downloads *downloads) {
    return downloads->started - downloads->taken;
}

/* After a pass's ops. It may have no results. */
void downloads_start(Downloads *downloads, const Tensor *results, int64_t count);

/* Waits for the oldest pass. Its results lie end to end, until the next start. */
const void *downloads_take(Downloads *downloads);
