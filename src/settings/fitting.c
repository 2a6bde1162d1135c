#include "src/settings/fitting.h"

#include "base/log.h"
#include "data/sampling/clips.h"
#include "model/objectives/registry.h"
#include "src/settings/definitions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define HOUR 3600.0

/* ---- What the run has chosen before ---- */

/* Of the two ways to give the length, the command line beats the config. In one place, the epochs count. */
static void settle_length(Settings *settings) {
    OptimizerSettings *optimizer = &settings->optimizer;
    if (giver_of(settings, "optimizer.max_update") > giver_of(settings, "optimizer.max_epochs"))
        optimizer->max_epochs = 0;
    if (optimizer->max_epochs > 0)
        optimizer->max_update = AUTO;
}

static void keep_choices(Settings *settings, const Settings *before) {
    const bool has_new_length = settings->optimizer.max_update == AUTO &&
                                settings->optimizer.max_epochs > 0 &&
                                settings->optimizer.max_epochs != before->optimizer.max_epochs;
    if (settings->data.max_seconds == AUTO && settings->data.batch_seconds != before->data.batch_seconds)
        settings->data.max_seconds = fmin(settings->data.batch_seconds, LONGEST_CLIP_SECONDS);
    Error error;
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (is_left_to_fit(setting, settings) && is_used_with(setting, &settings->model))
            REQUIRE(copy_value(setting, settings, before, &error));
    if (has_new_length)
        settings->optimizer.max_update = AUTO;
    if (!settings->data.valid[0] && before->data.valid[0]) {
        log_note("data.valid stays %s, as in the checkpoint", before->data.valid);
        memcpy(settings->data.valid, before->data.valid, sizeof settings->data.valid);
    }
}

void fit_before_data(Settings *settings, const Settings *before) {
    settle_length(settings);
    if (before)
        keep_choices(settings, before);
    if (settings->data.max_seconds == AUTO)
        settings->data.max_seconds = fmin(settings->data.batch_seconds, LONGEST_CLIP_SECONDS);
}

/* ---- The rules ---- */

/* As people would write it. */
static double to_two_digits(double value) {
    return strtod(phrase("%.1e", value).chars, NULL);
}

/* The square root of the hours, as a power of two so that ranks can share it. */
static int64_t batches_for(Labelled labels) {
    return (int64_t)exp2(fmax(round(log2(labels.seconds / HOUR) / 2), 0));
}

/* Adam's best rate is inversely proportional to the width. These are BASE's. */
static double rate_for(Labelled labels, const ModelConfig *model) {
    const double base_width = 768, rate = labels.head_must_learn ? 2e-4 : 5e-5;
    return to_two_digits(rate * base_width / (double)model->encoder_embed_dim);
}

/* A run hears a certain amount of audio, however little there is of it, between these limits. */
static double epochs_for(Labelled labels) {
    const double fewest = 3, most = 30, wanted_seconds = (labels.head_must_learn ? 4 : 3) * HOUR;
    return fmin(fmax(wanted_seconds / labels.seconds, fewest), most);
}

/* Masks slow learning down, and pay only when the same clips come often. */
static double mask_prob_for(double epochs) {
    const double fewest_epochs = 5, most = 0.65;
    return epochs < fewest_epochs ? 0 : fmin(to_two_digits(epochs / 60), most);
}

void fit_to_labels(Settings *settings, Labelled labels) {
    if (settings->data.batches_per_update == AUTO)
        settings->data.batches_per_update = batches_for(labels);
    if (settings->optimizer.lr == AUTO)
        settings->optimizer.lr = rate_for(labels, &settings->model);
}

/* A random head sends the encoder gradients that only damage it. A run that never thaws, or whose encoder is
 * random too, has nothing to protect. */
static void fit_head_stage(Settings *settings, Labelled labels) {
    enum { USUAL_UPDATES = 80, TIMES_FASTER = 200 };
    const double fastest = 1e-2, most_share = 0.4;
    OptimizerSettings *optimizer = &settings->optimizer;
    const bool is_wanted =
        optimizer->head_updates > 0 || (labels.head_must_learn && settings->run.init[0] &&
                                        optimizer->freeze_finetune_updates != optimizer->max_update);
    if (optimizer->head_lr == AUTO)
        optimizer->head_lr =
            is_wanted ? fmin(to_two_digits(TIMES_FASTER * optimizer->lr), fmax(fastest, optimizer->lr)) : 0;
    if (optimizer->head_updates == AUTO)
        optimizer->head_updates =
            optimizer->head_lr > 0
                ? min64(USUAL_UPDATES, (int64_t)(most_share * (double)optimizer->max_update))
                : 0;
}

void fit_to_epoch(Settings *settings, Labelled labels, double updates_per_epoch) {
    enum { VALIDATIONS = 10 };
    const double most_updates = setting_named("optimizer.max_update")->high;
    OptimizerSettings *optimizer = &settings->optimizer;
    if (optimizer->max_update == AUTO)
        optimizer->max_update =
            optimizer->max_epochs > 0
                ? (int64_t)fmin(ceil(optimizer->max_epochs * updates_per_epoch), most_updates)
                : VALIDATIONS *
                      max64(llround(to_two_digits(epochs_for(labels) * updates_per_epoch / VALIDATIONS)), 1);
    const int64_t interval = ceil_div(optimizer->max_update, VALIDATIONS);
    if (settings->run.validate_interval_updates == AUTO)
        settings->run.validate_interval_updates = interval;
    if (settings->run.log_interval == AUTO)
        settings->run.log_interval = interval;
    if (settings->model.mask_prob == AUTO)
        settings->model.mask_prob = mask_prob_for((double)optimizer->max_update / updates_per_epoch);
    if (is_recogniser(&settings->model))
        fit_head_stage(settings, labels);
}

/* As if for ten hours of utterances, and a new head. */
void fit_without_data(Settings *settings) {
    const double longest_usual_clip = 40;
    const Labelled labels = {10 * HOUR, true};
    DataSettings *data = &settings->data;
    if (data->max_seconds == AUTO)
        data->max_seconds = fmin(data->batch_seconds, longest_usual_clip);
    settle_length(settings);
    fit_to_labels(settings, labels);
    fit_to_epoch(settings, labels, labels.seconds / (data->batch_seconds * (double)data->batches_per_update));
}

/* A stage that is left out is not worth a word, and every recogniser's run has that setting. */
json_t *describe_choices(const Settings *asked, const Settings *fitted) {
    json_t *choices = json_object();
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        char *value = format_value(setting, fitted);
        double number;
        if (is_left_to_fit(setting, asked) && parse_real(value, &number) &&
            (number > 0 || !starts_with(setting->name, "optimizer.head_"))) {
            log_info("%-8s %s=%s", json_object_size(choices) ? "" : "chosen", setting->name, value);
            json_object_set_new(choices, setting->name, json_real(number));
        }
        free(value);
    }
    return choices;
}
