/* Pretraining's options and tensors, as transformers and fairseq call them. */
#include "model/config_keys.h"
#include "model/objectives/wav2vec2_layout.h"

/* transformers' mask_time_prob is for fine-tuning, which reads it unasked: published models have 0.05 to 0.1.
 * So it is neither written from pretraining's masks nor read as them. */
#define FINE_TUNING_MASK_PROB 0.05

/* With the defaults of each program's Wav2Vec2Config. */
static const ConfigKey TRANSFORMERS_KEYS[] = {
    {"num_codevector_groups", KEY_INTEGER, OBJECTIVE_FIELD(latent_groups), "2"},
    {"num_codevectors_per_group", KEY_INTEGER, OBJECTIVE_FIELD(latent_vars), "320"},
    {"codevector_dim", KEY_INTEGER, OBJECTIVE_FIELD(latent_dim), "256"},
    {"proj_codevector_dim", KEY_INTEGER, OBJECTIVE_FIELD(final_dim), "256"},
    {"num_negatives", KEY_INTEGER, OBJECTIVE_FIELD(num_negatives), "100"},
    {"contrastive_logits_temperature", KEY_REAL, OBJECTIVE_FIELD(logit_temp), "0.1"},
    {"diversity_loss_weight", KEY_REAL, OBJECTIVE_FIELD(diversity_weight), "0.1"},
    {"feat_quantizer_dropout", KEY_REAL, CONFIG_FIELD(dropout_features), "0"},
    {0},
};

static const ConfigKey FAIRSEQ_KEYS[] = {
    {"final_dim", KEY_INTEGER, OBJECTIVE_FIELD(final_dim), "0"},
    {"latent_groups", KEY_INTEGER, OBJECTIVE_FIELD(latent_groups), "2"},
    {"latent_vars", KEY_INTEGER, OBJECTIVE_FIELD(latent_vars), "320"},
    {"latent_dim", KEY_INTEGER, OBJECTIVE_FIELD(latent_dim), "0"},
    {"logit_temp", KEY_REAL, OBJECTIVE_FIELD(logit_temp), "0.1"},
    {"num_negatives", KEY_INTEGER, OBJECTIVE_FIELD(num_negatives), "100"},
    {"cross_sample_negatives", KEY_INTEGER, OBJECTIVE_FIELD(cross_sample_negatives), "0"},
    {0},
};

static const Restriction FAIRSEQ_RESTRICTIONS[] = {
    {"quantize_targets", "[true]", "pretraining without a quantizer"},
    {"quantize_input", "[false]", "a quantizer before the transformer"},
    {"quantizer_depth", "[1]", "a quantizer of several layers"},
    {"target_glu", "[false]", "a gate on the targets"},
    {0},
};

static const Renaming FAIRSEQ_TENSORS[] = {
    {"quantizer.vars", "quantizer.codevectors"}, {"final_proj.", "project_hid."}, {0}};

static bool read_transformers(const json_t *options, ModelConfig *config, Error *error) {
    config->objective.penalty_weight = 0; /* transformers' loss has no such term */
    return read_config_keys(options, TRANSFORMERS_KEYS, config, error);
}

static void write_transformers(json_t *options, const ModelConfig *config) {
    ModelConfig explicit = *config;
    explicit.objective.latent_dim = quantized_dim(&config->objective);
    write_config_keys(options, TRANSFORMERS_KEYS, &explicit);
    json_object_set_new(options, "mask_time_prob", json_real(FINE_TUNING_MASK_PROB));
}

/* Only scores use the loss's weights, so anything but two numbers leaves ours. */
static bool read_fairseq(const json_t *options, json_t *loss_weights, ModelConfig *config, Error *error) {
    if (!check_restrictions(options, FAIRSEQ_RESTRICTIONS, error) ||
        !read_config_keys(options, FAIRSEQ_KEYS, config, error))
        return false;
    if (config->objective.final_dim <= 0)
        config->objective.final_dim = config->encoder_embed_dim;
    double diversity, penalty;
    if (loss_weights && json_unpack(loss_weights, "[FF]", &diversity, &penalty) == 0) {
        config->objective.diversity_weight = diversity;
        config->objective.penalty_weight = penalty;
    }
    return true;
}

const Spellings WAV2VEC2_SPELLINGS = {"ForPreTraining", .read_transformers = read_transformers,
                                      write_transformers, read_fairseq, FAIRSEQ_TENSORS};
