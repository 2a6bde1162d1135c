#include "data/sources/tar_samples.h"

#include "base/alloc.h"
#include "base/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum { SEVERAL = -2 };

static uint64_t hash_of(const char *name) {
    return XXH3_64bits(name, strlen(name));
}

void add_to_samples(Samples *samples, const char *name, Member member) {
    const uint64_t hash = hash_of(name),
                   key = XXH3_64bits(name, (size_t)(strchrnul(path_name(name), '.') - name));
    const int64_t number = samples->count;
    int32_t *named = key_index_entry(&samples->by_name, hash);
    const bool is_repeat = *named != NOT_INDEXED;
    *named = is_repeat ? SEVERAL : (int32_t)number;
    samples->has_repeats |= is_repeat;
    int64_t start = number > 0 && key == samples->last_key ? samples->starts[number - 1] : number;
    if (is_repeat && key_index_find(&samples->in_sample, extend_key(hash, (uint64_t)start)) != NOT_INDEXED)
        start = number;
    *key_index_entry(&samples->in_sample, extend_key(hash, (uint64_t)start)) = (int32_t)number;
    RESERVE(samples->starts, samples->start_capacity, number + 1);
    samples->starts[number] = start;
    samples->last_key = key;
    APPEND(samples, member);
}

static int compare_offsets(const void *a, const void *b) {
    const Member *left = a, *right = b;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

const Member *member_beside(const Samples *samples, ListedFile recording, const char *name) {
    int32_t found = key_index_find(&samples->by_name, hash_of(name));
    if (found == SEVERAL || key_index_find(&samples->by_name, hash_of(recording.name)) == SEVERAL) {
        const Member *own =
            bsearch(&recording.member, samples->items, (size_t)samples->count, sizeof *own, compare_offsets);
        REQUIRE(own);
        found = key_index_find(&samples->in_sample,
                               extend_key(hash_of(name), (uint64_t)samples->starts[own - samples->items]));
    }
    return found >= 0 ? &samples->items[found] : NULL;
}

void rename_repeats(const Samples *samples, Listing *listing) {
    KeyIndex counts = {0};
    for (int64_t i = 0; samples->has_repeats && i < listing->count; i++) {
        const char *name = listing->names[i], *extension = strrchr(name, '.');
        int32_t *count = key_index_entry(&counts, hash_of(name));
        if (*count == NOT_INDEXED) {
            *count = 1;
            continue;
        }
        Phrase own;
        do
            own = phrase("%.*s~%" PRId32 "%s", (int)(extension - name), name, ++*count, extension);
        while (key_index_find(&samples->by_name, hash_of(own.chars)) != NOT_INDEXED);
        listing->names[i] = keep_name(listing, own.chars);
    }
    key_index_free(&counts);
}

void samples_free(Samples *samples) {
    free(samples->items);
    free(samples->starts);
    key_index_free(&samples->by_name);
    key_index_free(&samples->in_sample);
    *samples = (Samples){0};
}
