#include "src/alignment/path.h"

#include "base/activity.h"
#include "src/alignment/corridor.h"

#include <math.h>
#include <stdlib.h>

/* The log odds of each end of a detour, which is untexted speech or unspoken text. They depend on the break
 * at which it lies, and for speech on what is heard there too. */
static const float AT_BREAK[WRITTEN_KINDS] = {
    [BREAK_JOINT] = -6, [BREAK_WORD] = -5, [BREAK_PHRASE] = -3.5f, [BREAK_LINE] = -1.5f};
static const float AT_SOUND[HEARD_KINDS] = {[HEARD_LETTER] = -8, [GAP_WORD] = -5, [GAP_SHORT_PAUSE] = -1};
#define DETOUR_SYMBOL (-0.02f)

/* Rows are searched a block at a time, so that memory is constant. The way through a block's last rows is not
 * yet sure, so the next block starts with them. */
enum { BLOCK_ROWS = 16384, UNSURE_ROWS = 3072 };

/* A cell has three states: following the text, and the two detours. Its trace has the StepKind by which the
 * first was reached, and these flags. */
enum { KIND_BITS = 7, STARTS_UNTEXTED = 8, STARTS_UNSPOKEN = 16 };

typedef struct {
    int64_t row, column;
} Cell;

typedef struct {
    const Transcript *transcript;
    const Hearing *hearing;
    const Odds *odds;
    Corridor corridor;
    float *following, *untexted; /* the best odds in each column of the newest row */
    float *gains;                /* of each letter, if it is paired with the heard one in hand */
    uint8_t *traces;             /* of a block */
    int64_t *trace_starts, trace_capacity;
} Search;

static const Heard *heard_in(const Search *search, int64_t row) {
    return &search->hearing->items[search->corridor.rows.items[row]];
}

static const Written *written_in(const Search *search, int64_t column) {
    return &search->transcript->items[search->corridor.columns.items[column]];
}

static void set_gains(Search *search, const Heard *heard, bool is_in_hand) {
    for (int64_t i = heard->guesses.begin; i < heard->guesses.end; i++) {
        const Guess guess = search->hearing->guesses.items[i];
        float *gain = &search->gains[guess.letter];
        *gain = is_in_hand ? fmaxf(*gain, odds_of_guess(search->odds, search->transcript, guess)) : 0;
    }
}

/* ---- Forward ---- */

static inline void consider(float *best, int *trace, float odds, int its_trace) {
    *trace = odds > *best ? its_trace : *trace;
    *best = odds > *best ? odds : *best;
}

/* If `start` is one of its columns, the search starts there. */
static void fill_row(Search *search, int64_t row, int64_t start, uint8_t *traces) {
    const Heard *heard = heard_in(search, row);
    const Range span = search->corridor.spans[row];
    const float *paired = search->odds->paired[heard->kind],
                *deleted = search->odds->deleted[heard->is_unclear];
    const float inserted = search->odds->inserted[heard->kind], at_sound = AT_SOUND[heard->kind];
    float diagonal = -INFINITY, left = -INFINITY, unspoken = -INFINITY;
    set_gains(search, heard, true);
    for (int64_t column = span.begin; column < span.end; column++) {
        const Written *written = written_in(search, column);
        float best = column == start ? 0 : diagonal + paired[written->kind] + search->gains[written->letter];
        int trace = STEP_PAIR;
        diagonal = search->following[column];
        consider(&best, &trace, diagonal + inserted, STEP_INSERTION);
        consider(&best, &trace, left + deleted[written->kind], STEP_DELETION);
        unspoken += DETOUR_SYMBOL;
        if (is_break(written->kind)) {
            const float at_break = AT_BREAK[written->kind];
            float untexted = search->untexted[column] + DETOUR_SYMBOL;
            consider(&best, &trace, untexted + at_break + at_sound, STEP_UNTEXTED);
            consider(&best, &trace, unspoken + at_break, STEP_UNSPOKEN);
            consider(&untexted, &trace, best + at_break + at_sound, trace | STARTS_UNTEXTED);
            consider(&unspoken, &trace, best + at_break, trace | STARTS_UNSPOKEN);
            search->untexted[column] = untexted;
        }
        search->following[column] = left = best;
        *traces++ = (uint8_t)trace;
    }
    set_gains(search, heard, false);
}

/* Returns the cell where the best way ends. */
static Cell fill_block(Search *search, Cell start) {
    const Corridor *corridor = &search->corridor;
    const int64_t rows = min64(BLOCK_ROWS, corridor->rows.count - start.row), last = start.row + rows - 1;
    for (int64_t column = corridor->spans[start.row].begin; column < corridor->spans[last].end; column++)
        search->following[column] = search->untexted[column] = -INFINITY;
    for (int64_t i = 0; i < rows; i++) {
        const Range span = corridor->spans[start.row + i];
        search->trace_starts[i + 1] = search->trace_starts[i] + span.end - span.begin;
        RESERVE(search->traces, search->trace_capacity, search->trace_starts[i + 1]);
        fill_row(search, start.row + i, i == 0 ? start.column : -1, search->traces + search->trace_starts[i]);
    }
    if (last == corridor->rows.count - 1)
        return (Cell){last, corridor->columns.count - 1};
    int64_t best = corridor->spans[last].begin;
    for (int64_t column = best; column < corridor->spans[last].end; column++)
        best = search->following[column] > search->following[best] ? column : best;
    return (Cell){last, best};
}

/* ---- Back ---- */

static int trace_at(const Search *search, Cell start, Cell cell) {
    return search->traces[search->trace_starts[cell.row - start.row] + cell.column -
                          search->corridor.spans[cell.row].begin];
}

static float odds_of_detour(const Search *search, Cell from, Cell to) {
    const float at_sounds =
        AT_SOUND[heard_in(search, from.row)->kind] + AT_SOUND[heard_in(search, to.row)->kind];
    return AT_BREAK[written_in(search, from.column)->kind] + AT_BREAK[written_in(search, to.column)->kind] +
           (to.row > from.row ? at_sounds : 0) +
           DETOUR_SYMBOL * (float)(to.row - from.row + to.column - from.column);
}

/* The step that led to the cell, which moves to where it came from. */
static Step step_back(Search *search, Cell start, Cell *cell) {
    const Cell to = *cell;
    const Heard *heard = heard_in(search, to.row);
    const Written *written = written_in(search, to.column);
    Step step = {trace_at(search, start, to) & KIND_BITS, search->corridor.rows.items[to.row],
                 search->corridor.columns.items[to.column]};
    switch (step.kind) {
    case STEP_PAIR:
        set_gains(search, heard, true);
        step.odds = search->odds->paired[heard->kind][written->kind] + search->gains[written->letter];
        set_gains(search, heard, false);
        *cell = (Cell){to.row - 1, to.column - 1};
        break;
    case STEP_INSERTION:
        step.odds = search->odds->inserted[heard->kind];
        cell->row--;
        break;
    case STEP_DELETION:
        step.odds = search->odds->deleted[heard->is_unclear][written->kind];
        cell->column--;
        break;
    case STEP_UNTEXTED:
        do
            cell->row--;
        while (!(trace_at(search, start, *cell) & STARTS_UNTEXTED));
        step.odds = odds_of_detour(search, *cell, to);
        break;
    case STEP_UNSPOKEN:
        do
            cell->column--;
        while (!(trace_at(search, start, *cell) & STARTS_UNSPOKEN));
        step.odds = odds_of_detour(search, *cell, to);
    }
    return step;
}

/* Appends the steps that are sure, and returns the cell that they lead to. */
static Cell search_block(Search *search, Cell start, Path *path) {
    Cell cell = fill_block(search, start), sure = cell;
    const int64_t sure_rows =
        cell.row == search->corridor.rows.count - 1 ? BLOCK_ROWS : BLOCK_ROWS - UNSURE_ROWS;
    const int64_t first = path->count;
    while (cell.row > start.row || cell.column > start.column) {
        const Step step = step_back(search, start, &cell);
        if (cell.row - start.row < sure_rows)
            APPEND(path, step);
        else
            sure = cell;
    }
    for (int64_t i = first, j = path->count - 1; i < j; i++, j--) {
        const Step step = path->items[i];
        path->items[i] = path->items[j];
        path->items[j] = step;
    }
    return sure;
}

Path find_path(const Transcript *transcript, const Hearing *hearing, const Anchors *anchors,
               const Odds *odds) {
    Search search = {transcript, hearing, odds, corridor_along(anchors)};
    const Cell end = {search.corridor.rows.count - 1, search.corridor.columns.count - 1};
    search.following = NEW(float, end.column + 1);
    search.untexted = NEW(float, end.column + 1);
    search.gains = NEW(float, transcript->letters.count + 1);
    search.trace_starts = NEW(int64_t, BLOCK_ROWS + 1);
    Path path = {0};
    for (Cell cell = {0}; cell.row < end.row || cell.column < end.column; activity_pulse())
        cell = search_block(&search, cell, &path);
    free(search.traces);
    free(search.trace_starts);
    free(search.gains);
    free(search.untexted);
    free(search.following);
    corridor_free(&search.corridor);
    return path;
}

Mishearings count_mishearings(const Transcript *transcript, const Hearing *hearing, const Path *path) {
    Mishearings counts = USUAL_MISHEARINGS;
    for (int64_t i = 0; i < path->count; i++) {
        const Step step = path->items[i];
        const Written *written = &transcript->items[step.written];
        const Heard *heard = &hearing->items[step.heard];
        counts.paired[written->kind][heard->kind] += step.kind == STEP_PAIR;
        counts.inserted[heard->kind] += step.kind == STEP_INSERTION;
        counts.deleted[written->kind] += step.kind == STEP_DELETION;
        counts.right_letters +=
            step.kind == STEP_PAIR && written->kind == WRITTEN_LETTER && written->letter == heard->letter;
    }
    return counts;
}
