#include "src/corpus/whole_clips.h"

#include "base/alloc.h"
#include "base/log.h"
#include "model/objectives/registry.h"
#include "src/corpus/references.h"
#include "src/corpus/speller.h"
#include "src/recognition/spelling.h"

#include <stdlib.h>
#include <string.h>

void findings_free(TranscriptFindings *findings) {
    free(findings->alphabet.items);
    free(findings->unknown.items);
    free(findings->without_loss.items);
    *findings = (TranscriptFindings){0};
}

/* The word boundary is no letter, so where a verbatim transcript has one it parts words. */
static char *text_to_spell(const char *written, bool verbatim) {
    char *spaced = copy_string(written);
    for (char *bar = spaced; (bar = strchr(bar, *WORD_BOUNDARY_TOKEN));)
        *bar = ' ';
    char *text = tidy_text(spaced, verbatim);
    free(spaced);
    return text;
}

static void skip_unusable(Recordings *recordings, bool needs_transcripts, bool verbatim) {
    for (int64_t i = 0; i < recordings->count; i++) {
        if (!is_in_use(recordings, i))
            continue;
        char *text = needs_transcripts ? text_to_spell(written_transcript(recordings, i), verbatim) : NULL;
        if (text && !*text)
            skip_recording(recordings, i, AUDIO_NO_TRANSCRIPT);
        else if (recordings->lengths[i] > seconds_to_samples(LONGEST_CLIP_SECONDS))
            skip_recording(recordings, i, AUDIO_TOO_LONG);
        free(text);
    }
}

bool make_whole_clips(Corpus *corpus, const Settings *settings, Error *error) {
    if (is_recogniser(&settings->model))
        corpus->clips.labels = corpus->labels = NEW(LabelTable, corpus->count);
    for (int64_t i = 0; i < corpus->count; i++) {
        const int64_t count = corpus->recordings[i].count;
        if (corpus->labels)
            corpus->labels[i] = (LabelTable){.first = NEW(int64_t, count), .counts = NEW(int32_t, count)};
        skip_unusable(&corpus->recordings[i], corpus->labels != NULL, settings->data.verbatim);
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

static StringList texts_of(const ClipList *clips, bool verbatim) {
    StringList texts = {0};
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++)
        string_list_take(
            &texts,
            text_to_spell(written_transcript(recordings_of(clips, *clip), clip->recording), verbatim));
    return texts;
}

static Alphabet alphabet_of(const StringList *texts, const ClipList *clips) {
    Alphabet alphabet = {0};
    for (int64_t i = 0; i < texts->count; i++)
        for (const char *text = texts->items[i]; *text; text += character_size(text))
            if (*text != ' ')
                count_letter(&alphabet, text, clips, clips->items[i]);
    return alphabet;
}

typedef struct {
    Speller speller;
    MaskRule frames;
    int64_t max_samples;
    Alphabet *unknown;
} Spelling;

/* Into the table of the clip's source. Returns why the clip gives no loss. */
static AudioProblem spell_clip(const Spelling *spelling, const ClipList *clips, Clip clip, const char *text,
                               LabelTable *table) {
    const int64_t first = table->ids.count;
    const bool is_spelled = spell_text(&spelling->speller, text, clips, clip, &table->ids, spelling->unknown);
    const int64_t count = table->ids.count - first;
    table->first[clip.recording] = first;
    table->counts[clip.recording] = NO_LABELS;
    if (!is_spelled)
        return AUDIO_UNKNOWN_CHARACTER;
    if (clip.length > spelling->max_samples)
        return AUDIO_TOO_LONG;
    if (frames_to_align(table->ids.items + first, count) > frames_in(spelling->frames, clip.length))
        return AUDIO_UNALIGNABLE;
    table->counts[clip.recording] = (int32_t)count;
    return AUDIO_OK;
}

/* Returns those that give no loss. The caller frees the items. */
static BadList spell_clips(const Spelling *spelling, const ClipList *clips, const StringList *texts,
                           LabelTable *tables) {
    BadList without_loss = {0};
    for (int64_t i = 0; i < texts->count; i++) {
        const Clip clip = clips->items[i];
        const AudioProblem problem = spell_clip(spelling, clips, clip, texts->items[i], &tables[clip.corpus]);
        if (problem)
            APPEND(&without_loss, (BadClip){i, problem});
    }
    return without_loss;
}

static void spell_training(const Spelling *spelling, Corpus *train, const StringList *texts) {
    const BadList without_loss = spell_clips(spelling, &train->clips, texts, train->labels);
    for (int64_t i = 0; i < without_loss.count; i++) {
        const Clip clip = train->clips.items[without_loss.items[i].clip];
        skip_recording(&train->recordings[clip.corpus], clip.recording, without_loss.items[i].problem);
    }
    free(without_loss.items);
    drop_skipped_clips(&train->clips);
}

static void warn_of_unknown(const Alphabet *unknown) {
    if (unknown->count > 0)
        log_warning("the vocabulary lacks %s%s", describe_letters(unknown).chars,
                    unknown->items->code == ' ' ? ". The token for a space is " WORD_BOUNDARY_TOKEN : "");
}

bool check_clips_left(const Corpus *train, const DataSettings *data, Error *error) {
    bool has_clips[MAX_CORPORA] = {0};
    for (int64_t i = 0; i < train->clips.count; i++)
        has_clips[train->clips.items[i].corpus] = true;
    for (int64_t i = 0; i < train->count; i++)
        if (!has_clips[i]) {
            const ProblemTally tally = tally_files(&train->recordings[i], 1);
            warn_of_skipped(&train->recordings[i], 1, "");
            return FAIL(
                error,
                "%s has no clip left to train on: %s (data.min_seconds is %g, and data.max_seconds %g)",
                train->paths.items[i], describe_tally(&tally).chars, data->min_seconds, data->max_seconds);
        }
    return corpus_check(train, data, error);
}

bool label_clips(Corpus *train, Corpus *valid, const Settings *settings, KnownHead head,
                 Vocabulary *vocabulary, bool *keeps_head, TranscriptFindings *findings, Error *error) {
    const DataSettings *data = &settings->data;
    StringList texts = texts_of(&train->clips, data->verbatim),
               valid_texts = texts_of(&valid->clips, data->verbatim);
    findings->alphabet = alphabet_of(&texts, &train->clips);
    const TrainingText text = {&train->clips, &texts, &findings->alphabet};
    const bool is_chosen = choose_vocabulary(settings, head, text, vocabulary, keeps_head, error);
    if (is_chosen) {
        Spelling spelling = {speller_create(vocabulary, data->verbatim), mask_rule(&settings->model),
                             length_limits(data).max_samples, &findings->unknown};
        spell_training(&spelling, train, &texts);
        findings->without_loss = spell_clips(&spelling, &valid->clips, &valid_texts,
                                             valid->labels ? valid->labels : train->labels);
        speller_destroy(&spelling.speller);
    }
    string_list_free(&texts);
    string_list_free(&valid_texts);
    warn_of_unknown(&findings->unknown);
    return is_chosen;
}

void label_scored_clips(Corpus *corpus, const Settings *settings, const Vocabulary *vocabulary) {
    const DataSettings *data = &settings->data;
    Alphabet unknown = {0};
    Spelling spelling = {speller_create(vocabulary, data->verbatim), mask_rule(&settings->model),
                         length_limits(data).max_samples, &unknown};
    StringList texts = texts_of(&corpus->clips, data->verbatim);
    const BadList without_loss = spell_clips(&spelling, &corpus->clips, &texts, corpus->labels);
    corpus->clips.keeps_silence = true;
    warn_of_unknown(&unknown);
    if (without_loss.count > 0)
        log_note("the loss leaves out %s clip%s that training would skip; the error rates do not",
                 with_commas(without_loss.count).chars, plural(without_loss.count));
    free(without_loss.items);
    free(unknown.items);
    string_list_free(&texts);
    speller_destroy(&spelling.speller);
}
