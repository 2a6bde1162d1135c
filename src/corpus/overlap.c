#include "src/corpus/overlap.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/keyed.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { KEYS = 2 };

/* A recording, as a part of its file. */
typedef struct {
    uint64_t keys[KEYS]; /* by its path, and by its name and signature; 0 if that is not known */
    Range samples;
    uint8_t channel; /* as in a ListedFile */
} Part;

static Part part_of(const Recordings *recordings, int64_t index) {
    const ListedFile entry = listing_entry(&recordings->listing, index);
    const Phrase path = recording_path(recordings, index);
    const char *name = path_name(entry.name);
    const uint32_t signature = recordings->watch->signatures[index];
    return (Part){{XXH3_64bits(path.chars, strlen(path.chars)),
                   signature ? XXH3_64bits_withSeed(name, strlen(name), signature) : 0},
                  {entry.start, entry.start + recordings->lengths[index]},
                  entry.channel};
}

static bool share_audio(const Part *a, const Part *b) {
    return a->samples.begin < b->samples.end && b->samples.begin < a->samples.end &&
           (!a->channel || !b->channel || a->channel == b->channel);
}

/* The recordings of one validation source, to be looked up by either key. */
typedef struct {
    Part *parts;
    bool *is_trained_on;
    Keyed *keyed;
    int64_t key_count;
} Lookup;

static Lookup lookup_of(const Recordings *valid) {
    Lookup lookup = {NEW(Part, valid->count), NEW(bool, valid->count), NEW(Keyed, KEYS * valid->count)};
    for (int64_t i = 0; i < valid->count; i++) {
        lookup.parts[i] = part_of(valid, i);
        for (int key = 0; key < KEYS && is_in_use(valid, i); key++)
            if (lookup.parts[i].keys[key])
                lookup.keyed[lookup.key_count++] = (Keyed){lookup.parts[i].keys[key], i};
    }
    sort_keyed(lookup.keyed, lookup.key_count);
    return lookup;
}

static void mark_overlaps(Lookup *lookup, const Part *trained) {
    const Keyed *end = lookup->keyed + lookup->key_count;
    for (int key = 0; key < KEYS; key++)
        for (const Keyed *found = first_from_key(lookup->keyed, lookup->key_count, trained->keys[key]);
             found < end && found->key == trained->keys[key]; found++)
            lookup->is_trained_on[found->index] |= share_audio(&lookup->parts[found->index], trained);
}

static void add_overlap(const Corpus *train, const Recordings *valid, Overlap *overlap) {
    Lookup lookup = lookup_of(valid);
    for (const Recordings *source = train->recordings; source < train->recordings + train->count; source++)
        for (int64_t i = 0; i < source->count; i++)
            if (is_in_use(source, i)) {
                const Part trained = part_of(source, i);
                mark_overlaps(&lookup, &trained);
            }
    for (int64_t i = 0; i < valid->count; i++)
        if (lookup.is_trained_on[i] && overlap->count++ == 0)
            overlap->first = recording_place(valid, i);
    free(lookup.parts);
    free(lookup.is_trained_on);
    free(lookup.keyed);
}

Overlap find_overlap(const Corpus *train, const Corpus *valid) {
    Overlap overlap = {0};
    for (int64_t i = 0; i < valid->count; i++)
        add_overlap(train, &valid->recordings[i], &overlap);
    return overlap;
}
