/* The best chain among candidate anchors. It is in the order of both sequences, and like minimap2's (Li,
 * 2018) it gains by what it covers and loses by each leap to another diagonal. So chance matches make no
 * chain, and a repeated text does not lead it astray. */
#pragma once

#include <stdint.h>

/* Two symbols that match. */
typedef struct {
    int32_t heard, written;
} Anchor;

typedef struct {
    Anchor *items;
    int64_t count, capacity;
} Anchors;

typedef struct {
    Anchor anchor;
    int32_t previous; /* a link */
    float worth;      /* of the best chain that ends here */
} Link;

typedef struct {
    Link *items; /* the first is the start of both sequences */
    int64_t count, capacity;
    Anchor last;
    int32_t *best_before; /* a link for each written symbol, as a Fenwick tree */
    int32_t *newest;      /* a link for each band of diagonals */
} Chains;

/* `last` has the last symbol of each sequence. */
Chains chains_start(Anchor last);

/* In the order in which they were heard. */
void add_candidate(Chains *chains, Anchor anchor);

/* From the first symbols to the last. Frees the chains, and the caller frees `items`. */
Anchors chains_finish(Chains *chains);
