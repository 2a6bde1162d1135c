#include "src/recipe/harmless_options.h"

#include "base/edits.h"
#include "base/numbers.h"
#include "base/text.h"

/* They concern logging, checkpoints, validation, the hardware or rounding, or other models than ours. */
static const struct {
    const char *name, *harmless_keys;
} GROUPS[] = {
    {"common",
     "no_progress_bar log_format log_file aim_repo aim_run_hash tensorboard_logdir wandb_project "
     "azureml_logging cpu bf16 memory_efficient_bf16 fp16 memory_efficient_fp16 fp16_no_flatten_grads "
     "fp16_init_scale fp16_scale_window fp16_scale_tolerance on_cpu_convert_precision min_loss_scale "
     "threshold_loss_scale amp amp_batch_retries amp_init_scale amp_scale_window user_dir empty_cache_freq "
     "all_gather_list_size profile reset_logging suppress_crashes use_plasma_view plasma_path"},
    {"distributed_training",
     "distributed_num_procs distributed_rank distributed_backend distributed_init_method distributed_port "
     "device_id "
     "distributed_no_spawn ddp_backend bucket_cap_mb find_unused_parameters gradient_as_bucket_view "
     "fast_stat_sync "
     "heartbeat_timeout broadcast_buffers slowmo_momentum slowmo_base_algorithm localsgd_frequency "
     "nprocs_per_node "
     "pipeline_model_parallel pipeline_balance pipeline_devices pipeline_chunks pipeline_encoder_balance "
     "pipeline_encoder_devices pipeline_decoder_balance pipeline_decoder_devices pipeline_checkpoint "
     "zero_sharding "
     "fp16 memory_efficient_fp16 tpu no_reshard_after_forward fp32_reduce_scatter cpu_offload "
     "use_sharded_state "
     "not_fsdp_flatten_parameters"},
    {"dataset",
     "num_workers skip_invalid_size_inputs_valid_test dataset_impl data_buffer_size combine_valid_subsets "
     "ignore_unused_valid_subsets validate_interval validate_after_updates fixed_validation_seed "
     "max_tokens_valid batch_size_valid max_valid_steps gen_subset num_shards shard_id"},
    {"optimization", "debug_param_names sentence_avg"}, /* only CTC has sentences, and checks it */
    {"checkpoint",
     "save_interval keep_interval_updates_pattern keep_last_epochs keep_best_checkpoints no_save "
     "no_epoch_checkpoints no_last_checkpoints no_save_optimizer_state best_checkpoint_metric "
     "maximize_best_checkpoint_metric checkpoint_suffix checkpoint_shard_count "
     "load_checkpoint_on_all_dp_ranks write_checkpoints_asynchronously model_parallel_size"},
    {"task",
     "text_compression_level post_save_script cache_in_scratch rebuild_batches eval_wer eval_wer_config "
     "eval_wer_tokenizer eval_wer_post_process eval_bleu eval_bleu_detok eval_bleu_detok_args "
     "eval_tokenized_bleu eval_bleu_remove_bpe eval_bleu_args eval_bleu_print_samples"},
    {"model",
     "required_seq_len_multiple fp16 normalize data update_alibi offload_activations min_params_to_wrap "
     "ddp_backend"},
    {"criterion",
     "log_keys wer_kenlm_model wer_lexicon wer_lm_weight wer_word_score wer_sil_weight wer_args"},
    {"optimizer", "use_old_adam tpu"},
    {"lr_scheduler", ""},
    {"ema", "ema_decay ema_start_update ema_seed_model ema_update_freq ema_fp32"},
};

/* optimization.use_bmuf turns the first on. */
static const char HARMLESS_GROUPS[] =
    "bmuf common_eval generation eval_lm interactive scoring bpe tokenizer hydra job_logging_cfg";

static bool has_word(const char *words, const char *word) {
    return !strchr(word, ' ') && *word && strstr(phrase(" %s ", words).chars, phrase(" %s ", word).chars);
}

static bool is_near_a_group(const char *name, int64_t most_edits) {
    for (int64_t i = 0; i < COUNT_OF(GROUPS); i++)
        if (fewest_edits(phrase("%.40s", name).chars, GROUPS[i].name, BY_CHARACTER).count <= most_edits)
            return true;
    return false;
}

bool is_group_of_fairseq(const char *name) {
    return is_near_a_group(name, 0) || has_word(HARMLESS_GROUPS, name);
}

bool bears_on_training(const char *group) {
    return is_near_a_group(group, 0);
}

bool resembles_a_group(const char *name) {
    return is_near_a_group(name, 1);
}

bool is_harmless(const char *name, const char *value) {
    if (strcmp(name, "distributed_training.ddp_backend") == 0 && starts_with(value, "slow"))
        return false; /* SlowMo is an optimizer */
    const char *dot = strchr(name, '.');
    for (int64_t i = 0; dot && i < COUNT_OF(GROUPS); i++)
        if (starts_with(name, phrase("%s.", GROUPS[i].name).chars))
            return has_word(GROUPS[i].harmless_keys, dot + 1);
    return !dot;
}
