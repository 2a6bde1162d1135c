#include "dist/shards.h"

/* Long enough to hide the latency, short enough that little is left when backward ends. A model under the
 * shortest goes in one piece afterwards: sharing a core with backward would cost more than its sum takes. */
int64_t best_chunk_length(int64_t length) {
    enum { LONGEST = 6 << 20, SHORTEST = 1 << 20, WANTED_CHUNKS = 8 };
    return round_up(min64(max64(length / WANTED_CHUNKS, SHORTEST), LONGEST), 1024);
}

Shards shards_of(int64_t length, int64_t rank, int64_t ranks) {
    enum { ALIGNMENT = 128 }; /* of a slice, as of a parameter */
    if (ranks == 1)
        return (Shards){length, length, 0, 1};
    const int64_t unit = ranks * ALIGNMENT;
    return (Shards){round_up(length, unit), round_up(best_chunk_length(length), unit), rank, ranks};
}

Range chunk_range(Shards shards, int64_t chunk) {
    return (Range){chunk * shards.chunk_length, min64((chunk + 1) * shards.chunk_length, shards.length)};
}

Slice own_slice(Shards shards, int64_t chunk, int64_t end) {
    const Range range = chunk_range(shards, chunk);
    const int64_t count = (range.end - range.begin) / shards.ranks, first = range.begin + shards.rank * count;
    return slice_before((Slice){first, count, range.begin / shards.ranks}, end);
}
