/* Sorts a listing by name, start and channel. Comparing names through their pointers would miss the cache at
 * every step, so it sorts on eight bytes at a time, held beside each index, and goes deeper only where those
 * are equal. */
#include "data/sources/listing.h"

#include "base/alloc.h"
#include "base/keyed.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

static uint64_t eight_bytes(const char *text) {
    uint64_t key = 0;
    for (int i = 0; i < 8; i++) {
        key = key << 8 | (unsigned char)*text;
        text += *text != '\0';
    }
    return key;
}

enum { WHOLE_NAME = -1 };

static uint64_t place_in_file(const Listing *listing, int64_t index) {
    const ListedFile entry = listing_entry(listing, index);
    return (uint64_t)entry.start << 8 | entry.channel;
}

/* The names agree in their first `depth` bytes. */
static void sort_run(const Listing *listing, Keyed *run, int64_t count, int64_t depth) {
    bool sorted = true;
    for (int64_t i = 0; i < count; i++) {
        run[i].key = depth == WHOLE_NAME ? place_in_file(listing, run[i].index)
                                         : eight_bytes(listing->names[run[i].index] + depth);
        sorted = sorted && (i == 0 || run[i - 1].key <= run[i].key);
    }
    if (!sorted)
        sort_keyed(run, count);
    for (int64_t first = 0, end; depth != WHOLE_NAME && first < count; first = end) {
        const bool names_go_on = (run[first].key & 0xff) != 0;
        for (end = first + 1; end < count && run[end].key == run[first].key;)
            end++;
        if (end - first > 1 && (names_go_on || listing->starts || listing->channels))
            sort_run(listing, run + first, end - first, names_go_on ? depth + 8 : WHOLE_NAME);
    }
}

static void *reordered(void *column, const Keyed *order, int64_t count, size_t size) {
    char *result = column ? allocate(count, size) : NULL;
    for (int64_t i = 0; result && i < count; i++)
        memcpy(result + (size_t)i * size, (char *)column + (size_t)order[i].index * size, size);
    free(column);
    return result;
}

void reorder_listing(Listing *listing, const Keyed *order) {
    const int64_t count = listing->capacity = listing->count;
    listing->names = reordered(listing->names, order, count, sizeof *listing->names);
    listing->starts = reordered(listing->starts, order, count, sizeof *listing->starts);
    listing->lengths = reordered(listing->lengths, order, count, sizeof *listing->lengths);
    listing->members = reordered(listing->members, order, count, sizeof *listing->members);
    listing->channels = reordered(listing->channels, order, count, sizeof *listing->channels);
    listing->places = reordered(listing->places, order, count, sizeof *listing->places);
    listing->supervisions = reordered(listing->supervisions, order, count, sizeof *listing->supervisions);
    listing->labels.items = reordered(listing->labels.items, order, count, sizeof *listing->labels.items);
    listing->labels.capacity = listing->labels.count;
}

void drop_entries(Listing *listing, const bool *is_dropped) {
    Keyed *order = NEW(Keyed, listing->count);
    int64_t kept = 0;
    for (int64_t i = 0; i < listing->count; i++)
        if (!is_dropped[i])
            order[kept++].index = i;
        else if (listing->labels.count > 0)
            free(listing->labels.items[i]);
    listing->labels.count = min64(listing->labels.count, kept);
    listing->count = kept;
    reorder_listing(listing, order);
    free(order);
}

void sort_listing(Listing *listing) {
    const int64_t count = listing->count;
    Keyed *order = NEW(Keyed, count);
    for (int64_t i = 0; i < count; i++)
        order[i].index = i;
    sort_run(listing, order, count, 0);
    reorder_listing(listing, order);
    free(order);

    const char *first = listing->names[0], *last = listing->names[count - 1];
    for (int64_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '/')
            listing->shared = i + 1;
}
