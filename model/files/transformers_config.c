#include "model/files/transformers_config.h"

#include "base/files.h"
#include "model/config_keys.h"
#include "model/families.h"
#include "model/objectives/registry.h"

#include <string.h>
#include <sys/stat.h>

#define PROCESSOR_CONFIG_FILE "processor_config.json"

/* The network's shape and dropouts: our settings under other names, with the defaults of
 * Wav2Vec2Config. */
static const ConfigKey KEYS[] = {
    {"conv_kernel", KEY_SIZES, CONFIG_FIELD(conv_kernel), "[10, 3, 3, 3, 3, 2, 2]"},
    {"conv_stride", KEY_SIZES, CONFIG_FIELD(conv_stride), "[5, 2, 2, 2, 2, 2, 2]"},
    {"conv_bias", KEY_FLAG, CONFIG_FIELD(conv_bias), "false"},
    {"do_stable_layer_norm", KEY_FLAG, CONFIG_FIELD(layer_norm_first), "false"},
    {"hidden_size", KEY_INTEGER, CONFIG_FIELD(encoder_embed_dim), "768"},
    {"intermediate_size", KEY_INTEGER, CONFIG_FIELD(encoder_ffn_embed_dim), "3072"},
    {"num_hidden_layers", KEY_INTEGER, CONFIG_FIELD(encoder_layers), "12"},
    {"num_attention_heads", KEY_INTEGER, CONFIG_FIELD(encoder_attention_heads), "12"},
    {"num_conv_pos_embeddings", KEY_INTEGER, CONFIG_FIELD(conv_pos), "128"},
    {"num_conv_pos_embedding_groups", KEY_INTEGER, CONFIG_FIELD(conv_pos_groups), "16"},
    {"hidden_dropout", KEY_REAL, CONFIG_FIELD(dropout), "0.1"},
    {"attention_dropout", KEY_REAL, CONFIG_FIELD(attention_dropout), "0.1"},
    {"activation_dropout", KEY_REAL, CONFIG_FIELD(activation_dropout), "0.1"},
    {"layerdrop", KEY_REAL, CONFIG_FIELD(encoder_layerdrop), "0.1"},
    {"feat_proj_dropout", KEY_REAL, CONFIG_FIELD(dropout_input), "0"},
    {"normalize_epsilon", KEY_REAL, CONFIG_FIELD(normalize_epsilon), "1e-7"}, /* only w2v knows this */
    {0},
};

static const Restriction MODEL_RESTRICTIONS[] = {
    {"add_adapter", "[false]", "adapters"},
    {"adapter_attn_dim", "[]", "adapters"},
    {"hidden_act", "[\"gelu\", \"gelu_python\"]", "other activations than the exact GELU"},
    {"feat_extract_activation", "[\"gelu\", \"gelu_python\"]", "other activations than the exact GELU"},
    {"feat_extract_norm", "[\"group\", \"layer\"]", "other norms than \"group\" and \"layer\""},
    {"layer_norm_eps", "[1e-5]", "other values than 1e-5"},
    {"conv_pos_batch_norm", "[false]", "a batch norm in the positional convolution"},
    {"quantization_config", "[]", "quantized weights"},
    {0},
};

static const Restriction PREPROCESSOR_RESTRICTIONS[] = {
    {"sampling_rate", "[16000]", "models for sample rates other than 16 kHz"},
    {"feature_size", "[1]", "other input than waveforms"},
    {"do_normalize", "[true, false]", "other values than true and false"},
    {0},
};

Phrase transformers_class(const ModelConfig *config, bool has_head) {
    return phrase("%s%s", family_of(config)->class_stem,
                  has_head ? objective_of(config)->spellings->class_suffix : "Model");
}

json_t *transformers_model_json(const ModelConfig *config) {
    const Spellings *spellings = objective_of(config)->spellings;
    BlockSizes widths = {.count = config->conv_kernel.count};
    for (int64_t i = 0; i < widths.count; i++)
        widths.items[i] = config->conv_dim;
    json_t *json =
        json_pack("{s:s, s:[s], s:s, s:s, s:f, s:i, s:s, s:o}", "model_type", family_of(config)->model_type,
                  "architectures", transformers_class(config, true).chars, "hidden_act", "gelu",
                  "feat_extract_activation", "gelu", "layer_norm_eps", 1e-5, "mask_time_min_masks", 2,
                  "feat_extract_norm", config->extractor_mode == EXTRACTOR_LAYER_NORM ? "layer" : "group",
                  "conv_dim", sizes_json(&widths));
    write_config_keys(json, KEYS, config);
    if (spellings->write_transformers)
        spellings->write_transformers(json, config);
    return json;
}

/* A group norm takes its statistics over padding too, so transformers must not be told to mask any. */
static json_t *preprocessor_json(const ModelConfig *config, bool normalize) {
    return json_pack("{s:s, s:i, s:i, s:f, s:s, s:b, s:b}", "feature_extractor_type",
                     "Wav2Vec2FeatureExtractor", "feature_size", 1, "sampling_rate", SAMPLE_RATE,
                     "padding_value", 0.0, "padding_side", "right", "do_normalize", normalize,
                     "return_attention_mask", config->extractor_mode == EXTRACTOR_LAYER_NORM);
}

bool write_transformers_configs(const char *folder, json_t *model, const ModelConfig *config, bool normalize,
                                Error *error) {
    return json_write_file(in_folder(folder, MODEL_CONFIG_FILE).chars, model, error) &&
           json_write_file(in_folder(folder, PREPROCESSOR_CONFIG_FILE).chars,
                           preprocessor_json(config, normalize), error);
}

/* A link that leads nowhere is an error, not an absent file. */
bool read_optional_json(const char *folder, const char *name, json_t **json, Error *error) {
    const PathText path = in_folder(folder, name);
    struct stat status;
    *json = NULL;
    return lstat(path.chars, &status) != 0 || json_read_object(path.chars, json, error);
}

static bool parse_model(const json_t *json, ModelConfig *config, Error *error) {
    const json_t *listed = find_option(json, "conv_dim");
    BlockSizes widths = {7, {512, 512, 512, 512, 512, 512, 512}};
    const Spellings *own = objective_of(config)->spellings;
    const char *type = json_string_value(find_option(json, "model_type"));
    if (type && !set_family(config, type))
        return FAIL(error, "model_type is \"%.100s\", and w2v supports only wav2vec2", type);
    if (!check_restrictions(json, MODEL_RESTRICTIONS, error) ||
        !read_config_keys(json, KEYS, config, error) ||
        !OBJECTIVES[PRETRAINING]->spellings->read_transformers(json, config, error) ||
        (own->read_transformers && !own->read_transformers(json, config, error)))
        return false;
    if (listed && !parse_sizes_json(listed, &widths))
        return FAIL(error, "conv_dim must be a list of 1 to %d whole numbers", MAX_CONV_BLOCKS);
    const char *norm = json_string_value(json_object_get(json, "feat_extract_norm"));
    config->extractor_mode = norm && strcmp(norm, "layer") == 0 ? EXTRACTOR_LAYER_NORM : EXTRACTOR_GROUP_NORM;
    return take_block_widths(config, &widths, error);
}

bool read_transformers_config(const char *folder, ModelConfig *config, Error *error) {
    const PathText path = in_folder(folder, MODEL_CONFIG_FILE);
    json_t *json;
    if (!read_optional_json(folder, MODEL_CONFIG_FILE, &json, error))
        return false;
    if (!json)
        return FAIL(error, "%s is missing; it must be in the folder of the weights", path.chars);
    if (find_option(json, "transformers_version")) /* it was saved there, and may have been trained there */
        json_object_del(json, "normalize_epsilon");
    const bool ok = parse_model(json, config, error);
    json_decref(json);
    return ok || FAIL_IN(error, "%s", path.chars);
}

/* transformers 5 saves a processor's feature extractor inside the processor's own file, and prefers that. */
bool read_transformers_preprocessor(const char *folder, bool *normalize, bool *is_assumed, Error *error) {
    json_t *processor, *own = NULL;
    bool ok = read_optional_json(folder, PROCESSOR_CONFIG_FILE, &processor, error);
    const json_t *nested = find_option(processor, "feature_extractor");
    if (ok && !nested)
        ok = read_optional_json(folder, PREPROCESSOR_CONFIG_FILE, &own, error);
    const json_t *json = nested ? nested : own;
    if (ok && !check_restrictions(json, PREPROCESSOR_RESTRICTIONS, error))
        ok = FAIL_IN(error, "%s/%s", folder, nested ? PROCESSOR_CONFIG_FILE : PREPROCESSOR_CONFIG_FILE);
    *normalize = !json_is_false(json_object_get(json, "do_normalize"));
    *is_assumed = json == NULL;
    json_decref(processor);
    json_decref(own);
    return ok;
}
