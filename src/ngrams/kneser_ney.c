#include "src/ngrams/kneser_ney.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { LOOK_AHEAD = 16, DISCOUNTS = 3 };

/* ---- Counting ---- */

/* An n-gram at one place of the text. */
typedef struct {
    int32_t start, ngram;
} Occurrence;

/* An (n + 1)-gram is a word and an n-gram. So if the n-grams are in order, dealing them out by the word
 * before each puts the (n + 1)-grams in order. */
typedef struct {
    const int32_t *text;
    int64_t words;
    Occurrence *sorted; /* of the last order */
    int64_t count;
    Occurrence *dealt; /* a pile for each word; each has the n-gram after that word */
    int32_t *pile_starts, *pile_ends;
    int32_t *first_ngrams; /* of the last order, that start with each word */
} Counter;

/* For what is read at random. It is not cleared. */
static void *in_huge_pages(int64_t count, size_t size) {
    void *items = try_allocate_aligned(count * (int64_t)size);
    return items ? items : allocate(count, size);
}

static Ngrams count_words(Counter *counter, bool is_highest) {
    const Ngrams unigrams = {NEW(Ngram, counter->words), counter->words};
    int32_t *counts = counter->pile_ends;
    for (int64_t i = 0; i < counter->count; i++)
        counts[counter->text[i]]++;
    for (int32_t word = 0; word < counter->words; word++) {
        unigrams.items[word] =
            (Ngram){word, .count = is_highest && word != SENTENCE_START ? counts[word] : 0};
        counter->pile_starts[word + 1] = counter->pile_starts[word] + counts[word];
        counter->pile_ends[word] = counter->pile_starts[word];
    }
    for (int32_t i = 0; i < counter->count; i++)
        counter->sorted[counter->pile_ends[counter->text[i]]++] = (Occurrence){i, counter->text[i]};
    return unigrams;
}

/* Returns how many different ones there are. */
static int64_t deal_out(Counter *counter) {
    memcpy(counter->pile_ends, counter->pile_starts, (size_t)counter->words * sizeof(int32_t));
    int64_t different = 0;
    for (int64_t i = 0; i < counter->count; i++) {
        if (i + LOOK_AHEAD < counter->count)
            __builtin_prefetch(&counter->text[counter->sorted[i + LOOK_AHEAD].start]);
        const Occurrence after = counter->sorted[i];
        if (counter->text[after.start] == SENTENCE_START)
            continue;
        const int32_t word = counter->text[after.start - 1], place = counter->pile_ends[word]++;
        different += place == counter->pile_starts[word] || counter->dealt[place - 1].ngram != after.ngram;
        counter->dealt[place] = (Occurrence){after.start - 1, after.ngram};
    }
    return different;
}

static void gather_pile(Counter *counter, int32_t word, Ngrams *below, Ngrams *ngrams, bool are_pairs,
                        bool is_highest) {
    int32_t history = are_pairs ? word : counter->first_ngrams[word];
    counter->first_ngrams[word] = (int32_t)ngrams->count;
    const Occurrence *first = counter->dealt + counter->pile_starts[word],
                     *end = counter->dealt + counter->pile_ends[word];
    for (const Occurrence *met = first; met < end; met++) {
        if (end - met > LOOK_AHEAD)
            __builtin_prefetch(&below->items[met[LOOK_AHEAD].ngram]);
        if (met == first || met->ngram != met[-1].ngram) {
            Ngram *shorter = &below->items[met->ngram];
            while (!are_pairs && below->items[history].shorter != shorter->history)
                history++;
            shorter->count++;
            ngrams->items[ngrams->count++] = (Ngram){shorter->word, history, met->ngram};
        }
        ngrams->items[ngrams->count - 1].count +=
            is_highest || word == SENTENCE_START; /* nothing comes before it */
        counter->sorted[counter->count++] = (Occurrence){met->start, (int32_t)ngrams->count - 1};
    }
}

static Estimate count_ngrams(const TokenIds *text, int64_t words, int order) {
    Counter counter = {text->items,
                       words,
                       in_huge_pages(text->count, sizeof(Occurrence)),
                       text->count,
                       in_huge_pages(text->count, sizeof(Occurrence)),
                       NEW(int32_t, words + 1),
                       NEW(int32_t, words),
                       NEW(int32_t, words)};
    Estimate estimate = {1, .of_order[1] = count_words(&counter, order == 1)};
    for (int64_t different; estimate.order < order && (different = deal_out(&counter)) > 0;) {
        Ngrams *ngrams = &estimate.of_order[++estimate.order];
        ngrams->items = in_huge_pages(different, sizeof(Ngram));
        counter.count = 0;
        for (int32_t word = 0; word < words; word++)
            gather_pile(&counter, word, ngrams - 1, ngrams, estimate.order == 2, estimate.order == order);
    }
    free(counter.sorted);
    free(counter.dealt);
    free(counter.pile_starts);
    free(counter.pile_ends);
    free(counter.first_ngrams);
    return estimate;
}

int64_t bytes_to_estimate(int64_t text_length, int order) {
    return text_length *
           (int64_t)(sizeof(int32_t) + 2 * sizeof(Occurrence) + (size_t)(order - 1) * sizeof(Ngram));
}

/* ---- Smoothing ---- */

/* For counts of 0, 1, 2, and 3 or more. */
typedef struct {
    double of[DISCOUNTS + 1];
} Discounts;

/* D(k) = k − (k + 1) · Y · n(k + 1) / n(k), with Y = n(1) / (n(1) + 2 n(2)), where n(k) n-grams have the
 * count k. In a small text that may be undefined, or leave nothing to the seen or the unseen. */
static Discounts discounts_of(Ngrams *ngrams) {
    double n[DISCOUNTS + 2] = {0};
    for (const Ngram *ngram = ngrams->items; ngram < ngrams->items + ngrams->count; ngram++)
        n[ngram->count <= DISCOUNTS + 1 ? ngram->count : 0]++;
    Discounts discounts = {{0}};
    for (int k = 1; k <= DISCOUNTS; k++) {
        discounts.of[k] = n[1] > 0 && n[k] > 0 ? k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] : 0;
        ngrams->has_usual_discounts |= discounts.of[k] <= 0 || discounts.of[k] >= k;
    }
    return ngrams->has_usual_discounts ? (Discounts){{0, 0.5, 1, 1.5}} : discounts;
}

/* Of the n-grams with one history. Returns its back-off. `below` is NULL for the 1-grams. */
static float smooth_history(Ngram *ngrams, int64_t count, const Discounts *discounts, const Ngram *below) {
    double total = 0, taken = 0;
    for (int64_t i = 0; i < count; i++) {
        total += ngrams[i].count;
        taken += discounts->of[min64(ngrams[i].count, DISCOUNTS)];
    }
    for (int64_t i = 0; i < count; i++) {
        const double kept = ngrams[i].count - discounts->of[min64(ngrams[i].count, DISCOUNTS)],
                     lower =
                         below ? below[ngrams[i].shorter].probability : 1 / (double)(count - 1); /* not <s> */
        ngrams[i].probability = (float)((kept + taken * lower) / total);
    }
    return (float)(taken / total);
}

static void smooth(Ngrams *ngrams, Ngram *below) {
    const Discounts discounts = discounts_of(ngrams);
    Ngram *items = ngrams->items;
    for (int64_t first = 0, end = 0; first < ngrams->count; first = end) {
        while (end < ngrams->count && items[end].history == items[first].history)
            end++;
        if (below && end + LOOK_AHEAD < ngrams->count)
            __builtin_prefetch(&below[items[end + LOOK_AHEAD].shorter]);
        const float backoff = smooth_history(items + first, end - first, &discounts, below);
        if (below)
            below[items[first].history].backoff = backoff;
    }
}

Estimate estimate_ngrams(const TokenIds *text, int64_t words, int order) {
    Estimate estimate = count_ngrams(text, words, order);
    for (int n = 1; n <= estimate.order; n++)
        smooth(&estimate.of_order[n], estimate.of_order[n - 1].items);
    estimate.of_order[1].items[SENTENCE_START].probability = 0;
    return estimate;
}

void estimate_free(Estimate *estimate) {
    for (int n = 1; n <= estimate->order; n++)
        free(estimate->of_order[n].items);
    *estimate = (Estimate){0};
}
