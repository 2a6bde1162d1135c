/* The statistics of fine-tuning, and what they say of a run. */
#include "base/log.h"
#include "model/objectives/ctc_layout.h"

#include <inttypes.h>

enum { LOSS, LOSS_PER_TOKEN, NON_BLANK, MAIN_RATE, OTHER_RATE };

#define OF_FRAMES                                                      \
    [LOSS] = {"loss",                                                  \
              UNIT_BITS,                                               \
              TERM(AT_CTC + CTC_LOSS),                                 \
              AT_CTC + CTC_CLIPS,                                      \
              "loss, bits per clip",                                   \
              3,                                                       \
              .in_line = " | loss %.2f"},                              \
    [LOSS_PER_TOKEN] = {"loss_per_token",                              \
                        UNIT_BITS,                                     \
                        TERM(AT_CTC + CTC_LOSS),                       \
                        AT_CTC + CTC_LABELS,                           \
                        "loss, bits per token",                        \
                        3,                                             \
                        .in_line = ", per token %.3f",                 \
                        .in_bar = " per token %.2f",                   \
                        .title = "CTC loss",                           \
                        .about = "bits per token of the transcripts"}, \
    [NON_BLANK] = {"non_blank_frames",                                 \
                   UNIT_PERCENT,                                       \
                   TERM(AT_CTC + CTC_SPOKEN_FRAMES),                   \
                   AT_CTC + CTC_FRAMES,                                \
                   "frames that are not blank",                        \
                   1,                                                  \
                   .title = "Frames that are not blank",               \
                   .about = "share of frames whose best class is a token; near zero, transcripts are empty"}

/* Past this error rate, hardly a word is right. Blanks alone have a WER of 1, and a model that spells but
 * parts words wrongly has more. */
#define USELESS_RATE 0.9

#define WER(before)                                                                \
    {                                                                              \
        "wer", UNIT_PERCENT, TERM(AT_WORD_ERRORS), AT_WORDS, "WER", 2,             \
            .since = IN_VALIDATION, .decides_best = true, .ceiling = USELESS_RATE, \
            .in_line = before "WER %.2f%%", .title = "Word error rate",            \
            .about = "word errors per reference word, with greedy decoding"        \
    }

#define CER(before)                                                                       \
    {                                                                                     \
        "cer", UNIT_PERCENT, TERM(AT_CHARACTER_ERRORS), AT_CHARACTERS, "CER", 2,          \
            .since = IN_VALIDATION, .decides_best = true, .in_line = before "CER %.2f%%", \
            .title = "Character error rate",                                              \
            .about = "character errors per reference character, with greedy decoding"     \
    }

static const Statistic BY_WER[MAX_STATISTICS] = {OF_FRAMES, WER(" | "), CER(", ")};
static const Statistic BY_CER[MAX_STATISTICS] = {OF_FRAMES, CER(" | "), WER(", ")};

static void add_errors(double *totals, TranscriptErrors errors) {
    totals[AT_WORD_ERRORS] += (double)errors.word_errors;
    totals[AT_WORDS] += (double)errors.words;
    totals[AT_CHARACTER_ERRORS] += (double)errors.character_errors;
    totals[AT_CHARACTERS] += (double)errors.characters;
}

/* Over references that are all empty, a rate is the number of insertions, as in jiwer. */
static void pool(const ModelConfig *config, double *totals, const double *histogram) {
    (void)config;
    (void)histogram;
    totals[AT_WORDS] += totals[AT_WORDS] == 0 && totals[AT_WORD_ERRORS] > 0;
    totals[AT_CHARACTERS] += totals[AT_CHARACTERS] == 0 && totals[AT_CHARACTER_ERRORS] > 0;
}

/* Speech has a token in about every fourth frame. A model may also learn only the word boundary that ends
 * each clip. Then validation shows that it does no better than empty transcripts, whose CER is 1. */
static bool is_guessing(const Score *score, const ModelConfig *config) {
    const double hardly_any = 0.002;
    const double cer = score->values[config->error_rate == RANK_BY_CER ? MAIN_RATE : OTHER_RATE];
    return score->values[NON_BLANK] < hardly_any || cer > 1 - hardly_any;
}

static const char *shortcoming(const Score *score) {
    return score->values[MAIN_RATE] >= USELESS_RATE ? "few words right" : NULL;
}

static void warn_of_guessing(const Score *score, int64_t updates_since_warmup) {
    log_warning("the model still gives only blanks, or does no better, %" PRId64
                " updates after warm-up (%.2f bits per token), so "
                "its transcripts are empty. From random weights that is usual. "
                "If it stays, check optimizer.lr, and that the transcripts belong to the audio",
                updates_since_warmup, score->values[LOSS_PER_TOKEN]);
}

static const char *difference(const ModelConfig *a, const ModelConfig *b) {
    return a->classes == b->classes
               ? NULL
               : "have different vocabularies, so compare their error rates, not their losses";
}

/* Nothing counts as a collapse: most runs give only blanks for a time, and recover. */
const Scoring CTC_SCORING = {
    .statistics = BY_WER,
    .statistics_by_cer = BY_CER,
    .pool = pool,
    .add_errors = add_errors,
    .is_guessing = is_guessing,
    .shortcoming = shortcoming,
    .warn_of_guessing = warn_of_guessing,
    .difference = difference,
};
