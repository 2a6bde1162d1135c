#include "src/settings/fairseq_options.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

#define IN_MODEL(key) "model." #key, "model." #key
#define IN_OBJECTIVE(key) "model." #key, "objective." #key
#define IN_SECONDS .conversion = "in seconds: divide by 16000"
#define BY_UPDATE .conversion = "the world size times update_freq"

const FairseqOption FAIRSEQ_OPTIONS[] = {
    {"common.seed", "run.seed"},
    {"common.log_interval", "run.log_interval"},
    {"checkpoint.save_dir", "run.dir"},
    {"checkpoint.save_interval_updates", "run.save_interval_updates", NULL, "1000"},
    {"checkpoint.keep_interval_updates", "run.keep_checkpoints", .conversion = "0 keeps all"},
    {"checkpoint.finetune_from_model", "run.init"},
    {"model.w2v_path", "run.init", NULL, ""},
    {"dataset.validate_interval_updates", "run.validate_interval_updates", NULL, "1000"},
    {"model.checkpoint_activations", "run.recompute", .conversion = "auto, true or false"},

    {"task.data", "data.train", .conversion = "the manifest itself, such as DIR/train.tsv"},
    {"dataset.train_subset", "data.train", .conversion = "the path of the manifest"},
    {"dataset.valid_subset", "data.valid", .conversion = "the path of the manifest"},
    {"task.normalize", "data.normalize", "false"},
    {"task.min_sample_size", "data.min_seconds", IN_SECONDS},
    {"task.max_sample_size", "data.max_seconds", IN_SECONDS},
    {"dataset.max_tokens", "data.batch_seconds", IN_SECONDS},
    {"dataset.batch_size", "data.max_clips"},
    {"dataset.max_sentences", "data.max_clips"},
    {"optimization.update_freq", "data.batches_per_update", BY_UPDATE},
    {"distributed_training.distributed_world_size", "data.batches_per_update", BY_UPDATE},

    {"model.extractor_mode", "model.extractor_mode", .conversion = "group_norm in place of default"},
    {"model.conv_feature_layers", "model.conv_kernel",
     .conversion = "with model.conv_stride and model.conv_dim"},
    {IN_MODEL(conv_bias)},
    {IN_MODEL(layer_norm_first)},
    {IN_MODEL(encoder_layers)},
    {IN_MODEL(encoder_embed_dim)},
    {IN_MODEL(encoder_ffn_embed_dim)},
    {IN_MODEL(encoder_attention_heads)},
    {IN_MODEL(conv_pos)},
    {IN_MODEL(conv_pos_groups)},
    {IN_MODEL(dropout), "0.1", "0"},
    {IN_MODEL(attention_dropout), "0.1", "0"},
    {IN_MODEL(activation_dropout), "0", "0"},
    {IN_MODEL(dropout_input), "0", "0"},
    {IN_MODEL(dropout_features), "0"},
    {IN_MODEL(final_dropout), NULL, "0"},
    {IN_MODEL(encoder_layerdrop), "0"},
    {"model.layerdrop", "model.encoder_layerdrop", NULL, "0"},
    {IN_MODEL(feature_grad_mult), "1", "0"},

    {IN_OBJECTIVE(final_dim), .conversion = "a width, never 0"},
    {IN_OBJECTIVE(latent_groups)},
    {IN_OBJECTIVE(latent_vars)},
    {IN_OBJECTIVE(latent_dim)},
    {IN_OBJECTIVE(latent_temp)},
    {IN_OBJECTIVE(logit_temp)},
    {IN_OBJECTIVE(mask_prob), "0.65", "0.5"},
    {IN_OBJECTIVE(mask_length), "10", "10"},
    {IN_OBJECTIVE(mask_channel_prob), NULL, "0"},
    {IN_OBJECTIVE(mask_channel_length), NULL, "10"},
    {IN_OBJECTIVE(num_negatives)},
    {IN_OBJECTIVE(cross_sample_negatives)},
    {"model.apply_mask", "objective.mask_prob", .conversion = "0 masks nothing"},
    {"criterion.loss_weights", "objective.diversity_weight",
     .conversion = "and objective.penalty_weight for the second weight"},

    {"optimization.lr", "optimizer.lr"},
    {"optimization.max_update", "optimizer.max_update"},
    {"optimization.clip_norm", "optimizer.clip_norm"},
    {"optimizer.adam_betas", "optimizer.adam_betas", "0.9, 0.999", "0.9, 0.999"},
    {"optimizer.adam_eps", "optimizer.adam_eps", "1e-8", "1e-8"},
    {"optimizer.weight_decay", "optimizer.weight_decay", "0", "0"},
    {"model.freeze_finetune_updates", "optimizer.freeze_finetune_updates"},
    {"lr_scheduler.warmup_updates", "optimizer.warmup_updates"},
    {"lr_scheduler.phase_ratio", "optimizer.phase_ratio"},
    {"lr_scheduler.warmup_steps", "optimizer.phase_ratio", .conversion = "as shares of max_update"},
    {"lr_scheduler.hold_steps", "optimizer.phase_ratio", .conversion = "as shares of max_update"},
    {"lr_scheduler.decay_steps", "optimizer.phase_ratio", .conversion = "as shares of max_update"},
    {"lr_scheduler", "optimizer.schedule", .conversion = "linear in place of polynomial_decay"},
};

const int64_t FAIRSEQ_OPTION_COUNT = COUNT_OF(FAIRSEQ_OPTIONS);

typedef struct {
    const char *name, *text;
} Remark;

static const Remark FIXED_VALUES[] = {
    {"task.sample_rate", "16000"},
    {"model.layer_type", "transformer"},
    {"model.activation_fn", "gelu"},
    {"model.pos_enc_type", "abs"},
    {"model.pos_conv_depth", "1"},
    {"model.quantize_input", "false"},
    {"model.quantizer_depth", "1"},
    {"model.target_glu", "false"},
    {"model.negatives_from_everywhere", "false"},
    {"model.codebook_negatives", "0"},
    {"model.mask_selection", "static"},
    {"model.mask_channel_selection", "static"},
    {"model.mask_channel_prob", "0"}, /* in pretraining */
    {"model.mask_channel_before", "false"},
    {"model.no_mask_overlap", "false"},
    {"model.no_mask_channel_overlap", "false"},
    {"model.mask_dropout", "0"},
    {"model.require_same_masks", "true"},
    {"model.zero_mask", "false"},
    {"model.drop_path", "0"},
    {"model.layer_decay", "1"},
    {"model.blank_weight", "0"},
    {"model.no_pretrained_weights", "false"},
    {"lr_scheduler.init_lr_scale", "0.01"},
    {"lr_scheduler.end_learning_rate", "0"},
    {"lr_scheduler.power", "1"},
    {0},
};

static const Remark ADVICE[] = {
    {"defaults", "the files that it names were not read"},
    {"common.fp16", "run.precision is bf16 where that is faster"},
    {"common.bf16", "run.precision is bf16 where that is faster"},
    {"common.log_format", "every run writes metrics.jsonl"},
    {"common.tensorboard_logdir", "see w2v-eval report"},
    {"checkpoint.restore_file", "a run resumes by itself; see also run.init and run.resume_from"},
    {"checkpoint.save_interval", "it counts epochs; see run.save_interval_updates"},
    {"checkpoint.best_checkpoint_metric",
     "the best has the lowest loss, or with ctc the lowest objective.error_rate"},
    {"dataset.validate_interval", "it counts epochs; see run.validate_interval_updates"},
    {"dataset.num_workers", "data.workers adapts to the machine"},
    {"optimization.max_epoch", "see optimizer.max_update"},
    {"criterion.wer_kenlm_model", "validation is greedy; see w2v-eval transcribe --lm"},
    {0},
};

static const char *remark_on(const Remark *remarks, const char *name) {
    while (remarks->name && strcmp(remarks->name, name) != 0)
        remarks++;
    return remarks->text;
}

const char *fixed_value_of(const char *name) {
    return remark_on(FIXED_VALUES, name);
}

const char *advice_on(const char *name) {
    return remark_on(ADVICE, name);
}

static const char *plain_spelling(const char *value) {
    return !strcasecmp(value, "yes") || !strcasecmp(value, "on")   ? "true"
           : !strcasecmp(value, "no") || !strcasecmp(value, "off") ? "false"
                                                                   : value;
}

bool means_the_same(const char *value, const char *other) {
    double a, b;
    return parse_real(value, &a) && parse_real(other, &b)
               ? a == b
               : strcasecmp(plain_spelling(value), plain_spelling(other)) == 0;
}
