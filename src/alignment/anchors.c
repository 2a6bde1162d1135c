#include "src/alignment/anchors.h"

#include "base/activity.h"

#include <math.h>
#include <stdlib.h>

/* In nats. */
#define NGRAM_INFORMATION 10.5 /* four letters of English, or two Chinese characters */
#define ANCHOR_EVIDENCE 4.0f

enum {
    LONGEST_NGRAM = 12,
    MOST_PLACES = 64,    /* that are tried for an n-gram, which keeps the time linear */
    DIAGONAL_WIDTH = 16, /* letters, by which insertions and deletions may shift a streak */
    LONGEST_MISS = 128,  /* letters between two matches of a streak */
};

/* ---- N-grams ---- */

typedef struct {
    uint64_t key;
    int32_t place;  /* among the letters */
    int32_t symbol; /* its last */
} Ngram;

typedef struct {
    Ngram *items;
    int64_t count, capacity;
    int64_t order;
    int32_t recent[LONGEST_NGRAM]; /* letters */
} Ngrams;

static int64_t order_for(const Transcript *transcript) {
    double entropy = 0;
    for (int64_t letter = 1; letter <= transcript->letters.count; letter++)
        entropy -= transcript->shares[letter] * log(transcript->shares[letter]);
    return entropy * LONGEST_NGRAM > NGRAM_INFORMATION ? (int64_t)ceil(NGRAM_INFORMATION / entropy)
                                                       : LONGEST_NGRAM;
}

static void add_letter(Ngrams *ngrams, int32_t letter, int64_t symbol) {
    ngrams->recent[ngrams->count % ngrams->order] = letter;
    uint64_t key = 0;
    for (int64_t i = 1; i <= ngrams->order; i++)
        key = extend_key(key, (uint64_t)ngrams->recent[(ngrams->count + i) % ngrams->order]);
    const Ngram ngram = {key, (int32_t)ngrams->count, (int32_t)symbol};
    APPEND(ngrams, ngram);
}

static int compare_ngrams(const void *a, const void *b) {
    const Ngram *first = a, *second = b;
    return first->key != second->key ? (first->key > second->key ? 1 : -1) : first->place - second->place;
}

/* How many of the sorted n-grams come before this one. */
static int64_t rank_of(const Ngrams *sorted, uint64_t key, int64_t place) {
    const Ngram wanted = {key, (int32_t)place};
    Range left = {0, sorted->count};
    while (left.begin < left.end) {
        const int64_t middle = (left.begin + left.end) / 2;
        left = compare_ngrams(&sorted->items[middle], &wanted) < 0 ? (Range){middle + 1, left.end}
                                                                   : (Range){left.begin, middle};
    }
    return left.begin;
}

/* ---- Streaks of matches along a diagonal ---- */

typedef struct {
    int32_t last; /* the heard place of its newest match */
    float evidence;
} Streak;

/* A match is evidence by how unlikely it was to come so soon by chance. `share` is its n-gram's in the text.
 * Returns whether there is enough for an anchor. */
static bool extend_streak(Streak *streak, int32_t place, int64_t order, float share) {
    const int32_t distance = place - streak->last;
    if (distance < order)
        return false;
    const float chance = share * (float)(distance * DIAGONAL_WIDTH) / (float)order;
    streak->evidence = distance > LONGEST_MISS ? 0 : fmaxf(streak->evidence - logf(chance), 0);
    streak->last = place;
    if (streak->evidence < ANCHOR_EVIDENCE)
        return false;
    streak->evidence = 0;
    return true;
}

static void match_ngrams(const Ngrams *written, const Ngrams *heard, Chains *chains) {
    Streak *streaks = NEW(Streak, (written->count + heard->count) / DIAGONAL_WIDTH + 1);
    for (const Ngram *ngram = heard->items; ngram < heard->items + heard->count; ngram++) {
        /* Of too many places, those are tried that an even pace would lead to. */
        const Range all = {rank_of(written, ngram->key, 0), rank_of(written, ngram->key, written->count)};
        const int64_t expected = rank_of(written, ngram->key, ngram->place * written->count / heard->count),
                      first = max64(min64(expected + MOST_PLACES / 2, all.end) - MOST_PLACES, all.begin);
        for (int64_t i = first; i < min64(first + MOST_PLACES, all.end); i++) {
            const int64_t diagonal = (written->items[i].place + heard->count - ngram->place) / DIAGONAL_WIDTH;
            if (extend_streak(&streaks[diagonal], ngram->place, heard->order,
                              (float)(all.end - all.begin) / (float)written->count))
                add_candidate(chains, (Anchor){ngram->symbol, written->items[i].symbol});
        }
        activity_pulse();
    }
    free(streaks);
}

Anchors find_anchors(const Transcript *transcript, const Hearing *hearing) {
    Ngrams written = {.order = order_for(transcript)}, heard = written;
    for (int64_t i = 0; i < transcript->count; i++)
        if (transcript->items[i].kind == WRITTEN_LETTER)
            add_letter(&written, transcript->items[i].letter, i);
    for (int64_t i = 0; i < hearing->count; i++)
        if (hearing->items[i].kind == HEARD_LETTER)
            add_letter(&heard, hearing->items[i].letter, i);
    Chains chains = chains_start((Anchor){(int32_t)hearing->count - 1, (int32_t)transcript->count - 1});
    if (written.count > 0 && heard.count > 0) {
        qsort(written.items, (size_t)written.count, sizeof *written.items, compare_ngrams);
        match_ngrams(&written, &heard, &chains);
    }
    free(heard.items);
    free(written.items);
    return chains_finish(&chains);
}
