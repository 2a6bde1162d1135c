/* The samples of a WebDataset shard. A sample is a run of neighbouring members with one key, which is a name
 * up to the first dot after its folders. A key may come again, as where shards were joined. */
#pragma once

#include "base/key_index.h"
#include "data/sources/listing.h"

/* Start from {0}. */
typedef struct {
    Member *items;
    int64_t count, capacity;
    int64_t *starts, start_capacity; /* the number of the first member of each member's sample */
    KeyIndex by_name;                /* the member with that name, unless there are several */
    KeyIndex in_sample;              /* by name and sample */
    uint64_t last_key;
    bool has_repeats;
} Samples;

/* In the archive's order. */
void add_to_samples(Samples *samples, const char *name, Member member);

/* The member of this name in a recording's own sample. A tar of a plain folder has its files in any order, so
 * where both names are unique it may lie anywhere. NULL if there is none. */
const Member *member_beside(const Samples *samples, ListedFile recording, const char *name);

/* Gives each recording a name of its own: the second 000.wav becomes 000~2.wav. */
void rename_repeats(const Samples *samples, Listing *listing);

void samples_free(Samples *samples);
