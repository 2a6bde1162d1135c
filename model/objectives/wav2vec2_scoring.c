/* The statistics of pretraining, and what they say of a run. */
#include "base/log.h"
#include "model/objectives/wav2vec2_layout.h"

#include <inttypes.h>

enum {
    LOSS,
    CONTRASTIVE,
    DIVERSITY,
    PENALTY,
    ACCURACY,
    PROB_PERPLEXITY,
    CODE_PERPLEXITY,
    DEAD_CODES,
    EQUAL_NEGATIVES,
    MASKED_SHARE
};

enum {
    FRAMES = AT_INFO_NCE + INFO_NCE_FRAMES,
    BATCHES = AT_INFO_NCE + INFO_NCE_CALLS,
    CONTRASTIVE_NATS = AT_INFO_NCE + INFO_NCE_LOSS,
    DIVERSITY_NATS = AT_QUANTIZE + QUANTIZE_LOSS,
    PROB_PERPLEXITIES = AT_QUANTIZE + QUANTIZE_PROB_PERPLEXITY,
    CODE_PERPLEXITIES = AT_QUANTIZE + QUANTIZE_CODE_PERPLEXITY,
};

static double negatives(const ModelConfig *config) {
    return (double)(config->objective.num_negatives + config->objective.cross_sample_negatives);
}

static double chance_bits(const ModelConfig *config) {
    return log2(1 + negatives(config));
}

static double chance_accuracy(const ModelConfig *config) {
    return exp2(-chance_bits(config));
}

static double all_codes(const ModelConfig *config) {
    return (double)code_count(&config->objective);
}

static const Statistic STATISTICS[MAX_STATISTICS] = {
    [LOSS] = {"loss", UNIT_BITS, TERM(CONTRASTIVE_NATS) | TERM(DIVERSITY_NATS) | TERM(AT_PENALTY), FRAMES,
              "loss, bits per masked frame", 3, .in_line = " | loss %.3f"},
    [CONTRASTIVE] = {"loss_contrastive", UNIT_BITS, TERM(CONTRASTIVE_NATS), FRAMES, "  contrastive", 3,
                     .decides_best = true, .baseline = {"chance", chance_bits, "chance_loss"},
                     .in_line = ", contrastive %.3f", .in_bar = " contrastive %.2f",
                     .title = "Contrastive loss", .about = "bits per masked frame"},
    [DIVERSITY] = {"loss_diversity", UNIT_BITS, TERM(DIVERSITY_NATS), FRAMES, "  diversity", 3},
    [PENALTY] = {"loss_penalty", UNIT_BITS, TERM(AT_PENALTY), FRAMES, "  penalty", 3},
    [ACCURACY] = {"accuracy", UNIT_PLAIN, TERM(AT_INFO_NCE + INFO_NCE_CORRECT), FRAMES, "accuracy", 3,
                  .baseline = {"chance", chance_accuracy, "chance_accuracy"}, .in_line = " | accuracy %.3f",
                  .in_bar = " acc %.3f", .title = "Accuracy",
                  .about = "share of masked frames that pick their own target"},
    [PROB_PERPLEXITY] = {"prob_perplexity", UNIT_PLAIN, TERM(PROB_PERPLEXITIES), BATCHES, "prob perplexity",
                         1, .baseline = {"all codes", all_codes}},
    [CODE_PERPLEXITY] = {"code_perplexity", UNIT_PLAIN, TERM(CODE_PERPLEXITIES), BATCHES, "code perplexity",
                         1, .baseline = {"all codes", all_codes}, .in_line = " | perplexity %.1f",
                         .in_bar = " ppl %.0f", .title = "Code perplexity",
                         .about = "codebook entries in use; near zero is a collapse"},
    [DEAD_CODES] = {"dead_codes", UNIT_COUNT, TERM(AT_DEAD_CODES), .label = "dead codes",
                    .since = IN_EVALUATION, .baseline = {"all codes", all_codes}},
    [EQUAL_NEGATIVES] = {"equal_negatives", UNIT_PERCENT, TERM(AT_INFO_NCE + INFO_NCE_EQUAL_NEGATIVES),
                         FRAMES, "negatives equal to their positive", 1},
    [MASKED_SHARE] = {"masked_frames", UNIT_PERCENT, TERM(FRAMES), AT_INFO_NCE + INFO_NCE_CLIP_FRAMES,
                      "frames that are masked", 1},
};

/* It is QuantizeOp.usage. */
static int64_t histogram_size(const ModelConfig *config) {
    return 2 * code_count(&config->objective);
}

/* Summed over the codebooks. */
static double perplexity_of(const ObjectiveConfig *config, const double *usage, double frames) {
    double perplexity = 0;
    for (int64_t group = 0; group < config->latent_groups; group++) {
        double entropy = 0;
        for (int64_t i = 0; i < config->latent_vars; i++)
            entropy += entropy_term(usage[group * config->latent_vars + i] / frames);
        perplexity += exp(entropy);
    }
    return perplexity;
}

/* One clip has too few frames to show how the codebooks are used, so that is taken over all clips together.
 */
static void pool(const ModelConfig *config, double *totals, const double *histogram) {
    const ObjectiveConfig *own = &config->objective;
    const double *chosen = histogram + code_count(own), soft = perplexity_of(own, histogram, totals[FRAMES]);
    totals[PROB_PERPLEXITIES] = totals[BATCHES] * soft;
    totals[CODE_PERPLEXITIES] = totals[BATCHES] * perplexity_of(own, chosen, totals[FRAMES]);
    totals[DIVERSITY_NATS] = own->diversity_weight * totals[FRAMES] * (1 - soft / all_codes(config));
    for (int64_t code = 0; code < code_count(own); code++)
        totals[AT_DEAD_CODES] += chosen[code] == 0;
}

/* A dead codebook makes the task trivial: loss and accuracy then look excellent. Healthy full-size runs dip
 * to a perplexity near 10 for each codebook, so no fraction of the maximum will do as the limit. */
static bool is_collapsed(const Score *score, const ModelConfig *config) {
    const double least_for_a_codebook = 1.5, most_equal = 0.75;
    return score->values[CODE_PERPLEXITY] < least_for_a_codebook * (double)config->objective.latent_groups ||
           score->values[EQUAL_NEGATIVES] > most_equal;
}

/* Among the negatives that differ from their positive. */
static bool is_guessing(const Score *score, const ModelConfig *config) {
    const double nearly = 0.98, different = negatives(config) * (1 - score->values[EQUAL_NEGATIVES]);
    return score->values[CONTRASTIVE] > nearly * log2(1 + different);
}

static void explain_death(const Score *score, const ModelConfig *config, int64_t patience, int64_t update,
                          Error *error) {
    error_set(error,
              "the codebook has collapsed: for %" PRId64 " updates up to %" PRId64 ", the code perplexity "
              "has been %.1f and %.0f%% of the negatives have equalled their positive, so the loss means "
              "nothing. Any checkpoint from before that is kept. Lower optimizer.lr%s, raise "
              "objective.diversity_weight, or put more audio in an update",
              patience, update, score->values[CODE_PERPLEXITY], 100 * score->values[EQUAL_NEGATIVES],
              config->objective.penalty_weight > 0 ? " or objective.penalty_weight" : "");
}

static void warn_of_collapse(const Score *score) {
    log_warning("the codebook looks collapsed: the code perplexity is %.1f", score->values[CODE_PERPLEXITY]);
}

static void warn_of_guessing(const Score *score, int64_t updates_since_warmup) {
    log_warning("the contrastive loss is still at chance (%.2f bits) %" PRId64
                " updates after warm-up. Small "
                "models in BASE's style can take 500 to start; if it stays, check optimizer.lr and the audio",
                score->values[CONTRASTIVE], updates_since_warmup);
}

static void borrow_conditions(ModelConfig *config, const ModelConfig *from, bool is_run) {
    config->mask_prob = from->mask_prob;
    config->mask_length = from->mask_length;
    config->objective.num_negatives = from->objective.num_negatives;
    config->objective.cross_sample_negatives = from->objective.cross_sample_negatives;
    if (is_run) {
        config->objective.diversity_weight = from->objective.diversity_weight;
        config->objective.penalty_weight = from->objective.penalty_weight;
    }
}

static const char *difference(const ModelConfig *a, const ModelConfig *b) {
    if (a->mask_prob != b->mask_prob || a->mask_length != b->mask_length || negatives(a) != negatives(b))
        return "have different masks or negatives, so their losses do not compare";
    if (a->objective.diversity_weight != b->objective.diversity_weight ||
        a->objective.penalty_weight != b->objective.penalty_weight)
        return "give the loss's terms different weights, so compare the contrastive term";
    return NULL;
}

static json_t *conditions(const ModelConfig *config) {
    return json_pack("{s:f, s:I, s:I, s:I}", "mask_prob", config->mask_prob, "mask_length",
                     (json_int_t)config->mask_length, "num_negatives",
                     (json_int_t)config->objective.num_negatives, "cross_sample_negatives",
                     (json_int_t)config->objective.cross_sample_negatives);
}

const Scoring WAV2VEC2_SCORING = {
    .statistics = STATISTICS,
    .histogram_size = histogram_size,
    .pool = pool,
    .is_collapsed = is_collapsed,
    .is_guessing = is_guessing,
    .explain_death = explain_death,
    .warn_of_collapse = warn_of_collapse,
    .warn_of_guessing = warn_of_guessing,
    .collapse_note = "the codebook has collapsed by update %s, so loss and accuracy mean nothing.",
    .borrow_conditions = borrow_conditions,
    .default_conditions = "the masks and negatives of BASE's recipe",
    .difference = difference,
    .conditions = conditions,
};
