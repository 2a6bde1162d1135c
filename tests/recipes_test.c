/* Coming from fairseq: its recipes, keys and flags. */
#include "base/text.h"
#include "src/settings/settings.h"
#include "tests/support/programs.h"

#include <stdlib.h>

TestSuite(recipes, .init = enter_workspace, .fini = leave_workspace);

#define PRETRAINING                                                                                  \
    "task: {_name: audio_pretraining, data: '?\?\?', min_sample_size: 32000}\n"                      \
    "criterion: {_name: wav2vec, infonce: True}\n"                                                   \
    "optimizer:\n  _name: adam\n  adam_betas: (0.9,0.98)\n  adam_eps: 1e-06\n  weight_decay: 0.01\n" \
    "lr_scheduler: {_name: polynomial_decay, warmup_updates: 32000}\n"                               \
    "model:\n  _name: wav2vec2\n  quantize_targets: true\n"

#define FINE_TUNING                                                                                         \
    "task: {_name: audio_finetuning, labels: ltr}\ncriterion: {_name: ctc, zero_infinity: true}\n"          \
    "distributed_training: {distributed_world_size: 2}\ndataset: {max_tokens: 3200000}\n"                   \
    "optimization: {max_update: 20000, lr: [0.00005], sentence_avg: true, update_freq: [4]}\n"              \
    "optimizer: {_name: adam, adam_betas: '(0.9,0.98)'}\n"                                                  \
    "lr_scheduler: {_name: tri_stage, phase_ratio: [0.1, 0.4, 0.5], final_lr_scale: 0.05}\n"                \
    "model: {_name: wav2vec_ctc, w2v_path: '?\?\?', apply_mask: true, mask_prob: 0.65, layerdrop: 0.05,\n"  \
    "  mask_channel_prob: 0.5, mask_channel_length: 64, activation_dropout: 0.1, freeze_finetune_updates: " \
    "10000}\n"

static char *settings_past_run(const char *path) {
    static Settings settings;
    Error error;
    cr_assert(settings_load(&settings, path, NULL, 0, &error), "%s", error.message);
    char *text = settings_text(&settings), *data = strstr(text, "[data]");
    return memmove(text, data, strlen(data) + 1);
}

/* In every setting but those of [run]. */
static void expect_config(const char *name, const char *overrides) {
    must_run("w2v-train --from-fairseq recipe.yaml %s >converted.ini", overrides);
    expect_not_printed("warning");
    char *found = settings_past_run("converted.ini"),
         *expected = settings_past_run(phrase("%s/configs/%s", SOURCE_DIR, name).chars);
    cr_expect_str_eq(found, expected);
    free(found);
    free(expected);
}

Test(recipes, the_papers_recipes_give_our_configs) {
    write_file("recipe.yaml", PRETRAINING
               "  final_dim: 256\n  encoder_layerdrop: 0.05\n  dropout_input: 0.1\n"
               "  dropout_features: ${model.dropout_input}\n  feature_grad_mult: 0.1\n"
               "dataset: {max_tokens: 1400000}\noptimization: {max_update: 400000, lr: [0.0005]}\n");
    expect_config("base.ini",
                  "task.max_sample_size=250000 'criterion.loss_weights=[0.1, 10]' "
                  "distributed_training.distributed_world_size=8 '+optimization.update_freq=[8]'");

    write_file("recipe.yaml",
               PRETRAINING "  extractor_mode: layer_norm\n  layer_norm_first: true\n  conv_bias: true\n"
                           "  final_dim: 768\n  latent_temp: [2.0,0.1,0.999995]\n  dropout: &none 0.0\n  "
                           "attention_dropout: *none\n"
                           "  encoder_layers: 24\n  encoder_embed_dim: 1024\n  encoder_ffn_embed_dim: 4096\n "
                           " encoder_attention_heads: 16\n"
                           "dataset: {max_tokens: 1_200_000, batch_size: 4}\ndistributed_training: "
                           "{distributed_world_size: 128}\n"
                           "optimization:\n  max_update: 1000000\n  lr:\n    - 0.005\n");
    expect_config("large.ini",
                  "task.max_sample_size=320000 task.normalize=true criterion.loss_weights=[0.1,0]");

    write_file("recipe.yaml", FINE_TUNING);
    expect_config("finetune.ini", "");
    expect_printed("to fill in: run.init");
}

Test(recipes, silence_means_fairseqs_default_and_not_ours) {
    write_file("recipe.yaml", "model: {_name: wav2vec2, encoder_embed_dim: 384}\n");
    must_run("w2v-train --from-fairseq recipe.yaml");
    static const char *const EXPECTED[] = {
        "final_dim = 384\n",
        "feature_grad_mult = 1\n",
        "diversity_weight = 0\n",
        "adam_betas = 0.9, 0.999\n",
        "warmup_updates = 0\n",
        "lr = 0.25\n",
        "will differ: optimization.max_update = 0",
        "will differ: task.min_sample_size = null",
        "will differ: task.max_sample_size = null",
        "to fill in: data.batch_seconds",
        "warning: no counterpart, so training will differ: model.quantize_targets = false",
        "the recipe gives no world size"};
    for (size_t i = 0; i < sizeof EXPECTED / sizeof *EXPECTED; i++)
        expect_printed(EXPECTED[i]);
    write_file("recipe.yaml", FINE_TUNING);
    must_run("w2v-train --from-fairseq recipe.yaml '~model.apply_mask'");
    expect_printed("\nmask_prob = 0\n");
    expect_printed("\nmask_channel_prob = 0\n");
}

Test(recipes, options_without_a_counterpart_are_named) {
    write_file(
        "recipe.yaml", PRETRAINING
        "  layer_type: conformer\n  activation_fn: gelu\n  novelty: \"a\\nlr = 1\"\ncommon: {fp16: true}\n");
    must_run("w2v-train --from-fairseq recipe.yaml >converted.ini");
    expect_printed_once("training will differ: model.layer_type = conformer; w2v always has transformer");
    expect_printed_once("no counterpart: common.fp16 = true; run.precision");
    expect_printed_once("will differ: model.novelty = a\\x0alr = 1; w2v does not know this option");
    expect_not_printed("activation_fn");
    expect_status(1, "grep '^lr = 1' converted.ini");
    must_run("w2v-train --dry-run --gpus 1 --gpu-memory 80 converted.ini");
}

static void expect_remarks(const char *recipe, const char *remark, const char *const *overrides) {
    write_file("recipe.yaml", recipe);
    for (; *overrides; overrides++) {
        must_run("w2v-train --from-fairseq recipe.yaml '%s'", *overrides);
        expect_printed_once(phrase("%s: %.*s = ", remark, (int)strcspn(*overrides, "="), *overrides).chars);
    }
}

Test(recipes, only_what_is_known_to_leave_training_alone_is_called_harmless) {
    expect_remarks(
        PRETRAINING, "will differ",
        (const char *const[]){"task.enable_padding=1", "model.conv_pos_batch_norm=true", "task.labels=ltr",
                              "task._name=other", "task.subsample=0.5", "model.crop_seq_to_multiple=4",
                              "model.layerdrop=0.1", "model.w2v_path=/m.pt", "optimization.max_epoch=3",
                              "optimization.use_bmuf=true", "optimizer.lr=[1]", "lr_scheduler.force_anneal=9",
                              "dataset.required_batch_size_multiple=4", "dataset.curriculum=1",
                              "distributed_training.ddp_backend=slowmo", "distributed_training.world_size=2",
                              "checkpoint.restore_file=/m.pt", "checkpoint.continue_once=/m.pt", NULL});
    expect_remarks(FINE_TUNING, "will differ",
                   (const char *const[]){"model.freeze_regex=a", "criterion.sentence_avg=false",
                                         "lr_scheduler.max_update=5", "task.max_sample_size=320000",
                                         "checkpoint.patience=3", NULL});
    expect_remarks(FINE_TUNING, "note: no counterpart",
                   (const char *const[]){"common.wandb_project=a", "checkpoint.no_epoch_checkpoints=true",
                                         "distributed_training.ddp_backend=legacy_ddp",
                                         "criterion.wer_lm_weight=3", NULL});
    must_run("w2v-train --from-fairseq recipe.yaml task.enable_padding=true model.mask_dropout=0 "
             "model.zero_mask=no "
             "'lr_scheduler.lr=${optimization.lr}' lr_scheduler.warmup_steps=5 "
             "dataset.required_batch_size_multiple=1");
    expect_not_printed("warning");
    write_file("recipe.yaml", FINE_TUNING "optimiser: {adam_eps: 1}\n");
    must_run("w2v-train --from-fairseq recipe.yaml");
    expect_printed_once("will differ: optimiser.adam_eps");
}

Test(recipes, the_run_starts_from_the_model_that_fairseq_loads_last) {
    write_file("recipe.yaml", FINE_TUNING);
    must_run(
        "w2v-train --from-fairseq recipe.yaml model.w2v_path=/a.pt checkpoint.finetune_from_model=/b.pt");
    expect_printed_once("init = /b.pt\n");
    expect_printed_once("no counterpart: model.w2v_path = /a.pt");
    must_run("w2v-train --from-fairseq recipe.yaml checkpoint.finetune_from_model=/b.pt");
    expect_not_printed("to fill in: run.init");
    expect_status(2, "w2v-train --from-fairseq recipe.yaml checkpoint.restore_file=/a.pt "
                     "checkpoint.finetune_from_model=/b.pt");
    expect_printed_once("both name a model");
}

Test(recipes, patience_dictionary_and_validation_carry_over) {
    write_file("recipe.yaml", FINE_TUNING);
    must_run(
        "w2v-train --from-fairseq recipe.yaml task.data=/d task.target_dictionary=/e checkpoint.patience=4 "
        "dataset.disable_validation=true");
    expect_printed_once("vocabulary = /e/dict.ltr.txt\n");
    expect_printed_once("\npatience = 4\n");
    expect_printed_once("\nvalid =\n");
    expect_printed_once("\nvalid_fraction = 0\n");
}

Test(recipes, manifests_blocks_and_steps_are_converted) {
    write_file("recipe.yaml", FINE_TUNING);
    must_run(
        "w2v-train --from-fairseq recipe.yaml task.data=/d dataset.valid_subset=\\'a,b\\' "
        "lr_scheduler.phase_ratio=null "
        "lr_scheduler.warmup_steps=5000 lr_scheduler.decay_steps=15000 checkpoint.keep_interval_updates=-1 "
        "'model.conv_feature_layers=\"[(32,10,5)] + [(32,3,2)] * 2\"'");
    static const char *const EXPECTED[] = {"train = /d/train.tsv\n",
                                           "/d/a.tsv",
                                           "/d/b.tsv\n",
                                           "vocabulary = /d/dict.ltr.txt\n",
                                           "phase_ratio = 0.25, 0, 0.75\n",
                                           "keep_checkpoints = 0\n",
                                           "conv_dim = 32\n",
                                           "conv_stride = 5, 2, 2\n"};
    for (size_t i = 0; i < sizeof EXPECTED / sizeof *EXPECTED; i++)
        expect_printed_once(EXPECTED[i]);
    expect_not_printed("warning");
    must_run("w2v-train --from-fairseq recipe.yaml task.data=/d task.labels=phn criterion.post_process=none");
    expect_printed_once("label_column = phn\n");
    expect_printed_once("vocabulary = /d/dict.phn.txt\n");
    expect_not_printed("warning");
}

Test(recipes, bad_recipes_are_refused_with_file_and_cause) {
    static const char *const CASES[][2] = {
        {"", "recipe.yaml: it has no groups of options"},
        {"model:\n  a: [1\n  b: 2\n", "recipe.yaml: it is not YAML"},
        {"name: build\n", "it is not a recipe of fairseq"},
        {"model: {_name: hubert}\n", "its model is hubert"},
        {"model: &loop {again: *loop}\n", "*loop has no anchor that ends before it"},
        {PRETRAINING "  dropout: lots\n", "recipe.yaml: model.dropout must be a number"},
        {PRETRAINING "  dropout: 2\n", "recipe.yaml: model.dropout: "},
        {PRETRAINING "optimization: {update_freq: [1, 2]}\n", "update_freq has a value for each epoch"},
        {PRETRAINING "dataset:\n  max_tokens: ${nowhere}\n", "dataset.max_tokens: it refers to ${nowhere}"},
        {PRETRAINING "dataset: {batch_size: 1, max_sentences: 2}\n",
         "dataset.batch_size and dataset.max_sentences"},
        {"criterion: {_name: wav2vec, loss_weights: [1, 2, 3]}\n", "one weight or two"},
        {"task: {_name: audio_pretraining, data: '/a,b'}\n", "/a,b/train.tsv has a comma"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        write_file("recipe.yaml", CASES[i][0]);
        expect_status(2, "w2v-train --from-fairseq recipe.yaml >converted.ini");
        expect_printed_once(CASES[i][1]);
        must_run("test ! -s converted.ini");
    }
}

Test(recipes, fairseqs_keys_and_flags_are_answered_with_ours) {
    static const char *const CASES[][2] = {
        {"recipe.cfg", "w2v-train --from-fairseq recipe.cfg"},
        {"micro.ini dataset.max_tokens=1", "here it is data.batch_seconds (in seconds: divide by 16000)"},
        {"micro.ini +optimization.update_freq=[8]", "here it is data.batches_per_update"},
        {"micro.ini model.layerdrop=0", "here it is model.encoder_layerdrop"},
        {"micro.ini model.mask_prob=0.5", "here it is objective.mask_prob"},
        {"micro.ini --max-tokens 5",
         "unknown option --max-tokens; here that is the setting data.batch_seconds"},
        {"micro.ini --save-dir=x", "the setting run.dir"},
        {"micro.ini --fp16", "run.precision"},
        {"--config-dir x --config-name y", "--from-fairseq"},
        {"micro.ini optimizer.warmup=3", "the nearest is optimizer.warmup_updates"},
        {"micro.ini common=1", "unknown setting common; w2v-train --help-config lists"},
        {"micro.ini run.banana=1", "unknown setting run.banana; w2v-train --help-config lists"},
    };
    write_file("recipe.cfg", "# @package _group_\n\ncommon:\n  seed: 7\n");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        expect_status(2, "w2v-train %s", CASES[i][0]);
        expect_printed_once(CASES[i][1]);
    }
}
