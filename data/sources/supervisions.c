#include "data/sources/supervisions.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <xxhash.h>

enum { FIT_BITS = 2, ROUNDING = SAMPLE_RATE / 1000 };

/* Ids need not be unique, so the label is part of the key. */
uint64_t supervision_key(const char *id, const char *label, CutFit fit) {
    const uint64_t of_label = label ? XXH3_64bits(label, strlen(label)) : 0;
    return (XXH3_64bits_withSeed(id, strlen(id), of_label) | 1) << FIT_BITS | fit;
}

typedef struct {
    ListedFile entry;
    int64_t index;
} Copy;

static CutFit fit_of(ListedFile entry) {
    return (CutFit)(entry.supervision & ((1 << FIT_BITS) - 1));
}

static int compare_tracks(ListedFile a, ListedFile b) {
    const int order = strcmp(a.name, b.name);
    return order ? order : a.channel - b.channel;
}

/* The cuts of whole audio come first, track by track. */
static int compare_copies(const void *a, const void *b) {
    const Copy *left = a, *right = b;
    const int by_fit = (fit_of(left->entry) == LEAVES_RECORDING) - (fit_of(right->entry) == LEAVES_RECORDING),
              order = by_fit ? by_fit : compare_tracks(left->entry, right->entry);
    if (order)
        return order;
    if (left->entry.start != right->entry.start)
        return left->entry.start < right->entry.start ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

/* Copies that touch on one track are one span, also where each was trimmed to its window. One in another file
 * is the same speech if it only shares that cut; if it fills it, it is another microphone's. */
static void join_copies(Listing *listing, Copy *copies, int64_t count, bool *is_dropped) {
    qsort(copies, (size_t)count, sizeof *copies, compare_copies);
    const Copy *own = NULL, *kept = NULL;
    for (const Copy *copy = copies; !own && copy < copies + count; copy++)
        own = fit_of(copy->entry) == FILLS_CUT ? copy : NULL;
    for (const Copy *copy = copies; copy < copies + count; copy++) {
        const ListedFile entry = copy->entry;
        const int64_t end = kept ? kept->entry.start + listing->lengths[kept->index] : 0;
        const bool is_part = kept && fit_of(entry) == LEAVES_RECORDING;
        const bool is_guest = own && fit_of(entry) == SHARES_CUT && !in_same_file(own->entry, entry) &&
                              llabs(entry.length - own->entry.length) <= ROUNDING;
        const bool touches = kept && compare_tracks(kept->entry, entry) == 0 && entry.start <= end + ROUNDING;
        if (touches && !is_part && entry.start + entry.length > end + ROUNDING)
            listing->lengths[kept->index] = entry.start + entry.length - kept->entry.start;
        is_dropped[copy->index] = is_part || is_guest || touches;
        kept = is_dropped[copy->index] ? kept : copy;
    }
}

static void empty_parts(Listing *listing) {
    int64_t count = 0, first = 0;
    for (int64_t i = 0; i < listing->count; i++)
        if (fit_of(listing_entry(listing, i)) == LEAVES_RECORDING) {
            first = count++ == 0 ? i : first;
            listing->lengths[i] = 1;
        }
    if (count > 0)
        log_warning("%s: the supervision reaches outside its recording, and no other cut has all its audio, "
                    "so it is skipped as empty (%s in all). Give the cuts from before save_audios()",
                    written_at(listing, listing_entry(listing, first)).chars, with_commas(count).chars);
}

void join_supervisions(Listing *listing) {
    if (!listing->supervisions)
        return;
    const int64_t count = listing->count;
    Keyed *order = NEW(Keyed, count);
    for (int64_t i = 0; i < count; i++)
        order[i] = (Keyed){listing->supervisions[i] >> FIT_BITS, i};
    sort_keyed(order, count);
    bool *is_dropped = NEW(bool, count);
    struct {
        Copy *items;
        int64_t count, capacity;
    } copies = {0};
    for (int64_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && order[end].key == order[first].key;)
            end++;
        if (order[first].key == 0 || end - first == 1)
            continue;
        copies.count = 0;
        for (int64_t i = first; i < end; i++)
            APPEND(&copies, (Copy){listing_entry(listing, order[i].index), order[i].index});
        join_copies(listing, copies.items, copies.count, is_dropped);
    }
    free(copies.items);
    free(order);
    drop_entries(listing, is_dropped);
    free(is_dropped);
    empty_parts(listing);
    free(listing->supervisions);
    listing->supervisions = NULL;
}
