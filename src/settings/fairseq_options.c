#include "src/settings/fairseq_options.h"

#include "base/numbers.h"

#include <string.h>

#define IN_MODEL(key) "model." #key, "model." #key
#define IN_OBJECTIVE(key) "model." #key, "objective." #key
#define IN_SECONDS .conversion = "in seconds: divide by 16000"
#define STARTING_MODEL .conversion = "the one model to start from"
#define BY_UPDATE .conversion = "the world size times update_freq"

const FairseqOption FAIRSEQ_OPTIONS[] = {
    {"common.seed", "run.seed", OPTION_INTEGER},
    {"common.log_interval", "run.log_interval", OPTION_INTEGER},
    {"checkpoint.save_dir", "run.dir", OPTION_TEXT},
    {"checkpoint.save_interval_updates", "run.save_interval_updates", OPTION_INTEGER, NULL, "1000"},
    {"checkpoint.keep_interval_updates", "run.keep_checkpoints", OPTION_INTEGER, .conversion = "0 keeps all"},
    {"checkpoint.finetune_from_model", "run.init", OPTION_TEXT | OR_NULL, STARTING_MODEL},
    {"checkpoint.patience", "run.patience", OPTION_INTEGER, .conversion = "0 runs to the end"},
    {"model.w2v_path", "run.init", OPTION_TEXT, STARTING_MODEL},
    {"dataset.validate_interval_updates", "run.validate_interval_updates", OPTION_INTEGER, NULL, "1000"},
    {"model.checkpoint_activations", "run.recompute", OPTION_FLAG, .conversion = "auto, true or false"},

    {"task.data", "data.train", OPTION_TEXT, .conversion = "the manifest itself, such as DIR/train.tsv"},
    {"dataset.train_subset", "data.train", OPTION_TEXT, .conversion = "the path of the manifest"},
    {"dataset.valid_subset", "data.valid", OPTION_TEXT, .conversion = "the path of the manifest"},
    {"task.normalize", "data.normalize", OPTION_FLAG, "false"},
    {"task.min_sample_size", "data.min_seconds", OPTION_INTEGER | OR_NULL, IN_SECONDS},
    {"task.max_sample_size", "data.max_seconds", OPTION_INTEGER | OR_NULL, IN_SECONDS},
    {"dataset.max_tokens", "data.batch_seconds", OPTION_INTEGER | OR_NULL, IN_SECONDS},
    {"dataset.batch_size", "data.max_clips", OPTION_INTEGER | OR_NULL},
    {"dataset.max_sentences", "data.max_clips", OPTION_INTEGER | OR_NULL},
    {"optimization.update_freq", "data.batches_per_update", OPTION_INTEGERS, BY_UPDATE},
    {"distributed_training.distributed_world_size", "data.batches_per_update", OPTION_INTEGER, BY_UPDATE},

    {"model.extractor_mode", "model.extractor_mode", OPTION_TEXT,
     .conversion = "group_norm in place of default"},
    {"model.conv_feature_layers", "model.conv_kernel", OPTION_TEXT,
     .conversion = "with model.conv_stride and model.conv_dim"},
    {IN_MODEL(conv_bias), OPTION_FLAG},
    {IN_MODEL(layer_norm_first), OPTION_FLAG},
    {IN_MODEL(encoder_layers), OPTION_INTEGER},
    {IN_MODEL(encoder_embed_dim), OPTION_INTEGER},
    {IN_MODEL(encoder_ffn_embed_dim), OPTION_INTEGER},
    {IN_MODEL(encoder_attention_heads), OPTION_INTEGER},
    {IN_MODEL(conv_pos), OPTION_INTEGER},
    {IN_MODEL(conv_pos_groups), OPTION_INTEGER},
    {IN_MODEL(dropout), OPTION_REAL, "0.1", "0"},
    {IN_MODEL(attention_dropout), OPTION_REAL, "0.1", "0"},
    {IN_MODEL(activation_dropout), OPTION_REAL, "0", "0"},
    {IN_MODEL(dropout_input), OPTION_REAL, "0", "0"},
    {IN_MODEL(dropout_features), OPTION_REAL, "0"},
    {IN_MODEL(final_dropout), OPTION_REAL, NULL, "0"},
    {IN_MODEL(encoder_layerdrop), OPTION_REAL, "0"},
    {"model.layerdrop", "model.encoder_layerdrop", OPTION_REAL, NULL, "0"},
    {IN_MODEL(feature_grad_mult), OPTION_REAL, "1", "0"},

    {IN_OBJECTIVE(final_dim), OPTION_INTEGER, .conversion = "a width, never 0"},
    {IN_OBJECTIVE(latent_groups), OPTION_INTEGER},
    {IN_OBJECTIVE(latent_vars), OPTION_INTEGER},
    {IN_OBJECTIVE(latent_dim), OPTION_INTEGER},
    {IN_OBJECTIVE(latent_temp), OPTION_REALS},
    {IN_OBJECTIVE(logit_temp), OPTION_REAL},
    {IN_OBJECTIVE(mask_prob), OPTION_REAL, "0.65", "0.5"},
    {IN_OBJECTIVE(mask_length), OPTION_INTEGER, "10", "10"},
    {IN_OBJECTIVE(mask_channel_prob), OPTION_REAL, NULL, "0"},
    {IN_OBJECTIVE(mask_channel_length), OPTION_INTEGER, NULL, "10"},
    {IN_OBJECTIVE(num_negatives), OPTION_INTEGER},
    {IN_OBJECTIVE(cross_sample_negatives), OPTION_INTEGER},
    {"model.apply_mask", "objective.mask_prob", OPTION_FLAG, .conversion = "0 masks nothing"},
    {"criterion.loss_weights", "objective.diversity_weight", OPTION_REALS | OR_NULL,
     .conversion = "and objective.penalty_weight for the second weight"},

    {"optimization.lr", "optimizer.lr", OPTION_REALS, "0.25", "0.25"},
    {"optimization.max_update", "optimizer.max_update", OPTION_INTEGER},
    {"optimization.clip_norm", "optimizer.clip_norm", OPTION_REAL},
    {"optimizer.adam_betas", "optimizer.adam_betas", OPTION_ANY, "0.9, 0.999", "0.9, 0.999"},
    {"optimizer.adam_eps", "optimizer.adam_eps", OPTION_REAL, "1e-8", "1e-8"},
    {"optimizer.weight_decay", "optimizer.weight_decay", OPTION_REAL, "0", "0"},
    {"model.freeze_finetune_updates", "optimizer.freeze_finetune_updates", OPTION_INTEGER},
    {"lr_scheduler.warmup_updates", "optimizer.warmup_updates", OPTION_INTEGER},
    {"lr_scheduler.phase_ratio", "optimizer.phase_ratio", OPTION_REALS | OR_NULL},
    {"lr_scheduler.warmup_steps", "optimizer.phase_ratio", OPTION_INTEGER,
     .conversion = "as shares of max_update"},
    {"lr_scheduler.hold_steps", "optimizer.phase_ratio", OPTION_INTEGER,
     .conversion = "as shares of max_update"},
    {"lr_scheduler.decay_steps", "optimizer.phase_ratio", OPTION_INTEGER,
     .conversion = "as shares of max_update"},
    {"lr_scheduler", "optimizer.schedule", OPTION_UNREAD,
     .conversion = "linear in place of polynomial_decay"},
};

const int64_t FAIRSEQ_OPTION_COUNT = COUNT_OF(FAIRSEQ_OPTIONS);

/* Options that bear on training, and have no setting. */
static const struct {
    const char *name;
    OptionType type;
    const char *fixed_value;
} WITHOUT_SETTING[] = {
    {"common.tpu", OPTION_FLAG, "false"},
    {"common.model_parallel_size", OPTION_INTEGER, "1"},
    {"common.quantization_config_path", OPTION_TEXT | OR_NULL, "null"},
    {"distributed_training.ddp_comm_hook", OPTION_TEXT, "none"},
    {"distributed_training.fix_batches_to_gpus", OPTION_FLAG, "false"},
    {"dataset.required_batch_size_multiple", OPTION_INTEGER, "1"},
    {"dataset.required_seq_len_multiple", OPTION_INTEGER, "1"},
    {"dataset.curriculum", OPTION_INTEGER, "0"},
    {"dataset.grouped_shuffling", OPTION_FLAG, "false"},
    {"dataset.update_epoch_batch_itr", OPTION_FLAG, "false"},
    {"dataset.update_ordered_indices_seed", OPTION_FLAG, "false"},
    {"optimization.max_epoch", OPTION_INTEGER, "0"},
    {"optimization.stop_time_hours", OPTION_REAL, "0"},
    {"optimization.stop_min_lr", OPTION_REAL, "-1"},
    {"optimization.use_bmuf", OPTION_FLAG, "false"},
    {"optimization.skip_remainder_batch", OPTION_FLAG | OR_NULL, "false"},
    {"checkpoint.restore_file", OPTION_TEXT, "checkpoint_last.pt"},
    {"checkpoint.continue_once", OPTION_TEXT | OR_NULL, "null"},
    {"checkpoint.reset_dataloader", OPTION_FLAG, "false"},
    {"checkpoint.reset_lr_scheduler", OPTION_FLAG, "false"},
    {"checkpoint.reset_meters", OPTION_FLAG, "false"},
    {"checkpoint.reset_optimizer", OPTION_FLAG, "false"},
    {"checkpoint.optimizer_overrides", OPTION_TEXT, "{}"},
    {"ema.store_ema", OPTION_FLAG, "false"},
    {"task.sample_rate", OPTION_INTEGER, "16000"},
    {"task.labels", OPTION_TEXT | OR_NULL, "null"}, /* in pretraining */
    {"task.enable_padding", OPTION_FLAG, "false"},  /* in pretraining */
    {"task.num_batch_buckets", OPTION_INTEGER, "0"},
    {"task.tpu", OPTION_FLAG, "false"},
    {"task.binarized_dataset", OPTION_FLAG, "false"},
    {"task.multi_corpus_keys", OPTION_TEXT | OR_NULL, "null"},
    {"task.subsample", OPTION_REAL, "1"},
    {"task.autoregressive", OPTION_FLAG, "false"},
    {"task.precompute_mask_indices", OPTION_FLAG, "false"},
    {"model.layer_type", OPTION_TEXT, "transformer"},
    {"model.activation_fn", OPTION_TEXT, "gelu"},
    {"model.attn_type", OPTION_TEXT, ""},
    {"model.pos_enc_type", OPTION_TEXT, "abs"},
    {"model.max_positions", OPTION_INTEGER, "100000"},
    {"model.depthwise_conv_kernel_size", OPTION_INTEGER, "31"},
    {"model.pos_conv_depth", OPTION_INTEGER, "1"},
    {"model.conv_pos_batch_norm", OPTION_FLAG, "false"},
    {"model.crop_seq_to_multiple", OPTION_INTEGER, "1"},
    {"model.adp_num", OPTION_INTEGER, "-1"},
    {"model.adp_dim", OPTION_INTEGER, "64"},
    {"model.adp_act_fn", OPTION_TEXT, "relu"},
    {"model.adp_trf_idx", OPTION_TEXT, "all"},
    {"model.quantize_input", OPTION_FLAG, "false"},
    {"model.same_quantizer", OPTION_FLAG, "false"},
    {"model.quantizer_depth", OPTION_INTEGER, "1"},
    {"model.quantizer_factor", OPTION_INTEGER, "3"},
    {"model.target_glu", OPTION_FLAG, "false"},
    {"model.negatives_from_everywhere", OPTION_FLAG, "false"},
    {"model.codebook_negatives", OPTION_INTEGER, "0"},
    {"model.mask_selection", OPTION_TEXT, "static"},
    {"model.mask_other", OPTION_REAL, "0"},
    {"model.no_mask_overlap", OPTION_FLAG, "false"},
    {"model.mask_min_space", OPTION_INTEGER | OR_NULL, "1"},
    {"model.mask_channel_prob", OPTION_REAL, "0"},       /* in pretraining */
    {"model.mask_channel_length", OPTION_INTEGER, "10"}, /* in pretraining */
    {"model.mask_channel_selection", OPTION_TEXT, "static"},
    {"model.mask_channel_other", OPTION_REAL, "0"},
    {"model.no_mask_channel_overlap", OPTION_FLAG, "false"},
    {"model.mask_channel_min_space", OPTION_INTEGER | OR_NULL, "1"},
    {"model.mask_channel_before", OPTION_FLAG, "false"},
    {"model.mask_dropout", OPTION_REAL, "0"},
    {"model.require_same_masks", OPTION_FLAG, "true"},
    {"model.zero_mask", OPTION_FLAG, "false"},
    {"model.drop_path", OPTION_REAL, "0"},
    {"model.layer_decay", OPTION_REAL, "1"},
    {"model.freeze_regex", OPTION_TEXT | OR_NULL, "null"},
    {"model.blank_weight", OPTION_REAL, "0"},
    {"model.blank_mode", OPTION_TEXT, "add"},
    {"model.no_pretrained_weights", OPTION_FLAG, "false"},
    {"model.load_ema", OPTION_FLAG, "false"},
    {"model.w2v_args", OPTION_ANY, "null"},
    {"optimizer.fp16_adam_stats", OPTION_FLAG, "false"},
    {"lr_scheduler.init_lr_scale", OPTION_REAL, "0.01"},
    {"lr_scheduler.end_learning_rate", OPTION_REAL, "0"},
    {"lr_scheduler.power", OPTION_REAL, "1"},
    {"lr_scheduler.force_anneal", OPTION_INTEGER | OR_NULL, "null"},

    /* Their value depends on the rest of the recipe. */
    {"task._name", OPTION_TEXT | OR_NULL},
    {"model._name", OPTION_TEXT | OR_NULL},
    {"criterion._name", OPTION_TEXT | OR_NULL},
    {"optimizer._name", OPTION_TEXT | OR_NULL},
    {"lr_scheduler._name", OPTION_TEXT | OR_NULL},
    {"dataset.disable_validation", OPTION_FLAG},
    {"distributed_training.ddp_backend", OPTION_TEXT},
    {"task.target_dictionary", OPTION_TEXT | OR_NULL},
    {"task.seed", OPTION_INTEGER},
    {"model.quantize_targets", OPTION_FLAG},
    {CRITERION_FLAG, OPTION_FLAG},
    {"criterion.zero_infinity", OPTION_FLAG},
    {"criterion.sentence_avg", OPTION_FLAG},
    {"optimization.sentence_avg", OPTION_FLAG},
    {"optimizer.lr", OPTION_REALS},
    {"lr_scheduler.lr", OPTION_REALS},
    {"lr_scheduler.max_update", OPTION_REAL},
    {"lr_scheduler.total_num_update", OPTION_REAL},
    {"lr_scheduler.final_lr_scale", OPTION_REAL},
};

static const struct {
    const char *name, *text;
} ADVICE[] = {
    {"common.fp16", "run.precision is bf16 where that is faster"},
    {"common.bf16", "run.precision is bf16 where that is faster"},
    {"common.log_format", "every run writes metrics.jsonl"},
    {"common.tensorboard_logdir", "see w2v-eval report"},
    {"checkpoint.restore_file", "a run resumes by itself; see also run.init and run.resume_from"},
    {"checkpoint.continue_once", "see run.init and run.resume_from"},
    {"checkpoint.save_interval", "it counts epochs; see run.save_interval_updates"},
    {"checkpoint.best_checkpoint_metric",
     "the best has the lowest loss, or with ctc the lowest objective.error_rate"},
    {"dataset.validate_interval", "it counts epochs; see run.validate_interval_updates"},
    {"dataset.num_workers", "data.workers adapts to the machine"},
    {"optimization.max_epoch", "see optimizer.max_epochs"},
    {"optimization.stop_time_hours", "see run.time_limit"},
    {"task.multi_corpus_keys", "see data.train and data.weights"},
    {"criterion.wer_kenlm_model", "validation is greedy; see w2v-eval transcribe --lm"},
};

OptionType type_of_option(const char *name) {
    for (int64_t i = 0; i < FAIRSEQ_OPTION_COUNT; i++)
        if (strcmp(FAIRSEQ_OPTIONS[i].name, name) == 0)
            return FAIRSEQ_OPTIONS[i].type;
    for (int64_t i = 0; i < COUNT_OF(WITHOUT_SETTING); i++)
        if (strcmp(WITHOUT_SETTING[i].name, name) == 0)
            return WITHOUT_SETTING[i].type;
    return OPTION_UNREAD;
}

const char *fixed_value_of(const char *name) {
    for (int64_t i = 0; i < COUNT_OF(WITHOUT_SETTING); i++)
        if (strcmp(WITHOUT_SETTING[i].name, name) == 0)
            return WITHOUT_SETTING[i].fixed_value;
    return NULL;
}

const char *advice_on(const char *name) {
    for (int64_t i = 0; i < COUNT_OF(ADVICE); i++)
        if (strcmp(ADVICE[i].name, name) == 0)
            return ADVICE[i].text;
    return NULL;
}
