#include "base/edits.h"

#include "base/alloc.h"
#include "base/key_index.h"
#include "base/numbers.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* When an alignment is cut in two. The cut settles ties, so these are the limits of jiwer's library,
 * RapidFuzz. */
enum { CUT_CELLS = 4 << 20, CUT_FROM_UNITS = 65, CUT_TO_UNITS = 10 };

enum { FIRST_BAND = 32, BAND_GROWTH = 4, OUTSIDE_BAND = INT32_MAX, STRIP_ROWS = 64 };

/* Words or characters, each as the number of its kind. */
typedef struct {
    int32_t *items;
    int64_t count;
    int64_t kinds; /* above every item */
} Units;

static Units split(const char *text, EditUnit unit, KeyIndex *kinds) {
    Units units = {NEW(int32_t, (int64_t)strlen(text))};
    while (*text) {
        const int64_t size = unit == BY_WORD ? (int64_t)strcspn(text, " ") : character_size(text);
        int32_t *kind = key_index_entry(kinds, extend_key_by_text(0, text, size));
        if (*kind == NOT_INDEXED)
            *kind = (int32_t)kinds->count - 1;
        units.items[units.count++] = *kind;
        text += size + (unit == BY_WORD && text[size]);
    }
    return units;
}

static void split_both(const char *from, const char *to, EditUnit unit, Units *a, Units *b) {
    KeyIndex kinds = {0};
    *a = split(from, unit, &kinds);
    *b = split(to, unit, &kinds);
    a->kinds = b->kinds = kinds.count;
    key_index_free(&kinds);
}

static Units part(Units units, int64_t begin, int64_t end) {
    return (Units){units.items + begin, end - begin, units.kinds};
}

static Units reversed_copy(Units units) {
    const Units copy = {NEW(int32_t, units.count), units.count, units.kinds};
    for (int64_t i = 0; i < units.count; i++)
        copy.items[i] = units.items[units.count - 1 - i];
    return copy;
}

/* D(i, j) is the distance from the first i units of `a` to the first j of `b`. Only paths with |i − j| ≤ band
 * are sure to be found. A path of so many edits, from end to end, needs this band. */
static int64_t band_for(Units a, Units b, int64_t edits) {
    return (edits + llabs(a.count - b.count)) / 2;
}

/* ---- Distances, 64 cells at a time (Myers, 1999) ---- */

/* steps[i] = D(i + 1, j) − D(i, j) moves from one j to the one after the strip's last row. Bit r of
 * matches[kind] is set if row r has that kind, and of `up` or `down` if D rises or falls in that row. */
static void cross_strip(const uint64_t *matches, int64_t rows, const int32_t *columns, int8_t *steps,
                        int64_t count) {
    uint64_t up = UINT64_MAX, down = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t rose = steps[i] > 0, fell = steps[i] < 0, equal = matches[columns[i]] | fell;
        const uint64_t as_diagonal = (((equal & up) + up) ^ up) | equal | down;
        const uint64_t rises = down | ~(as_diagonal | up), falls = up & as_diagonal;
        steps[i] = (int8_t)((int)(rises >> (rows - 1) & 1) - (int)(falls >> (rows - 1) & 1));
        down = (rises << 1 | rose) & as_diagonal;
        up = falls << 1 | fell | ~(rises << 1 | rose | as_diagonal);
    }
}

/* D(0 … a.count, b.count), which the caller frees. A value is too high if its path leaves the band. */
static int64_t *distances(Units a, Units b, int64_t band) {
    uint64_t *matches = NEW(uint64_t, a.kinds);
    int8_t *steps = memset(NEW(int8_t, a.count), 1, (size_t)a.count);
    int64_t first = 0, cost = 0; /* the band's first i, and D there */
    for (int64_t j = 0; j < b.count; j += STRIP_ROWS) {
        const Units strip = part(b, j, min64(j + STRIP_ROWS, b.count));
        while (first < min64(j - band, a.count))
            cost += steps[first++];
        for (int64_t row = 0; row < strip.count; row++)
            matches[strip.items[row]] |= UINT64_C(1) << row;
        cross_strip(matches, strip.count, a.items + first, steps + first,
                    min64(j + strip.count + band, a.count) - first);
        for (int64_t row = 0; row < strip.count; row++)
            matches[strip.items[row]] = 0;
        cost += strip.count;
    }
    int64_t *costs = NEW(int64_t, a.count + 1);
    for (int64_t i = 0; i <= a.count; i++)
        costs[i] = i < first ? OUTSIDE_BAND : i == first ? cost : costs[i - 1] + steps[i - 1];
    free(steps);
    free(matches);
    return costs;
}

/* What a narrow band finds is often right, and tells which band would prove it. */
static int64_t distance(Units a, Units b) {
    for (int64_t band = llabs(a.count - b.count) + FIRST_BAND;;) {
        int64_t *costs = distances(a, b, band);
        const int64_t edits = costs[a.count];
        free(costs);
        if (band_for(a, b, edits) <= band)
            return edits;
        band = min64(BAND_GROWTH * band, band_for(a, b, edits));
    }
}

Edits fewest_edits(const char *from, const char *to, EditUnit unit) {
    Units a, b;
    split_both(from, to, unit, &a, &b);
    const Edits edits = {distance(a, b), a.count};
    free(a.items);
    free(b.items);
    return edits;
}

/* ---- Alignments ---- */

/* Of the band's cells with i, j ≥ 1. */
static int64_t cell_number(Units a, int64_t band, int64_t i, int64_t j) {
    return (j - 1) * min64(a.count, 2 * band + 1) + i - max64(j - band, 1);
}

/* How each cell is reached. The caller frees them. */
static uint8_t *last_steps_of(Units a, Units b, int64_t band) {
    uint8_t *last_steps = NEW(uint8_t, min64(a.count, 2 * band + 1) * b.count);
    int64_t *costs = NEW(int64_t, a.count + 1);
    for (int64_t i = 0; i <= a.count; i++)
        costs[i] = i <= band ? i : OUTSIDE_BAND;
    for (int64_t j = 1; j <= b.count; j++) {
        const int64_t first = min64(max64(j - band, 1), a.count + 1), last = min64(j + band, a.count);
        int64_t diagonal = costs[first - 1];
        costs[first - 1] = j <= band ? j : OUTSIDE_BAND;
        for (int64_t i = first; i <= last; i++) {
            const bool differ = a.items[i - 1] != b.items[j - 1];
            const int64_t deleting = costs[i - 1] + 1, inserting = costs[i] + 1;
            const int64_t cost = min64(deleting, min64(inserting, diagonal + differ));
            last_steps[cell_number(a, band, i, j)] = cost == deleting        ? EDIT_DELETION
                                                     : inserting == diagonal ? EDIT_INSERTION
                                                     : differ                ? EDIT_SUBSTITUTION
                                                                             : EDIT_NONE;
            diagonal = costs[i];
            costs[i] = cost;
        }
    }
    free(costs);
    return last_steps;
}

/* An alignment is built from its end to its start. */
static void put_steps(Alignment *backwards, EditKind kind, int64_t count) {
    memset(backwards->steps + backwards->count, (int)kind, (size_t)count);
    backwards->count += count;
}

static void trace_back(Units a, Units b, int64_t band, Alignment *backwards) {
    uint8_t *last_steps = last_steps_of(a, b, band);
    int64_t i = a.count, j = b.count;
    while (i > 0 && j > 0) {
        const EditKind kind = last_steps[cell_number(a, band, i, j)];
        put_steps(backwards, kind, 1);
        i -= kind != EDIT_INSERTION;
        j -= kind != EDIT_DELETION;
    }
    put_steps(backwards, EDIT_DELETION, i);
    put_steps(backwards, EDIT_INSERTION, j);
    free(last_steps);
}

/* Where in `a` a best path crosses a place of `b` (Hirschberg, 1975), and its edits on either side. */
typedef struct {
    int64_t place, edits_before, edits_after;
} Crossing;

static Crossing find_crossing(Units a, Units b, int64_t place_in_b, int64_t band) {
    const Units a_back = reversed_copy(a), b_back = reversed_copy(part(b, place_in_b, b.count));
    int64_t *before = distances(a, part(b, 0, place_in_b), band), *after = distances(a_back, b_back, band);
    Crossing best = {0, before[0], after[a.count]};
    for (int64_t i = 1; i <= a.count; i++)
        if (before[i] + after[a.count - i] < best.edits_before + best.edits_after)
            best = (Crossing){i, before[i], after[a.count - i]};
    free(before);
    free(after);
    free(a_back.items);
    free(b_back.items);
    return best;
}

static void align(Units a, Units b, int64_t most_edits, Alignment *backwards) {
    int64_t start = 0, end = 0; /* what they share there */
    while (start < min64(a.count, b.count) && a.items[start] == b.items[start])
        start++;
    while (start + end < min64(a.count, b.count) && a.items[a.count - 1 - end] == b.items[b.count - 1 - end])
        end++;
    a = part(a, start, a.count - end);
    b = part(b, start, b.count - end);
    const int64_t band = min64(most_edits, max64(a.count, b.count));
    const int64_t narrow_band = band_for(
        a, b, (most_edits == INT64_MAX ? distance(a, b) : most_edits) + 1); /* ties look at one more */

    put_steps(backwards, EDIT_NONE, end);
    if (min64(a.count, 2 * band + 1) * b.count < CUT_CELLS || a.count < CUT_FROM_UNITS ||
        b.count < CUT_TO_UNITS) {
        trace_back(a, b, narrow_band, backwards);
    } else {
        const int64_t middle = b.count / 2;
        const Crossing cut = find_crossing(a, b, middle, narrow_band);
        align(part(a, cut.place, a.count), part(b, middle, b.count), cut.edits_after, backwards);
        align(part(a, 0, cut.place), part(b, 0, middle), cut.edits_before, backwards);
    }
    put_steps(backwards, EDIT_NONE, start);
}

Alignment align_texts(const char *from, const char *to, EditUnit unit) {
    Units a, b;
    split_both(from, to, unit, &a, &b);
    Alignment backwards = {NEW(uint8_t, a.count + b.count)};
    align(a, b, INT64_MAX, &backwards);
    const Alignment alignment = {NEW(uint8_t, backwards.count), backwards.count};
    for (int64_t i = 0; i < alignment.count; i++)
        alignment.steps[i] = backwards.steps[alignment.count - 1 - i];
    free(backwards.steps);
    free(a.items);
    free(b.items);
    return alignment;
}
