#include "src/alignment/corridor.h"

#include "base/alloc.h"

#include <stdlib.h>

/* In symbols. */
enum {
    REACH = 1024, /* from an anchor: over a minute of speech */
    SLACK = 80,   /* by which an anchor may be wrong, such as in the other of two like lines */
};

/* Goes on from one anchor's symbol to the next one's, and returns the place that this gets. */
static int32_t extend_to(Indices *indices, int32_t last) {
    const int32_t first = indices->count > 0 ? indices->items[indices->count - 1] + 1 : 0;
    for (int32_t symbol = first; symbol <= last; symbol++)
        if (symbol - first < REACH || last - symbol < REACH)
            APPEND(indices, symbol);
    return (int32_t)indices->count - 1;
}

Corridor corridor_along(const Anchors *anchors) {
    Corridor corridor = {0};
    Anchor *cells = NEW(Anchor, anchors->count);
    for (int64_t i = 0; i < anchors->count; i++)
        cells[i] = (Anchor){extend_to(&corridor.rows, anchors->items[i].heard),
                            extend_to(&corridor.columns, anchors->items[i].written)};
    corridor.spans = NEW(Range, corridor.rows.count);
    const Anchor *before = cells, *after = cells, *last = cells + anchors->count - 1;
    for (int64_t row = 0; row < corridor.rows.count; row++) {
        while (before < last && before[1].heard < row - SLACK)
            before++;
        while (after < last && after->heard < row + SLACK)
            after++;
        /* Where anchors are sparse, they are more likely to be wrong. */
        const int64_t slack = max64((after->heard - before->heard) / 4, SLACK),
                      end = min64(after->written + slack, corridor.columns.count);
        corridor.spans[row] = (Range){max64(before->written - slack, 0),
                                      row > 0 ? max64(end, corridor.spans[row - 1].end) : end};
    }
    for (int64_t row = corridor.rows.count - 1; row > 0; row--)
        corridor.spans[row - 1].begin = min64(corridor.spans[row - 1].begin, corridor.spans[row].begin);
    free(cells);
    return corridor;
}

void corridor_free(Corridor *corridor) {
    free(corridor->rows.items);
    free(corridor->columns.items);
    free(corridor->spans);
    *corridor = (Corridor){0};
}
