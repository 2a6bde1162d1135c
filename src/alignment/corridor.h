/* The cells that a search has to fill. Rows are heard symbols, and columns are written ones. Both leave out
 * what is far from every anchor, so a row is never very wide. */
#pragma once

#include "base/numbers.h"
#include "src/alignment/chain.h"

/* Of symbols, in order. */
typedef struct {
    int32_t *items;
    int64_t count, capacity;
} Indices;

typedef struct {
    Indices rows, columns;
    Range *spans; /* the columns of each row. Neither end ever goes back, and neighbours overlap */
} Corridor;

Corridor corridor_along(const Anchors *anchors);
void corridor_free(Corridor *corridor);
