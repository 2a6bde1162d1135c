#include "src/recipe/conversion.h"

#include "base/alloc.h"
#include "base/files.h"
#include "data/sources/source_names.h"
#include "model/files/fairseq_config.h"
#include "src/recipe/scalars.h"
#include "src/settings/fairseq_options.h"
#include "src/settings/lookup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool set(Recipe *recipe, const char *ours, const char *value) {
    return settings_set(&recipe->result->settings, ours, value, recipe->error);
}

static bool set_number(Recipe *recipe, const char *ours, double value) {
    return set(recipe, ours,
               value == floor(value) ? phrase("%.0f", value).chars : as_exact_real(value).chars);
}

static bool choose_objective(Recipe *recipe) {
    const char *task = take(recipe, "task._name", ""), *criterion = take(recipe, "criterion._name", "");
    const bool seems_ctc = strcmp(task, "audio_finetuning") == 0 || strcmp(criterion, "ctc") == 0;
    const char *model = take(recipe, "model._name",
                             seems_ctc             ? "wav2vec_ctc"
                             : *task || *criterion ? "wav2vec2"
                                                   : NULL);
    if (!model)
        return FAIL(recipe->error, "it names no model, task or criterion, so it is not a recipe of fairseq");
    recipe->is_ctc = strcmp(model, "wav2vec_ctc") == 0;
    if (!recipe->is_ctc && strcmp(model, "wav2vec2") != 0)
        return FAIL(recipe->error, "its model is %.80s, and w2v trains only wav2vec2 and wav2vec_ctc", model);
    const char *our_criterion = recipe->is_ctc ? "ctc" : "wav2vec";
    if (*criterion && strcmp(criterion, our_criterion) != 0)
        note_difference(recipe, "criterion._name", criterion, our_criterion);
    /* Older versions of fairseq fine-tune with the task of pretraining. */
    if (*task && strcmp(task, "audio_pretraining") != 0 &&
        !(recipe->is_ctc && strcmp(task, "audio_finetuning") == 0))
        note_difference(recipe, "task._name", task,
                        recipe->is_ctc ? "audio_finetuning" : "audio_pretraining");
    return set(recipe, "objective.type", recipe->is_ctc ? "ctc" : "wav2vec2");
}

/* Such as model.layerdrop, which only fine-tuning has, beside model.encoder_layerdrop. */
static const FairseqOption *earlier_name_of(const FairseqOption *option) {
    for (const FairseqOption *other = FAIRSEQ_OPTIONS; other < option; other++)
        if (strcmp(other->ours, option->ours) == 0)
            return other;
    return NULL;
}

static bool copy_option(Recipe *recipe, const FairseqOption *option) {
    const Setting *ours = setting_named(option->ours);
    if (!is_used_with(ours, &recipe->result->settings.model) ||
        (!recipe->is_ctc && strcmp(option->name, "model.layerdrop") == 0))
        return true;
    const FairseqOption *other = earlier_name_of(option);
    const char *value = take(recipe, option->name, NULL),
               *earlier = other ? option_in(recipe, other->name) : NULL;
    if (value && earlier && strcmp(value, earlier) != 0)
        return FAIL(recipe->error, "%s and %s mean the same, but their values differ", other->name,
                    option->name);
    if (!value && giver_of(&recipe->result->settings, ours->name) == NOT_GIVEN)
        value = recipe->is_ctc ? option->ctc_default : option->pretraining_default;
    return !value || set(recipe, ours->name, value) || FAIL_IN(recipe->error, "%s", option->name);
}

static bool copy_plain_options(Recipe *recipe) {
    if (!check_single(recipe, "optimization.lr"))
        return false;
    if (!option_in(recipe, "optimization.max_update"))
        note_difference(recipe, "optimization.max_update", "0", "a last update, optimizer.max_update");
    for (int64_t i = 0; i < FAIRSEQ_OPTION_COUNT; i++)
        if (!FAIRSEQ_OPTIONS[i].conversion && !copy_option(recipe, &FAIRSEQ_OPTIONS[i]))
            return false;
    return true;
}

/* fairseq builds the network from w2v_path, and then loads finetune_from_model over all of it. */
static bool convert_starting_model(Recipe *recipe) {
    const char *model = take(recipe, "checkpoint.finetune_from_model", ""),
               *encoder = recipe->is_ctc ? option_in(recipe, "model.w2v_path") : NULL,
               *restored = option_in(recipe, "checkpoint.restore_file");
    if (!*model && recipe->is_ctc && !*(model = take(recipe, "model.w2v_path", "")))
        note_to_fill_in(recipe, "run.init");
    else if (encoder && json_object_del(recipe->unread, "model.w2v_path") == 0)
        string_list_take(
            &recipe->result->left_out,
            format_string("model.w2v_path = %s; checkpoint.finetune_from_model replaces its weights",
                          encoder));
    if (restored && option_in(recipe, "checkpoint.finetune_from_model") &&
        strcmp(restored, fixed_value_of("checkpoint.restore_file")) != 0)
        return FAIL(recipe->error,
                    "checkpoint.restore_file and checkpoint.finetune_from_model both name a model to "
                    "start from; give only one");
    return (!*model && !recipe->is_ctc) || set(recipe, "run.init", model);
}

static bool convert_patience(Recipe *recipe) {
    int64_t patience = 0;
    if (!take_count(recipe, "checkpoint.patience", &patience))
        return false;
    if (patience > 0)
        note_difference(
            recipe, "checkpoint.patience", phrase("%" PRId64, patience).chars,
            "a patience that counts only the validations of run.validate_interval_updates, and no epochs");
    return patience <= 0 || set_number(recipe, "run.patience", (double)patience);
}

static bool convert_run(Recipe *recipe) {
    const RunSettings *run = &recipe->result->settings.run;
    int64_t kept = run->keep_checkpoints;
    const Phrase seed = phrase("%" PRId64, run->seed);
    expect_option(recipe, "task.seed", seed.chars, seed.chars);
    return convert_starting_model(recipe) && take_count(recipe, "checkpoint.keep_interval_updates", &kept) &&
           set_number(recipe, "run.keep_checkpoints", (double)max64(kept, 0)) && convert_patience(recipe) &&
           (!take_flag(recipe, "model.checkpoint_activations") || set(recipe, "run.recompute", "true"));
}

static bool append_manifest(Recipe *recipe, Text *paths, const char *folder, const char *subset) {
    const PathText path = in_folder(*folder ? folder : ".", phrase("%s.tsv", subset).chars);
    StringList sources = split_sources(path.chars);
    const bool is_one = sources.count == 1;
    string_list_free(&sources);
    text_append(paths, "%s%s", paths->length ? "," : "", path.chars);
    return is_one ||
           FAIL(recipe->error, "the manifest %.200s has a comma, which in w2v separates corpora", path.chars);
}

/* With a comma as the separator, "a,b" in the folder F becomes "F/a.tsv,F/b.tsv". */
static bool set_manifests(Recipe *recipe, const char *ours, const char *folder, const char *subsets,
                          const char *separator) {
    char *names = copy_string(subsets), *rest;
    Text paths = {0};
    bool ok = true;
    for (char *name = strtok_r(names, separator, &rest); ok && name; name = strtok_r(NULL, separator, &rest))
        ok = append_manifest(recipe, &paths, folder, name);
    ok = ok && set(recipe, ours, paths.length ? paths.chars : "");
    free(paths.chars);
    free(names);
    return ok;
}

static bool convert_labels(Recipe *recipe, const char *folder) {
    const char *labels = take(recipe, "task.labels", "ltr"),
               *dictionary = take(recipe, "task.target_dictionary", "");
    folder = *dictionary ? dictionary : folder;
    take(recipe, "criterion.post_process", NULL); /* the dictionary shows how to join the tokens */
    take(recipe, "task.enable_padding", NULL);    /* clips with labels are always padded */
    return (strcmp(labels, "ltr") == 0 || set(recipe, "data.label_column", labels)) &&
           (strcmp(labels, "wrd") != 0 || set(recipe, "objective.tokens", "phones")) &&
           (!folder || set(recipe, "objective.vocabulary",
                           in_folder(*folder ? folder : ".", phrase("dict.%s.txt", labels).chars).chars));
}

static bool convert_corpus(Recipe *recipe) {
    const char *folder = option_in(recipe, "task.data"),
               *train = take(recipe, "dataset.train_subset", "train"),
               *valid = take(recipe, "dataset.valid_subset", "valid");
    const bool validates = !take_flag(recipe, "dataset.disable_validation");
    json_object_del(recipe->unread, "task.data");
    folder = folder && strcmp(folder, LEFT_OPEN) != 0 ? folder : NULL;
    if ((recipe->is_ctc && !convert_labels(recipe, folder)) ||
        (!validates && !set(recipe, "data.valid_fraction", "0")))
        return false;
    if (folder)
        return set_manifests(recipe, "data.train", folder, train, "") &&
               set_manifests(recipe, "data.valid", folder, validates ? valid : "", ",");
    note_to_fill_in(recipe, phrase("data.train, with the path of %s.tsv", train).chars);
    if (validates)
        note_to_fill_in(
            recipe,
            phrase("data.valid, with the path of %s.tsv, unless clips are to be held out", valid).chars);
    return set(recipe, "data.train", "") && set(recipe, "data.valid", "") &&
           (!recipe->is_ctc || !validates || set(recipe, "data.valid_fraction", "0.05"));
}

static void note_other_lengths(Recipe *recipe) {
    const char *longest = option_in(recipe, "task.max_sample_size");
    if (recipe->is_ctc && longest)
        note_difference(recipe, "task.max_sample_size", longest,
                        "whole clips, so it skips longer ones and crops none");
    if (!recipe->is_ctc && !longest)
        note_difference(recipe, "task.max_sample_size", "null", "a longest clip, data.max_seconds");
    if (!recipe->is_ctc && !option_in(recipe, "task.min_sample_size"))
        note_difference(recipe, "task.min_sample_size", "null", "a shortest clip, data.min_seconds");
    if (!option_in(recipe, "dataset.max_tokens") && recipe->result->settings.data.max_clips == 0)
        note_to_fill_in(recipe, "data.batch_seconds");
}

/* A micro-batch that is limited only by its clips needs a length for them here. */
static bool convert_lengths(Recipe *recipe) {
    enum { LONGEST_LABELLED_SECONDS = 40 };
    const DataSettings *data = &recipe->result->settings.data;
    int64_t shortest = recipe->is_ctc ? 0 : seconds_to_samples(data->min_seconds),
            longest = seconds_to_samples(recipe->is_ctc ? LONGEST_LABELLED_SECONDS : data->max_seconds);
    if (!take_count(recipe, "task.min_sample_size", &shortest) ||
        !take_count(recipe, "task.max_sample_size", &longest))
        return false;
    int64_t batch = data->max_clips ? data->max_clips * longest : seconds_to_samples(data->batch_seconds);
    const bool takes_what_fits = recipe->is_ctc && !option_in(recipe, "task.max_sample_size");
    note_other_lengths(recipe);
    return take_count(recipe, "dataset.max_tokens", &batch) &&
           set_number(recipe, "data.batch_seconds", (double)batch / SAMPLE_RATE) &&
           set_number(recipe, "data.min_seconds", (double)shortest / SAMPLE_RATE) &&
           (takes_what_fits
                ? set(recipe, "data.max_seconds", "auto")
                : set_number(recipe, "data.max_seconds", (double)min64(longest, batch) / SAMPLE_RATE));
}

static bool convert_update_size(Recipe *recipe) {
    int64_t ranks = 0, batches_of_rank = 1;
    if (!take_count(recipe, "distributed_training.distributed_world_size", &ranks) ||
        !take_count(recipe, "optimization.update_freq", &batches_of_rank))
        return false;
    if (ranks == 0)
        note_to_fill_in(recipe,
                        "data.batches_per_update: the recipe gives no world size, so multiply it by the "
                        "GPUs that fairseq would use");
    return set_number(recipe, "data.batches_per_update", (double)((ranks ? ranks : 1) * batches_of_rank));
}

static bool convert_extractor(Recipe *recipe) {
    Settings *settings = &recipe->result->settings;
    const char *mode = take(recipe, "model.extractor_mode", NULL),
               *blocks = take(recipe, "model.conv_feature_layers", NULL);
    if (mode && !set(recipe, "model.extractor_mode", strcmp(mode, "default") == 0 ? "group_norm" : mode))
        return false;
    if (!blocks)
        return true;
    set_giver(settings, "model.conv_dim", GIVEN_IN_CONFIG);
    set_giver(settings, "model.conv_kernel", GIVEN_IN_CONFIG);
    set_giver(settings, "model.conv_stride", GIVEN_IN_CONFIG);
    return read_conv_feature_layers(blocks, &settings->model, recipe->error);
}

static bool convert_pretraining(Recipe *recipe) {
    expect_option(recipe, "model.quantize_targets", "false", "true");
    expect_option(recipe, CRITERION_FLAG, "false", "true");
    /* One weight serves for both losses. */
    Phrase weights = phrase("%s", take(recipe, "criterion.loss_weights", "0"));
    char *second = weights.chars, *first = strsep(&second, ",");
    if (!*first || (second && strchr(second, ',')))
        return FAIL(recipe->error, "criterion.loss_weights must have one weight or two");
    int64_t width = 0;
    return take_count(recipe, "model.final_dim", &width) &&
           set_number(recipe, "objective.final_dim",
                      (double)(width > 0 ? width : recipe->result->settings.model.encoder_embed_dim)) &&
           ((set(recipe, "objective.diversity_weight", trim(first)) &&
             set(recipe, "objective.penalty_weight", trim(second ? second : first))) ||
            FAIL_IN(recipe->error, "criterion.loss_weights"));
}

static bool convert_fine_tuning(Recipe *recipe) {
    expect_option(recipe, "criterion.zero_infinity", "false", "true");
    expect_option(recipe,
                  option_in(recipe, "criterion.sentence_avg") ? "criterion.sentence_avg"
                                                              : "optimization.sentence_avg",
                  "false", "true");
    return set(recipe, "optimizer.head_lr", "0") &&
           (take_flag(recipe, "model.apply_mask") ||
            (set(recipe, "objective.mask_prob", "0") && set(recipe, "objective.mask_channel_prob", "0")));
}

static bool convert_stage_steps(Recipe *recipe) {
    const int64_t total = recipe->result->settings.optimizer.max_update;
    int64_t warmup = 0, hold = 0, decay = 0;
    if (!take_count(recipe, "lr_scheduler.warmup_steps", &warmup) ||
        !take_count(recipe, "lr_scheduler.hold_steps", &hold) ||
        !take_count(recipe, "lr_scheduler.decay_steps", &decay))
        return false;
    if (giver_of(&recipe->result->settings, "optimizer.phase_ratio") != NOT_GIVEN)
        return true; /* it wins */
    if (warmup + hold > total)
        return FAIL(recipe->error,
                    "lr_scheduler.warmup_steps and hold_steps end after optimization.max_update");
    if (decay != total - warmup - hold)
        note_difference(recipe, "lr_scheduler.decay_steps", phrase("%" PRId64, decay).chars,
                        "a decay that ends at max_update");
    return set(recipe, "optimizer.phase_ratio",
               phrase("%.17g, %.17g, %.17g", (double)warmup / (double)total, (double)hold / (double)total,
                      (double)(total - warmup - hold) / (double)total)
                   .chars);
}

static bool convert_optimizer(Recipe *recipe) {
    const Settings *settings = &recipe->result->settings;
    const char *optimizer = take(recipe, "optimizer._name", "adam"),
               *schedule = take(recipe, "lr_scheduler._name", "fixed");
    /* These follow optimization's by default. */
    const Label lr = as_exact_real(settings->optimizer.lr),
                total = as_exact_real((double)settings->optimizer.max_update);
    expect_option(recipe, "optimizer.lr", lr.chars, lr.chars);
    expect_option(recipe, "lr_scheduler.lr", lr.chars, lr.chars);
    expect_option(recipe, "lr_scheduler.max_update", total.chars, total.chars);
    expect_option(recipe, "lr_scheduler.total_num_update", total.chars, total.chars);
    if (strcmp(optimizer, "adam") != 0)
        note_difference(recipe, "optimizer._name", optimizer, "adam");
    if (strcmp(schedule, "tri_stage") == 0) {
        expect_option(recipe, "lr_scheduler.final_lr_scale", "0.01", "0.05");
        return set(recipe, "optimizer.schedule", "tri_stage") && convert_stage_steps(recipe);
    }
    if (strcmp(schedule, "polynomial_decay") != 0)
        note_difference(recipe, "lr_scheduler._name", schedule,
                        "polynomial_decay or tri_stage, and this config has the first");
    return set(recipe, "optimizer.schedule", "linear") &&
           (giver_of(settings, "optimizer.warmup_updates") != NOT_GIVEN ||
            set(recipe, "optimizer.warmup_updates", "0"));
}

bool convert_recipe(json_t *options, Conversion *conversion, Error *error) {
    Recipe recipe = {options, json_copy(options), .result = conversion, .error = error};
    settings_default(&conversion->settings);
    const bool ok = choose_objective(&recipe) && copy_plain_options(&recipe) && convert_run(&recipe) &&
                    convert_corpus(&recipe) && convert_lengths(&recipe) && convert_update_size(&recipe) &&
                    convert_extractor(&recipe) &&
                    (recipe.is_ctc ? convert_fine_tuning : convert_pretraining)(&recipe) &&
                    convert_optimizer(&recipe) && settings_check(&conversion->settings, error);
    account_for_unread(&recipe);
    json_decref(recipe.unread);
    return ok;
}

void conversion_free(Conversion *conversion) {
    string_list_free(&conversion->to_fill_in);
    string_list_free(&conversion->differences);
    string_list_free(&conversion->left_out);
}
