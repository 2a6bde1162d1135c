#include "base/edits.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Words or characters, each as a hash. */
typedef struct {
    uint64_t *items;
    int64_t count;
} Units;

static Units split(const char *text, EditUnit unit) {
    Units units = {NEW(uint64_t, (int64_t)strlen(text))};
    while (*text) {
        const size_t size = unit == BY_WORD ? strcspn(text, " ") : (size_t)character_size(text);
        units.items[units.count++] = XXH3_64bits(text, size);
        text += size + (unit == BY_WORD && text[size]);
    }
    return units;
}

/* costs[j] is the distance from the units of `a` so far to the first j of `b`. */
static int64_t distance(Units a, Units b) {
    int64_t *costs = NEW(int64_t, b.count + 1);
    for (int64_t j = 1; j <= b.count; j++)
        costs[j] = j;
    for (int64_t i = 0; i < a.count; i++) {
        int64_t left = i + 1;
        for (int64_t j = 0; j < b.count; j++) {
            const int64_t cost = min64(costs[j] + (a.items[i] != b.items[j]), min64(costs[j + 1], left) + 1);
            costs[j] = left;
            left = cost;
        }
        costs[b.count] = left;
    }
    const int64_t edits = costs[b.count];
    free(costs);
    return edits;
}

Edits fewest_edits(const char *from, const char *to, EditUnit unit) {
    const Units a = split(from, unit), b = split(to, unit);
    const Edits edits = {distance(a, b), a.count};
    free(a.items);
    free(b.items);
    return edits;
}
