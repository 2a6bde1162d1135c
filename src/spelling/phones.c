#include "src/spelling/phones.h"

#include "src/spelling/spelling.h"

#include <stdlib.h>
#include <utf8proc.h>

void add_to_sample(UnitSample *sample, const char *transcript) {
    char *units = spell_phones(transcript, AS_TRANSCRIPT, NULL);
    count_units(&sample->units, units, true, 0);
    sample->transcripts += *units != '\0';
    sample->with_pieces += is_piece(units);
    survey_text(&sample->survey, units);
    free(units);
}

bool are_its_phones(const UnitSample *sample, const Vocabulary *vocabulary) {
    if (!tokens_are_words(vocabulary) || sample->survey.unspaced_letters > 0)
        return false;
    Tally tokens = {0};
    for (int64_t id = 0; id < vocabulary->tokens.count; id++)
        tally_add(&tokens, span_of(vocabulary->tokens.items[id]), 0);
    int64_t known = 0;
    for (const Tallied *unit = sample->units.items; unit < sample->units.items + sample->units.count; unit++)
        known += tally_add(&tokens, span_of(unit->text), 0)->count > 1 ? unit->count : 0;
    tally_free(&tokens);
    return known > 0 && 10 * known >= 9 * tally_total(&sample->units);
}

/* Without marks, raised letters and the digits of stress or tone; −1 unless all are Latin, IPA or Greek. */
static int64_t phonetic_letters(const char *unit) {
    int64_t letters = 0;
    while (*unit) {
        const int32_t character = take_character(&unit);
        if (character >= 0x400 && (character < 0x1d00 || character > 0x2c7f))
            return -1;
        letters += !is_combining(character) && (character < '0' || character > '9') &&
                   utf8proc_category(character) != UTF8PROC_CATEGORY_LM;
    }
    return letters;
}

bool look_like_phones(const UnitSample *sample) {
    enum { FEWEST = 15, MOST = 400, LONGEST = 5, FEWEST_IN_A_CLIP = 5, FEWEST_REPEATS = 3 };
    const double most_mean_letters = 2.2;
    const Tally *units = &sample->units;
    const int64_t total = tally_total(units);
    int64_t letters = 0;
    for (const Tallied *unit = units->items; unit < units->items + units->count; unit++) {
        const int64_t own = phonetic_letters(unit->text);
        if (own < 0 || own > LONGEST)
            return false;
        letters += own * unit->count;
    }
    return units->count >= FEWEST && units->count <= MOST && total >= FEWEST_REPEATS * units->count &&
           total >= FEWEST_IN_A_CLIP * sample->transcripts &&
           (double)letters <= most_mean_letters * (double)total;
}

bool lists_phones(const Vocabulary *vocabulary) {
    bool has_long = false;
    for (int64_t id = 0; id < vocabulary->tokens.count; id++) {
        const char *token = vocabulary->tokens.items[id];
        if (phonetic_letters(token) < 0 || strcmp(token, WORD_BOUNDARY_TOKEN) == 0)
            return false;
        has_long |= is_of_word(first_character(token)) && characters_in(token) > 1;
    }
    return has_long && tokens_are_words(vocabulary);
}
