/* Sums the gradients over the ranks while backward is still producing them: by all-reduce, or for a sharded
 * optimizer by reduce-scatter, which gives a rank the sums of its own slices alone.
 *
 * The flat buffer is cut into fixed chunks, and each goes as soon as backward has passed its end. All that
 * can learn go in every update, whatever layerdrop skipped, so the ranks' calls always match and the rounding
 * is always the same. */
#pragma once

#include "dist/collective.h"
#include "dist/shards.h"

typedef struct {
    Event *start, *end;
} EventPair;

typedef struct {
    Device *device;
    Collective *collective; /* none with one rank, where the reducer does nothing */
    Shards shards;
    Tensor gradients, totals;
    Tensor rounded; /* what is sent in place of the gradients, if that is bf16 */
    int64_t chunk_length, sent;

    /* When each exchange of the latest update ran. */
    EventPair *times;
    int64_t exchanges, most_exchanges;
} Reducer;

/* Collective. Sharded, the gradients must have the shards' length. */
bool reducer_create(Reducer *reducer, Device *device, Shards shards, Tensor gradients, Tensor totals,
                    DataType sent_type, int64_t later_exchanges, Error *error);
void reducer_destroy(Reducer *reducer);

/* The gradients before `end` are final. */
void reducer_offer(Reducer *reducer, int64_t end);

/* Sends the totals and what is left of the gradients before `end`, which is the same on every rank. Holds the
 * compute stream until every sum is back. */
void reducer_finish(Reducer *reducer, int64_t end);

/* For what the optimizer exchanges after that: at most `later_exchanges` in an update. */
void reducer_start(Reducer *reducer, ExchangeKind kind, Tensor tensor);
void reducer_wait(Reducer *reducer);

/* Collective, while the gradients are zero. Bytes a second of one chunk's all-reduce; 0 with one rank. */
double reducer_bandwidth(Reducer *reducer);
