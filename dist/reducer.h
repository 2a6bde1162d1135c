/* Sums the gradients over the ranks while backward is still producing them.
 *
 * The flat buffer is cut into fixed chunks, and each goes as soon as backward has passed its end. All go in
 * every update, whatever layerdrop skipped, so the ranks' calls always match and the rounding is always the
 * same. */
#pragma once

#include "dist/collective.h"

typedef struct {
    Device *device;
    Collective *collective; /* none with one rank, where the reducer does nothing */
    Tensor gradients;
    Tensor rounded;    /* what is sent in their place, if that is bf16 */
    Reduction *chunks; /* the last is the totals */
    int64_t chunk_count, sent;
    int64_t chunk_length;
} Reducer;

/* Collective. */
bool reducer_create(Reducer *reducer, Device *device, Tensor gradients, Tensor totals, DataType sent_type,
                    Error *error);
void reducer_destroy(Reducer *reducer);

/* The gradients before `end` are final. */
void reducer_offer(Reducer *reducer, int64_t end);

/* Sends what is left, and holds the compute stream until every sum is back. */
void reducer_finish(Reducer *reducer);

/* Collective, while the gradients are zero. Bytes a second of one chunk's all-reduce; 0 with one rank. */
double reducer_bandwidth(Reducer *reducer);
