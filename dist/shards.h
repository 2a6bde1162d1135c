/* Which part of a flat buffer each rank owns, with a sharded optimizer.
 *
 * The buffer is cut into chunks, each of which is one collective call, and every chunk into equal slices, one
 * for each rank in turn. A rank keeps Adam's moments only for its slices, end to end. */
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

typedef struct {
    int64_t length;       /* of the buffer, padded so that the last chunk divides too */
    int64_t chunk_length; /* of all but the last */
    int64_t rank, ranks;
} Shards;

/* For a buffer that needs this length. With one rank, the one slice is all of it. */
Shards shards_of(int64_t length, int64_t rank, int64_t ranks);

static inline Shards unsharded(int64_t length) {
    return shards_of(length, 0, 1);
}

static inline bool is_sharded(Shards shards) {
    return shards.ranks > 1;
}

/* How many chunks it takes to cover the buffer up to `end`. */
static inline int64_t chunks_before(Shards shards, int64_t end) {
    return ceil_div(end, shards.chunk_length);
}

typedef struct {
    int64_t first, count; /* in the buffer */
    int64_t own_first;    /* among this rank's slices, end to end */
} Slice;

/* Its count may be 0. */
static inline Slice slice_before(Slice slice, int64_t end) {
    return (Slice){slice.first, max64(min64(slice.count, end - slice.first), 0), slice.own_first};
}

Range chunk_range(Shards shards, int64_t chunk);

/* This rank's slice of a chunk, as far as it lies before `end`. */
Slice own_slice(Shards shards, int64_t chunk, int64_t end);

/* In floats, for a buffer of this length that is summed over the ranks. */
int64_t best_chunk_length(int64_t length);
