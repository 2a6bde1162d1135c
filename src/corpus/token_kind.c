#include "src/corpus/token_kind.h"

#include "base/log.h"
#include "base/numbers.h"
#include "src/spelling/phones.h"

#include <string.h>

enum { MOST_SAMPLED = 2000 };

bool asks_for_phones(const Settings *settings) {
    return settings->tokens == ASKS_AUTO ? names_phones(settings->data.label_column)
                                         : settings->tokens == ASKS_PHONES;
}

/* The caller frees its units. */
static UnitSample sample_of(const Recordings *recordings, int64_t corpora) {
    UnitSample sample = {0};
    for (const Recordings *source = recordings; source < recordings + corpora; source++) {
        const StringList *labels = &source->listing.labels;
        for (int64_t i = 0; i < labels->count; i += ceil_div(labels->count, MOST_SAMPLED))
            add_to_sample(&sample, labels->items[i]);
    }
    return sample;
}

/* As when it was taken for being the only other one. */
static bool has_column_of_phones(const Recordings *source) {
    const char *name;
    json_t *meaning;
    json_object_foreach (source->listing.columns, name, meaning) {
        if (names_phones(name) && strcmp(json_string_value(meaning), "label") == 0)
            return true;
    }
    return false;
}

TokenKind kind_of_transcripts(const Settings *settings, const ClipList *clips, const Vocabulary *offered) {
    if (asks_for_phones(settings) || settings->tokens == ASKS_LETTERS)
        return asks_for_phones(settings) ? TOKENS_PHONES : TOKENS_LETTERS;
    UnitSample sample = sample_of(clips->recordings, clips->corpora);
    const bool wants_letters = offered && *settings->vocabulary && !tokens_are_words(offered);
    const bool are_phones = has_column_of_phones(clips->recordings) ||
                            (offered && are_its_phones(&sample, offered)) ||
                            (!wants_letters && look_like_phones(&sample));
    tally_free(&sample.units);
    return 2 * sample.with_pieces > sample.transcripts ? TOKENS_PIECES
           : are_phones                                ? TOKENS_PHONES
                                                       : TOKENS_LETTERS;
}

void notice_phones(Vocabulary *vocabulary, const Recordings *recordings, int64_t corpora) {
    if (vocabulary->kind != TOKENS_LETTERS || !tokens_are_words(vocabulary))
        return;
    UnitSample sample = sample_of(recordings, corpora);
    if (vocabulary->tokens.count > 0 ? are_its_phones(&sample, vocabulary) : look_like_phones(&sample)) {
        log_note("the transcripts are taken as phones, so their capitals and marks count");
        vocabulary->kind = TOKENS_PHONES;
    }
    tally_free(&sample.units);
}
