#include "src/corpus/token_kind.h"

#include "base/numbers.h"
#include "src/corpus/references.h"
#include "src/spelling/spelling.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { MOST_SAMPLED = 2000 };

bool asks_for_phones(const Settings *settings) {
    return settings->tokens == ASKS_AUTO ? names_phones(settings->data.label_column)
                                         : settings->tokens == ASKS_PHONES;
}

/* What stands between the spaces of some transcripts. */
typedef struct {
    Tally units;
    int64_t transcripts, with_pieces;
    ScriptSurvey survey;
} Sample;

static Sample sample_of(const ClipList *clips) {
    Sample sample = {0};
    for (int64_t i = 0; i < clips->count; i += ceil_div(clips->count, MOST_SAMPLED)) {
        char *units = spell_phones(clip_transcript(clips, i), AS_TRANSCRIPT, NULL);
        for (const char *rest = units; *rest;)
            tally_add(&sample.units, take_word(&rest), 0);
        sample.transcripts++;
        sample.with_pieces += is_piece(units);
        survey_text(&sample.survey, units);
        free(units);
    }
    return sample;
}

/* Nearly all are tokens of a vocabulary that cannot part words. */
static bool are_its_phones(const Sample *sample, const Vocabulary *vocabulary) {
    if (!vocabulary || !tokens_are_words(vocabulary) || sample->survey.unspaced_letters > 0)
        return false;
    Tally tokens = {0};
    for (int64_t id = 0; id < vocabulary->tokens.count; id++)
        tally_add(&tokens, span_of(vocabulary->tokens.items[id]), 0);
    int64_t known = 0;
    for (const Tallied *unit = sample->units.items; unit < sample->units.items + sample->units.count; unit++)
        known += tally_add(&tokens, span_of(unit->text), 0)->count > 1 ? unit->count : 0;
    tally_free(&tokens);
    return 10 * known >= 9 * tally_total(&sample->units);
}

/* Without marks and raised letters; −1 unless all are Latin, IPA or Greek. */
static int64_t phonetic_letters(const char *unit) {
    int64_t letters = 0;
    while (*unit) {
        const int32_t character = take_character(&unit);
        if (character >= 0x400 && (character < 0x1d00 || character > 0x2c7f))
            return -1;
        letters += !is_combining(character) && utf8proc_category(character) != UTF8PROC_CATEGORY_LM;
    }
    return letters;
}

/* A language has some dozens of phones, each of about two letters, and each comes again and again. No
 * language's words are like that. */
static bool look_like_phones(const Sample *sample) {
    enum { FEWEST = 15, MOST = 400, LONGEST = 5, FEWEST_IN_A_CLIP = 5, FEWEST_REPEATS = 4 };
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

TokenKind kind_of_transcripts(const Settings *settings, const ClipList *clips, const Vocabulary *offered) {
    if (asks_for_phones(settings) || settings->tokens == ASKS_LETTERS)
        return asks_for_phones(settings) ? TOKENS_PHONES : TOKENS_LETTERS;
    Sample sample = sample_of(clips);
    const bool wants_letters = offered && *settings->vocabulary && !tokens_are_words(offered);
    const TokenKind kind = 2 * sample.with_pieces > sample.transcripts ? TOKENS_PIECES
                           : are_its_phones(&sample, offered) || (!wants_letters && look_like_phones(&sample))
                               ? TOKENS_PHONES
                               : TOKENS_LETTERS;
    tally_free(&sample.units);
    return kind;
}
