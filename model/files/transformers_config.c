#include "model/files/transformers_config.h"

#include "base/files.h"
#include "base/json.h"

#include <stddef.h>
#include <stdlib.h>

#define FIELD(name) offsetof(ModelConfig, name)

/* The keys that are our settings under another name. */
static const struct {
    const char *name;
    enum { INTEGER, REAL, FLAG, SIZES } kind;
    size_t offset;
} KEYS[] = {
    {"conv_kernel", SIZES, FIELD(conv_kernel)},
    {"conv_stride", SIZES, FIELD(conv_stride)},
    {"conv_bias", FLAG, FIELD(conv_bias)},
    {"do_stable_layer_norm", FLAG, FIELD(layer_norm_first)},
    {"hidden_size", INTEGER, FIELD(encoder_embed_dim)},
    {"intermediate_size", INTEGER, FIELD(encoder_ffn_embed_dim)},
    {"num_hidden_layers", INTEGER, FIELD(encoder_layers)},
    {"num_attention_heads", INTEGER, FIELD(encoder_attention_heads)},
    {"num_conv_pos_embeddings", INTEGER, FIELD(conv_pos)},
    {"num_conv_pos_embedding_groups", INTEGER, FIELD(conv_pos_groups)},
    {"num_codevector_groups", INTEGER, FIELD(latent_groups)},
    {"num_codevectors_per_group", INTEGER, FIELD(latent_vars)},
    {"codevector_dim", INTEGER, FIELD(latent_dim)},
    {"proj_codevector_dim", INTEGER, FIELD(final_dim)},
    {"num_negatives", INTEGER, FIELD(num_negatives)},
    {"contrastive_logits_temperature", REAL, FIELD(logit_temp)},
    {"diversity_loss_weight", REAL, FIELD(diversity_weight)},
    {"hidden_dropout", REAL, FIELD(dropout)},
    {"attention_dropout", REAL, FIELD(attention_dropout)},
    {"activation_dropout", REAL, FIELD(activation_dropout)},
    {"layerdrop", REAL, FIELD(encoder_layerdrop)},
    {"feat_proj_dropout", REAL, FIELD(dropout_input)},
    {"feat_quantizer_dropout", REAL, FIELD(dropout_features)},
    {"mask_time_prob", REAL, FIELD(mask_prob)},
    {"mask_time_length", INTEGER, FIELD(mask_length)},
};

static json_t *sizes_json(const BlockSizes *sizes) {
    json_t *list = json_array();
    for (int64_t i = 0; i < sizes->count; i++)
        json_array_append_new(list, json_integer(sizes->items[i]));
    return list;
}

static json_t *model_json(ModelConfig config) {
    BlockSizes widths = {.count = config.conv_kernel.count};
    for (int64_t i = 0; i < widths.count; i++)
        widths.items[i] = config.conv_dim;
    config.latent_dim = quantized_dim(&config);
    json_t *json = json_pack(
        "{s:s, s:[s], s:s, s:s, s:f, s:i, s:s, s:o}", "model_type", "wav2vec2", "architectures",
        "Wav2Vec2ForPreTraining", "hidden_act", "gelu", "feat_extract_activation", "gelu", "layer_norm_eps",
        1e-5, "mask_time_min_masks", 2, "feat_extract_norm",
        config.extractor_mode == EXTRACTOR_LAYER_NORM ? "layer" : "group", "conv_dim", sizes_json(&widths));
    for (int64_t i = 0; i < COUNT_OF(KEYS); i++) {
        const void *field = (const char *)&config + KEYS[i].offset;
        json_object_set_new(json, KEYS[i].name,
                            KEYS[i].kind == INTEGER ? json_integer(*(const int64_t *)field)
                            : KEYS[i].kind == REAL  ? json_real(*(const double *)field)
                            : KEYS[i].kind == FLAG  ? json_boolean(*(const bool *)field)
                                                    : sizes_json(field));
    }
    return json;
}

/* A group norm takes its statistics over padding too, so transformers must not be told to mask any. */
static json_t *preprocessor_json(const ModelConfig *config, bool normalize) {
    return json_pack("{s:s, s:i, s:i, s:f, s:s, s:b, s:b}", "feature_extractor_type",
                     "Wav2Vec2FeatureExtractor", "feature_size", 1, "sampling_rate", SAMPLE_RATE,
                     "padding_value", 0.0, "padding_side", "right", "do_normalize", normalize,
                     "return_attention_mask", config->extractor_mode == EXTRACTOR_LAYER_NORM);
}

bool write_transformers_configs(const char *folder, const ModelConfig *config, bool normalize, Error *error) {
    char *model = path_join(folder, MODEL_CONFIG_FILE),
         *preprocessor = path_join(folder, PREPROCESSOR_CONFIG_FILE);
    const bool ok = json_write_file(model, model_json(*config), error) &&
                    json_write_file(preprocessor, preprocessor_json(config, normalize), error);
    free(model);
    free(preprocessor);
    return ok;
}
