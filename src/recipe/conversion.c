#include "src/recipe/conversion.h"

#include "base/alloc.h"
#include "model/files/fairseq_config.h"
#include "src/settings/fairseq_options.h"
#include "src/settings/lookup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEFT_OPEN "???" /* Hydra's mark for a value that the command line must give */

typedef struct {
    json_t *options, *unread;
    bool is_ctc;
    Conversion *result;
    Error *error;
} Recipe;

/* ---- Reading options ---- */

static const char *take(Recipe *recipe, const char *name, const char *fallback) {
    const char *text = json_string_value(json_object_get(recipe->options, name));
    json_object_del(recipe->unread, name);
    return text && strcmp(text, LEFT_OPEN) != 0 ? text : fallback;
}

/* "task: audio_pretraining" is short for a group with that _name. */
static const char *take_kind(Recipe *recipe, const char *group, const char *fallback) {
    return take(recipe, phrase("%s._name", group).chars, take(recipe, group, fallback));
}

/* Lists are also written as Python text: "(0.9,0.98)". */
static Phrase without_brackets(const char *text) {
    const int length = (int)strlen(text);
    return length >= 2 && strchr("([", *text) ? phrase("%.*s", length - 2, text + 1) : phrase("%s", text);
}

/* Leaves `count` as it is if the option is not there. */
static bool take_count(Recipe *recipe, const char *name, int64_t *count) {
    const char *text = take(recipe, name, NULL);
    return !text || (parse_integer(without_brackets(text).chars, count) && llabs(*count) <= INT32_MAX) ||
           FAIL(recipe->error, "%s must be one whole number, not \"%.80s\"", name, text);
}

static bool take_flag(Recipe *recipe, const char *name) {
    return means_the_same(take(recipe, name, "false"), "true");
}

static bool set(Recipe *recipe, const char *ours, const char *value) {
    return settings_set(&recipe->result->settings, ours, value, recipe->error);
}

static bool set_number(Recipe *recipe, const char *ours, double value) {
    return set(recipe, ours,
               value == floor(value) ? phrase("%.0f", value).chars : as_exact_real(value).chars);
}

static void note_difference(Recipe *recipe, const char *name, const char *value, const char *ours) {
    string_list_take(&recipe->result->differences,
                     format_string("%s = %s; w2v always has %s", name, value, ours));
}

/* For an option whose default is not what w2v does. */
static void expect(Recipe *recipe, const char *name, const char *default_value, const char *ours) {
    const char *value = take(recipe, name, default_value);
    if (!means_the_same(value, ours))
        note_difference(recipe, name, value, ours);
}

/* ---- The parts of a recipe ---- */

static bool choose_objective(Recipe *recipe) {
    const char *task = take_kind(recipe, "task", ""), *criterion = take_kind(recipe, "criterion", "");
    const bool seems_ctc = strcmp(task, "audio_finetuning") == 0 || strcmp(criterion, "ctc") == 0;
    const char *model = take_kind(recipe, "model",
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
    return set(recipe, "objective.type", recipe->is_ctc ? "ctc" : "wav2vec2");
}

static bool copy_option(Recipe *recipe, const FairseqOption *option) {
    const Setting *ours = setting_named(option->ours);
    const bool is_given = json_object_get(recipe->options, option->name);
    if (!is_used_with(ours, &recipe->result->settings.model))
        return true;
    const char *value = take(recipe, option->name, NULL);
    if (!value && is_given)
        string_list_take(&recipe->result->to_fill_in, copy_string(ours->name));
    if (!value && giver_of(&recipe->result->settings, ours->name) == NOT_GIVEN)
        value = recipe->is_ctc ? option->ctc_default : option->pretraining_default;
    return !value ||
           set(recipe, ours->name, ours->kind == VALUE_PATH ? value : without_brackets(value).chars) ||
           FAIL_IN(recipe->error, "%s", option->name);
}

static bool copy_plain_options(Recipe *recipe) {
    for (int64_t i = 0; i < FAIRSEQ_OPTION_COUNT; i++)
        if (!FAIRSEQ_OPTIONS[i].conversion && !copy_option(recipe, &FAIRSEQ_OPTIONS[i]))
            return false;
    return true;
}

static bool convert_run(Recipe *recipe) {
    int64_t kept = recipe->result->settings.run.keep_checkpoints;
    return take_count(recipe, "checkpoint.keep_interval_updates", &kept) &&
           set_number(recipe, "run.keep_checkpoints", (double)max64(kept, 0)) &&
           (!take_flag(recipe, "model.checkpoint_activations") || set(recipe, "run.recompute", "true"));
}

/* "a,b" in the folder F becomes "F/a.tsv,F/b.tsv". */
static bool set_manifests(Recipe *recipe, const char *ours, const char *folder, const char *subsets) {
    Phrase names = phrase("%s", subsets);
    Text paths = {0};
    char *rest;
    for (char *name = strtok_r(names.chars, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        text_append(&paths, "%s%s/%s.tsv", paths.length ? "," : "", folder, name);
    const bool ok = set(recipe, ours, paths.length ? paths.chars : "");
    free(paths.chars);
    return ok;
}

static bool convert_corpus(Recipe *recipe) {
    const char *folder = take(recipe, "task.data", NULL),
               *train = take(recipe, "dataset.train_subset", "train"),
               *valid = take(recipe, "dataset.valid_subset", "valid"),
               *labels = take(recipe, "task.labels", "ltr");
    take(recipe, "criterion.post_process", NULL); /* the dictionary shows how to join the tokens */
    if (recipe->is_ctc && strcmp(labels, "ltr") != 0 &&
        !(set(recipe, "data.label_column", labels) &&
          (strcmp(labels, "wrd") != 0 || set(recipe, "objective.tokens", "phones"))))
        return false;
    if (folder)
        return set_manifests(recipe, "data.train", folder, train) &&
               set_manifests(recipe, "data.valid", folder, valid) &&
               (!recipe->is_ctc ||
                set(recipe, "objective.vocabulary", phrase("%s/dict.%s.txt", folder, labels).chars));
    string_list_take(&recipe->result->to_fill_in,
                     format_string("data.train, with the path of %s.tsv", train));
    string_list_take(
        &recipe->result->to_fill_in,
        format_string("data.valid, with the path of %s.tsv, unless clips are to be held out", valid));
    return set(recipe, "data.train", "") && set(recipe, "data.valid", "") &&
           (!recipe->is_ctc || set(recipe, "data.valid_fraction", "0.05"));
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
    const bool takes_what_fits = recipe->is_ctc && !json_object_get(recipe->options, "task.max_sample_size");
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
        string_list_take(
            &recipe->result->to_fill_in,
            copy_string("data.batches_per_update: the recipe gives no world size, so multiply it by the "
                        "GPUs that fairseq would use"));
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
    expect(recipe, "model.quantize_targets", "false", "true");
    expect(recipe, CRITERION_FLAG, "false", "true");
    /* One weight serves for both losses. */
    Phrase weights = without_brackets(take(recipe, "criterion.loss_weights", "0"));
    char *second = weights.chars, *first = strsep(&second, ",");
    int64_t width = 0;
    return take_count(recipe, "model.final_dim", &width) &&
           set_number(recipe, "objective.final_dim",
                      (double)(width > 0 ? width : recipe->result->settings.model.encoder_embed_dim)) &&
           ((set(recipe, "objective.diversity_weight", trim(first)) &&
             set(recipe, "objective.penalty_weight", trim(second ? second : first))) ||
            FAIL_IN(recipe->error, "criterion.loss_weights"));
}

static bool convert_fine_tuning(Recipe *recipe) {
    expect(recipe, "criterion.zero_infinity", "false", "true");
    expect(recipe, "optimization.sentence_avg", "false", "true");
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
    const char *optimizer = take_kind(recipe, "optimizer", "adam"),
               *schedule = take_kind(recipe, "lr_scheduler", "fixed");
    if (strcmp(optimizer, "adam") != 0)
        note_difference(recipe, "optimizer._name", optimizer, "adam");
    if (strcmp(schedule, "tri_stage") == 0) {
        expect(recipe, "lr_scheduler.final_lr_scale", "0.01", "0.05");
        return set(recipe, "optimizer.schedule", "tri_stage") &&
               (giver_of(settings, "optimizer.phase_ratio") != NOT_GIVEN || convert_stage_steps(recipe));
    }
    if (strcmp(schedule, "polynomial_decay") != 0)
        note_difference(recipe, "lr_scheduler._name", schedule,
                        "polynomial_decay or tri_stage, and this config has the first");
    expect(recipe, "lr_scheduler.total_num_update",
           as_exact_real((double)settings->optimizer.max_update).chars,
           phrase("%" PRId64, settings->optimizer.max_update).chars);
    return set(recipe, "optimizer.schedule", "linear") &&
           (giver_of(settings, "optimizer.warmup_updates") != NOT_GIVEN ||
            set(recipe, "optimizer.warmup_updates", "0"));
}

static void account_for_unread(Recipe *recipe) {
    const char *name;
    const json_t *json;
    json_object_foreach (recipe->unread, name, json) {
        const char *value = json_string_value(json), *ours = fixed_value_of(name), *advice = advice_on(name);
        if (!ours)
            string_list_take(
                &recipe->result->left_out,
                format_string("%s = %s%s%s", name, value, advice ? "; " : "", advice ? advice : ""));
        else if (!means_the_same(value, ours))
            note_difference(recipe, name, value, ours);
    }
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
