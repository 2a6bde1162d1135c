#include "src/corpus/labelling.h"

#include "base/alloc.h"
#include "base/log.h"
#include "src/corpus/references.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"

#include <stdlib.h>

void findings_free(TranscriptFindings *findings) {
    tally_free(&findings->alphabet);
    changes_free(&findings->changes);
    tally_free(&findings->unknown);
    free(findings->without_loss.items);
    *findings = (TranscriptFindings){0};
}

typedef struct {
    Alphabet alphabet;
    MaskRule frames;
    int64_t max_samples;
    Tally *unknown;
    TranscriptFindings *of_training; /* NULL for other clips */
} Labeller;

static Labeller labeller_for(const Settings *settings, const Vocabulary *vocabulary, Tally *unknown) {
    return (Labeller){alphabet_of(vocabulary), mask_rule(&settings->model),
                      length_limits(&settings->data).max_samples, unknown};
}

static bool append_labels(const Labeller *labeller, const char *transcript, int64_t place, TokenIds *ids) {
    const Alphabet *alphabet = &labeller->alphabet;
    TranscriptFindings *findings = labeller->of_training;
    const bool is_cut_already = take_written_pieces(alphabet, transcript, ids);
    if (findings)
        findings->changes.place = place;
    char *text = write_in_alphabet(alphabet, transcript, AS_TRANSCRIPT,
                                   findings && !is_cut_already ? &findings->changes : NULL);
    if (findings)
        count_units(&findings->alphabet, text, alphabet->vocabulary->kind == TOKENS_PHONES, place);
    const bool is_spelled = is_cut_already || tokenize(alphabet, text, ids, labeller->unknown, place);
    free(text);
    return is_spelled;
}

/* Into the table of the clip's source. Returns why the clip gives no loss. */
static AudioProblem label_clip(const Labeller *labeller, Clip clip, const char *transcript,
                               LabelTable *table) {
    const int64_t first = table->ids.count;
    const bool is_spelled = append_labels(labeller, transcript, place_of_clip(clip), &table->ids);
    const int64_t count = table->ids.count - first;
    table->first[clip.recording] = first;
    table->counts[clip.recording] = NO_LABELS;
    if (!is_spelled)
        return AUDIO_UNKNOWN_CHARACTER;
    if (count == 0)
        return AUDIO_NO_TRANSCRIPT;
    if (clip.length > labeller->max_samples)
        return AUDIO_TOO_LONG;
    if (frames_to_align(table->ids.items + first, count) > frames_in(labeller->frames, clip.length))
        return AUDIO_UNALIGNABLE;
    table->counts[clip.recording] = (int32_t)count;
    return AUDIO_OK;
}

/* Returns those that give no loss. The caller frees the items. */
static BadList label_all(const Labeller *labeller, const ClipList *clips, LabelTable *tables) {
    BadList without_loss = {0};
    for (int64_t i = 0; i < clips->count; i++) {
        const Clip clip = clips->items[i];
        const AudioProblem problem =
            label_clip(labeller, clip, clip_transcript(clips, i), &tables[clip.corpus]);
        if (problem)
            APPEND(&without_loss, (BadClip){i, problem});
    }
    return without_loss;
}

static void label_training(const Labeller *labeller, Corpus *train) {
    const BadList without_loss = label_all(labeller, &train->clips, train->labels);
    for (int64_t i = 0; i < without_loss.count; i++) {
        const Clip clip = train->clips.items[without_loss.items[i].clip];
        skip_recording(&train->recordings[clip.corpus], clip.recording, without_loss.items[i].problem);
    }
    free(without_loss.items);
    drop_skipped_clips(&train->clips);
}

static void warn_of_unknown(Tally *unknown) {
    sort_by_text(unknown);
    if (unknown->count > 0)
        log_warning("the vocabulary lacks %s%s", describe_tallied(unknown->items, unknown->count).chars,
                    *unknown->items->text == ' ' ? ". The token for a space is " WORD_BOUNDARY_TOKEN
                                                   "; for phones, set objective.tokens=phones"
                                                 : "");
}

void label_clips(Corpus *train, Corpus *valid, const Settings *settings, const Vocabulary *vocabulary,
                 TranscriptFindings *findings) {
    Labeller labeller = labeller_for(settings, vocabulary, &findings->unknown);
    labeller.of_training = findings;
    label_training(&labeller, train);
    labeller.of_training = NULL;
    findings->without_loss =
        label_all(&labeller, &valid->clips, valid->labels ? valid->labels : train->labels);
    alphabet_free(&labeller.alphabet);
    warn_of_unknown(&findings->unknown);
    sort_by_text(&findings->alphabet);
    for (ChangeKind kind = 0; kind < CHANGE_KINDS; kind++)
        sort_by_count(&findings->changes.by_kind[kind]);
}

int64_t label_scored_clips(Corpus *corpus, const Settings *settings, const Vocabulary *vocabulary) {
    Tally unknown = {0};
    Labeller labeller = labeller_for(settings, vocabulary, &unknown);
    const BadList without_loss = label_all(&labeller, &corpus->clips, corpus->labels);
    corpus->clips.keeps_silence = true;
    warn_of_unknown(&unknown);
    if (without_loss.count > 0)
        log_note("the loss leaves out %s clip%s that training would skip; the error rates do not",
                 with_commas(without_loss.count).chars, plural(without_loss.count));
    free(without_loss.items);
    tally_free(&unknown);
    alphabet_free(&labeller.alphabet);
    return corpus->clips.count - without_loss.count;
}
