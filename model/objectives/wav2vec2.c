#include "model/objectives/wav2vec2.h"

static void declare(ParameterTable *table, Affine *parts, const ModelConfig *config) {
    const ObjectiveConfig *own = &config->objective;
    declare_prefix(table, "project_q.");
    declare_projection(table, &parts[TARGET_PROJECTION], own->final_dim, quantized_dim(own));
    declare_prefix(table, "quantizer.");
    declare_rows(table, &parts[CODEBOOK].weight, "codevectors", code_count(own),
                 quantized_dim(own) / own->latent_groups, (Start){START_POSITIVE, 1});
    declare_prefix(table, "quantizer.weight_proj.");
    declare_linear(table, &parts[CODE_PROJECTION], code_count(own), config->conv_dim,
                   (Start){START_NORMAL, 1}, (Start){START_CONSTANT, 0});
    declare_prefix(table, "project_hid.");
    declare_projection(table, &parts[PREDICTION_PROJECTION], own->final_dim, config->encoder_embed_dim);
}

/* Like the other terms, it counts once for each masked frame. */
static FeaturePenalty penalty(const Pass *pass) {
    return (FeaturePenalty){pass->config->objective.penalty_weight *
                                (double)masked_total(sole_batch(pass)->masked),
                            tensor_cols(pass->totals, AT_PENALTY, 1)};
}

static Tensor forward(const Pass *pass, void *activations, Tensor features, Tensor context) {
    Wav2Vec2 *own = activations;
    const Tensor targets = quantizer_forward(pass, &own->quantizer, at_masked_frames(pass, features));
    contrastive_forward(pass, &own->contrastive, at_masked_frames(pass, context), targets,
                        own->quantizer.choice.codes);
    return own->quantizer.choice.codes;
}

static Tensor backward(const Pass *pass, const void *activations, Tensor d_context) {
    const Wav2Vec2 *own = activations;
    const ContrastiveGradients loss = contrastive_backward(pass, &own->contrastive);
    from_masked_frames(pass, loss.d_input, d_context, OVERWRITE);
    return quantizer_backward(pass, &own->quantizer, loss.d_targets);
}

static bool check(const ModelConfig *config, Error *error) {
    const ObjectiveConfig *own = &config->objective;
    if (config->mask_prob == 0)
        return FAIL(error,
                    "objective.mask_prob must be above 0, since pretraining predicts the masked frames");
    if (own->num_negatives + own->cross_sample_negatives == 0)
        return FAIL(error, "objective.num_negatives and objective.cross_sample_negatives cannot both be 0");
    if (own->latent_temp[2] > 1)
        return FAIL(error, "objective.latent_temp is start, floor, decay, and the decay must be at most 1");
    return check_divides("objective.latent_groups", own->latent_groups,
                         own->latent_dim ? "objective.latent_dim" : "objective.final_dim", quantized_dim(own),
                         error);
}

static void describe_start(Text *text, const ModelConfig *config, const ModelConfig *trained,
                           int64_t updates) {
    text_append(text, ", at Gumbel temperature %g", gumbel_temperature(&config->objective, 0));
    if (trained)
        text_append(text, " (the model's had reached %.3g)",
                    gumbel_temperature(&trained->objective, updates));
}

static int64_t codebook_count(const ModelConfig *config) {
    return config->objective.latent_groups;
}

const Objective WAV2VEC2 = {
    .head = {declare, sizeof(Wav2Vec2), penalty, forward, backward, code_logits, .scores_features = true},
    .needs = {.reads_only_masked = true},
    .title = "wav2vec 2.0 pretraining",
    .help = "pretrains on audio alone",
    .choice_groups = codebook_count,
    .scoring = &WAV2VEC2_SCORING,
    .spellings = &WAV2VEC2_SPELLINGS,
    .check = check,
    .describe_start = describe_start,
};
