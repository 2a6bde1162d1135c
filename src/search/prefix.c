#include "src/search/prefix.h"

#include "src/spelling/scripts.h"

#include <math.h>

enum { USUAL_WORD_LETTERS = 6, KEY_BITS_FOR_A_WORD = 8 };

Prefix empty_prefix(const TextScoring *scoring) {
    Prefix prefix = {0};
    if (scoring->model && scoring->scores_ends)
        prefix.context = sentence_start(&scoring->model->ngrams);
    return prefix;
}

static void pay_for(Prefix *prefix, const TextScoring *scoring, int32_t word) {
    const double log10_probability = score_word(&scoring->model->ngrams, &prefix->context, word) +
                                     (word == UNKNOWN_WORD ? scoring->unknown_offset : 0);
    prefix->score += scoring->alpha * M_LN10 * log10_probability + scoring->beta;
}

static void pay_for_joins(Prefix *prefix, const TextScoring *scoring) {
    for (; prefix->joins > 0; prefix->joins--)
        pay_for(prefix, scoring, UNKNOWN_WORD);
}

static void add_letter(Prefix *prefix, const TextScoring *scoring, Span letter) {
    prefix->spelling = extend_key_by_text(prefix->spelling, letter.start, letter.size);
    prefix->joins += prefix->is_at_break && prefix->letters > 0;
    prefix->letters++;
    prefix->is_at_break = false;
    prefix->respite = 0;
    if (scoring->model && prefix->entry != NOT_INDEXED)
        prefix->entry = key_index_find(&scoring->model->lexicon, prefix->spelling);
    if (prefix->entry == NOT_INDEXED)
        pay_for_joins(prefix, scoring);
}

void add_token(Prefix *prefix, const TextScoring *scoring, const char *form) {
    for (const char *rest = form; *form; form = rest) {
        const bool stands_alone =
            is_unspaced(take_character(&rest)) && scoring->model && scoring->model->by_character;
        if (stands_alone || *form == ' ')
            end_word(prefix, scoring);
        if (*form != ' ')
            add_letter(prefix, scoring, (Span){form, rest - form});
        if (stands_alone)
            end_word(prefix, scoring);
    }
}

/* The respite keeps a hypothesis that ends an unknown word level with one that skips the break. */
void end_word(Prefix *prefix, const TextScoring *scoring) {
    if (prefix->letters == 0)
        return;
    const double guess = expected_score(prefix, scoring);
    const bool is_unknown = scoring->model && prefix->entry < FIRST_WORD;
    if (is_unknown)
        pay_for_joins(prefix, scoring);
    if (scoring->model)
        pay_for(prefix, scoring, is_unknown ? UNKNOWN_WORD : prefix->entry);
    *prefix = (Prefix){.key = extend_key(prefix->key, prefix->spelling),
                       .recent_key = (prefix->recent_key << KEY_BITS_FOR_A_WORD) + prefix->spelling,
                       .context = prefix->context,
                       .score = prefix->score,
                       .respite = is_unknown && prefix->is_at_break ? fmax(guess - prefix->score, 0) : 0};
}

void end_text(Prefix *prefix, const TextScoring *scoring) {
    end_word(prefix, scoring);
    prefix->respite = 0;
    if (scoring->model && scoring->scores_ends)
        prefix->score +=
            scoring->alpha * M_LN10 * score_sentence_end(&scoring->model->ngrams, prefix->context);
}

double expected_score(const Prefix *prefix, const TextScoring *scoring) {
    if (prefix->entry != NOT_INDEXED)
        return prefix->score + prefix->respite;
    return prefix->score + scoring->unknown_offset * fmax(1, (double)prefix->letters / USUAL_WORD_LETTERS);
}
