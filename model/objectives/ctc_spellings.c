/* Fine-tuning's options and tensors, as transformers and fairseq call them. */
#include "model/config_keys.h"
#include "model/objectives/ctc_layout.h"

/* They are only written. The weights tell the classes and the vocabulary the blank, and a run has its own
 * settings for the rest. */
static const ConfigKey TRANSFORMERS_KEYS[] = {
    {"vocab_size", KEY_INTEGER, CONFIG_FIELD(classes)},
    {"pad_token_id", KEY_INTEGER, CONFIG_FIELD(blank)},
    {"final_dropout", KEY_REAL, CONFIG_FIELD(final_dropout)},
    {"mask_time_prob", KEY_REAL, CONFIG_FIELD(mask_prob)},
    {"mask_time_length", KEY_INTEGER, CONFIG_FIELD(mask_length)},
    {"mask_feature_prob", KEY_REAL, CONFIG_FIELD(mask_channel_prob)},
    {"mask_feature_length", KEY_INTEGER, CONFIG_FIELD(mask_channel_length)},
    {0},
};

static const Renaming FAIRSEQ_TENSORS[] = {{"w2v_encoder.proj.", "lm_head."}, {0}};

static void write_transformers(json_t *options, const ModelConfig *config) {
    write_config_keys(options, TRANSFORMERS_KEYS, config);
    json_object_set_new(options, "ctc_loss_reduction", json_string("sum"));
    json_object_set_new(options, "ctc_zero_infinity", json_true());
}

const Spellings CTC_SPELLINGS = {"ForCTC", "lm_head.bias", .write_transformers = write_transformers,
                                 .fairseq_tensors = FAIRSEQ_TENSORS};
