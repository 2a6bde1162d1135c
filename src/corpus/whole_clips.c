#include "src/corpus/whole_clips.h"

#include "base/alloc.h"
#include "model/objectives/registry.h"
#include "src/corpus/references.h"
#include "src/corpus/token_kind.h"
#include "src/spelling/spelling.h"

#include <stdlib.h>

static bool has_words(const char *transcript, const Settings *settings) {
    if (is_of_word(first_character(transcript)))
        return true;
    const Spelling spelling = {settings->data.verbatim, .keep = settings->data.keep, "", ""};
    char *words = asks_for_phones(settings) ? spell_phones(transcript, AS_TRANSCRIPT, NULL)
                                            : spell_words(&spelling, transcript, AS_TRANSCRIPT, NULL);
    const bool has_any = *words != '\0';
    free(words);
    return has_any;
}

/* What is said over an empty transcript counts in a score. */
static void skip_unusable(Recordings *recordings, const Settings *settings, bool is_scored) {
    for (int64_t i = 0; i < recordings->count; i++) {
        if (!is_in_use(recordings, i))
            continue;
        const char *transcript = written_transcript(recordings, i);
        if (is_recogniser(&settings->model) &&
            !(transcript && (is_scored || has_words(transcript, settings))))
            skip_recording(recordings, i, AUDIO_NO_TRANSCRIPT);
        else if (recordings->lengths[i] > seconds_to_samples(LONGEST_CLIP_SECONDS))
            skip_recording(recordings, i, AUDIO_TOO_LONG);
    }
}

bool make_whole_clips(Corpus *corpus, const Settings *settings, bool is_scored, Error *error) {
    corpus->clips.scores_unheard = is_scored && is_recogniser(&settings->model);
    if (is_recogniser(&settings->model))
        corpus->clips.labels = corpus->labels = NEW(LabelTable, corpus->count);
    for (int64_t i = 0; i < corpus->count; i++) {
        const int64_t count = corpus->recordings[i].count;
        if (corpus->labels)
            corpus->labels[i] = (LabelTable){.first = NEW(int64_t, count), .counts = NEW(int32_t, count)};
        skip_unusable(&corpus->recordings[i], settings, is_scored);
        take_whole_clips(&corpus->clips);
    }
    return corpus_check(corpus, &settings->data, error);
}

void skip_by_length(Corpus *train, LengthLimits limits) {
    for (const Clip *clip = train->clips.items; clip < train->clips.items + train->clips.count; clip++)
        if (clip->length < limits.min_samples || clip->length > limits.max_samples)
            skip_recording(&train->recordings[clip->corpus], clip->recording,
                           clip->length < limits.min_samples ? AUDIO_TOO_SHORT : AUDIO_TOO_LONG);
    drop_skipped_clips(&train->clips);
}
