#include "src/search/beam_search.h"

#include "base/alloc.h"
#include "src/search/trail.h"

#include <math.h>
#include <stdlib.h>

enum { NO_TOKEN = -1 };

/* Recognisers part a word that is new to them, such as "under score", but with some doubt. So a break is sure
 * only from this probability, or from the mean of the tokens so far if that is lower. */
static const double SURE_BREAK = 0.95;

/* All paths that spell one prefix and have one token in their last frame. */
typedef struct {
    Prefix prefix;
    int32_t token;
    double acoustic;
    double rank; /* the sum by which it is pruned */

    /* The most probable of those paths, which gives the times, and the breaks that a word runs over. */
    double best_path;
    Emission newest; /* it may still grow; NO_TOKEN before the first */
    int64_t earlier; /* in the trail */
} Hypothesis;

typedef struct {
    Hypothesis *items;
    int64_t count, capacity;
} Hypotheses;

struct BeamSearch {
    SearchSettings settings;
    bool tokens_are_words;
    int64_t frame;
    int64_t token_frames;        /* so far: those whose best choice is not the blank, */
    double token_probabilities;  /* and the sum of those choices' probabilities */
    Hypotheses beam, candidates; /* before this frame, and after it */
    KeyIndex places;             /* among those, for merging */
    Trail trail;
    double *ranks;
    int64_t rank_capacity;
};

static void append(Hypotheses *list, const Hypothesis *hypothesis) {
    APPEND(list, *hypothesis);
}

/* Appends the hypothesis and returns NULL, or else returns the one in the list that it is to be merged with:
 * that with the same key of finished words, the same unfinished word and the same token. */
static Hypothesis *append_if_new(Hypotheses *list, KeyIndex *places, const Hypothesis *hypothesis,
                                 uint64_t words) {
    const uint64_t key =
        extend_key(extend_key(words, (uint64_t)hypothesis->token), hypothesis->prefix.spelling);
    int32_t *place = key_index_entry(places, key);
    if (*place != NOT_INDEXED)
        return &list->items[*place];
    *place = (int32_t)list->count;
    append(list, hypothesis);
    return NULL;
}

/* ln(eᵃ + eᵇ) */
static double log_sum(double a, double b) {
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void propose(BeamSearch *search, const Hypothesis *hypothesis) {
    Hypothesis *same =
        append_if_new(&search->candidates, &search->places, hypothesis, hypothesis->prefix.key);
    if (!same)
        return;
    const double acoustic = log_sum(same->acoustic, hypothesis->acoustic);
    if (hypothesis->best_path > same->best_path)
        *same = *hypothesis;
    same->acoustic = acoustic;
}

static void retire_newest(BeamSearch *search, Hypothesis *hypothesis) {
    if (hypothesis->newest.token != NO_TOKEN)
        hypothesis->earlier = trail_add(&search->trail, hypothesis->earlier, hypothesis->newest);
}

/* Without a language model, only a word boundary matters to the text's score. */
static const char *form_of(const SearchSettings *settings, int32_t token) {
    if (settings->scoring.model)
        return settings->scoring.model->alphabet.forms.items[token];
    return parts_words(settings->vocabulary, token) ? " " : settings->vocabulary->tokens.items[token];
}

/* Tells the beam if a word surely ends in the frame whose choices start here. */
static void notice_break(BeamSearch *search, const Choice *choice) {
    double probability = 0;
    const Choice *best = choice;
    do {
        probability += *form_of(&search->settings, choice->token) == ' ' ? expf(choice->log_probability) : 0;
        best = choice->log_probability > best->log_probability ? choice : best;
    } while (!choice++->ends_frame);
    if (best->token == search->settings.vocabulary->blank)
        return;
    search->token_frames++;
    search->token_probabilities += expf(best->log_probability);
    const double usual = search->token_probabilities / (double)search->token_frames;
    if (probability < fmin(SURE_BREAK, usual))
        return;
    for (Hypothesis *item = search->beam.items; item < search->beam.items + search->beam.count; item++) {
        const bool has_taken_it = item->token != NO_TOKEN && *form_of(&search->settings, item->token) == ' ';
        item->prefix.is_at_break |= !has_taken_it;
    }
}

/* Proposes each hypothesis of the beam with this token in the next frame. */
static void try_choice(BeamSearch *search, Choice choice) {
    const Vocabulary *vocabulary = search->settings.vocabulary;
    const TextScoring *scoring = &search->settings.scoring;
    const bool is_blank = choice.token == vocabulary->blank,
               is_boundary = parts_words(vocabulary, choice.token);
    const char *form = form_of(&search->settings, choice.token);
    const Emission emission = {
        choice.token, expf(choice.log_probability), {search->frame, search->frame + 1}};
    for (int64_t i = 0; i < search->beam.count; i++) {
        Hypothesis next = search->beam.items[i];
        const bool writes_nothing =
            is_blank ||
            (is_boundary && (next.newest.token == NO_TOKEN || parts_words(vocabulary, next.newest.token)));
        if (!writes_nothing && choice.token == next.token) {
            next.newest.frames.end = emission.frames.end;
            next.newest.probability = fmaxf(next.newest.probability, emission.probability);
        } else if (!writes_nothing) {
            add_token(&next.prefix, scoring, form);
            if (search->tokens_are_words)
                end_word(&next.prefix, scoring);
            retire_newest(search, &next);
            next.newest = emission;
        }
        next.token = choice.token;
        next.acoustic += choice.log_probability;
        next.best_path += choice.log_probability;
        propose(search, &next);
    }
}

/* The value that would be at `place` if they were sorted, highest first. Reorders them. */
static double select_value(double *values, int64_t count, int64_t place) {
    for (int64_t low = 0, high = count - 1; low < high;) {
        const double pivot = values[place];
        int64_t left = low, right = high;
        while (left <= right) {
            while (values[left] > pivot)
                left++;
            while (values[right] < pivot)
                right--;
            if (left <= right) {
                const double value = values[left];
                values[left++] = values[right];
                values[right--] = value;
            }
        }
        low = right < place ? left : low;
        high = place < left ? right : high;
    }
    return values[place];
}

/* Gives each candidate its rank, and returns the best one. */
static const Hypothesis *rank_candidates(BeamSearch *search) {
    Hypothesis *items = search->candidates.items, *best = items;
    for (int64_t i = 0; i < search->candidates.count; i++) {
        items[i].rank = items[i].acoustic + expected_score(&items[i].prefix, &search->settings.scoring);
        best = items[i].rank > best->rank ? &items[i] : best;
    }
    return best;
}

/* Makes the beam of the candidates within the margin. Of those that differ only in words long past, the order
 * can no longer change, and only the best stays: in a long recording they would otherwise fill the beam. */
static void take_candidates(BeamSearch *search) {
    const double least = rank_candidates(search)->rank - search->settings.margin;
    search->beam.count = 0;
    key_index_clear(&search->places);
    for (int64_t i = 0; i < search->candidates.count; i++) {
        const Hypothesis *candidate = &search->candidates.items[i];
        if (candidate->rank < least)
            continue;
        Hypothesis *rival =
            append_if_new(&search->beam, &search->places, candidate, candidate->prefix.recent_key);
        if (rival && candidate->rank > rival->rank)
            *rival = *candidate;
    }
    search->candidates.count = 0;
    key_index_clear(&search->places);
}

static void narrow_beam(BeamSearch *search) {
    Hypotheses *beam = &search->beam;
    const int64_t width = search->settings.beam;
    RESERVE(search->ranks, search->rank_capacity, beam->count);
    for (int64_t i = 0; i < beam->count; i++)
        search->ranks[i] = beam->items[i].rank;
    const double least = select_value(search->ranks, beam->count, width - 1);
    int64_t ties = 0, kept = 0; /* how many with just that rank fit */
    for (int64_t i = 0; i < width; i++)
        ties += search->ranks[i] == least;
    for (int64_t i = 0; i < beam->count; i++)
        if (beam->items[i].rank > least || (beam->items[i].rank == least && ties-- > 0))
            beam->items[kept++] = beam->items[i];
    beam->count = kept;
}

static void prune_trail(BeamSearch *search) {
    Hypotheses *beam = &search->beam;
    int64_t *ends = NEW(int64_t, beam->count);
    for (int64_t i = 0; i < beam->count; i++)
        ends[i] = beam->items[i].earlier;
    trail_prune(&search->trail, ends, beam->count);
    for (int64_t i = 0; i < beam->count; i++)
        beam->items[i].earlier = ends[i];
    free(ends);
}

BeamSearch *search_start(const SearchSettings *settings) {
    BeamSearch *search = NEW(BeamSearch, 1);
    *search = (BeamSearch){*settings, tokens_are_words(settings->vocabulary)};
    append(&search->beam, &(Hypothesis){.prefix = empty_prefix(&settings->scoring),
                                        .token = NO_TOKEN,
                                        .newest = {NO_TOKEN},
                                        .earlier = TRAIL_START});
    return search;
}

void search_frames(BeamSearch *search, const Choices *choices) {
    for (int64_t i = 0; i < choices->count; i++) {
        if (i == 0 || choices->items[i - 1].ends_frame)
            notice_break(search, &choices->items[i]);
        try_choice(search, choices->items[i]);
        if (!choices->items[i].ends_frame)
            continue;
        take_candidates(search);
        if (search->beam.count > search->settings.beam)
            narrow_beam(search);
        if (is_overgrown(&search->trail))
            prune_trail(search);
        search->frame++;
    }
}

SearchResult search_finish(BeamSearch *search) {
    for (int64_t i = 0; i < search->beam.count; i++) {
        Hypothesis *whole = &search->beam.items[i];
        end_text(&whole->prefix, &search->settings.scoring);
        whole->token = NO_TOKEN;
        propose(search, whole);
    }
    Hypothesis best = *rank_candidates(search);
    retire_newest(search, &best);
    const SearchResult result = {trail_follow(&search->trail, best.earlier), best.rank, best.acoustic};
    free(search->beam.items);
    free(search->candidates.items);
    key_index_free(&search->places);
    free(search->trail.steps);
    free(search->ranks);
    free(search);
    return result;
}

SearchResult search_clip(const SearchSettings *settings, const Choices *choices) {
    BeamSearch *search = search_start(settings);
    search_frames(search, choices);
    return search_finish(search);
}
