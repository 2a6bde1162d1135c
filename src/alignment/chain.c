#include "src/alignment/chain.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

/* In symbols. */
enum { ANCHOR_COVERS = 16, BAND_WIDTH = 16 };
#define LEAP_LOSS 3.0f /* times the logarithm of its length */

static int64_t band_of(const Chains *chains, Anchor anchor) {
    return 1 + ((int64_t)anchor.written + chains->last.heard - anchor.heard) / BAND_WIDTH;
}

Chains chains_start(Anchor last) {
    Chains chains = {.last = last, .best_before = NEW(int32_t, last.written + 1)};
    chains.newest = NEW(int32_t, band_of(&chains, (Anchor){0, last.written}) + 2);
    APPEND(&chains, (Link){0});
    return chains;
}

/* Makes the link follow that one, if it can and gains by it. */
static void try_after(const Chains *chains, int32_t previous, Link *link) {
    const Link *before = &chains->items[previous];
    const int64_t heard = link->anchor.heard - before->anchor.heard,
                  written = link->anchor.written - before->anchor.written;
    const float worth = before->worth + (float)min64(min64(heard, written), ANCHOR_COVERS) -
                        LEAP_LOSS * log1pf((float)llabs(heard - written));
    if (written >= 0 && worth > link->worth)
        *link = (Link){link->anchor, previous, worth};
}

void add_candidate(Chains *chains, Anchor anchor) {
    Link link = {anchor, .worth = -INFINITY};
    const int64_t band = band_of(chains, anchor);
    try_after(chains, 0, &link);
    for (int64_t near = band - 1; near <= band + 1; near++)
        try_after(chains, chains->newest[near], &link);
    for (int64_t node = anchor.written; node > 0; node -= node & -node)
        try_after(chains, chains->best_before[node], &link);

    const int32_t own = chains->newest[band] = (int32_t)chains->count;
    APPEND(chains, link);
    for (int64_t node = anchor.written + 1; node <= chains->last.written; node += node & -node)
        if (link.worth > chains->items[chains->best_before[node]].worth)
            chains->best_before[node] = own;
}

Anchors chains_finish(Chains *chains) {
    Link last = {chains->last, .worth = -INFINITY};
    for (int32_t i = 0; i < chains->count; i++)
        try_after(chains, i, &last);
    int64_t count = 2;
    for (int32_t i = last.previous; i > 0; i = chains->items[i].previous)
        count++;
    const Anchors anchors = {NEW(Anchor, count), count, count};
    for (const Link *link = &last; count > 0; link = &chains->items[link->previous])
        anchors.items[--count] = link->anchor;
    free(chains->items);
    free(chains->best_before);
    free(chains->newest);
    *chains = (Chains){0};
    return anchors;
}
