#include "src/settings/corrections.h"

#include "base/log.h"
#include "model/objectives/registry.h"
#include "src/settings/definitions.h"
#include "src/settings/schedule.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Putting right ---- */

/* It keeps the length that it has had so far, if that fits. Otherwise it gets its usual share of the room. */
static void shorten(const char *name, int64_t *updates, int64_t so_far, int64_t room, double usual_share) {
    if (*updates <= room)
        return;
    const int64_t shorter = so_far < room ? so_far : (int64_t)(usual_share * (double)room);
    log_warning("%s is %" PRId64 ", but the run has only %" PRId64
                " update%s for that, so it becomes %" PRId64,
                name, *updates, room, plural(room), shorter);
    *updates = shorter;
}

/* The shares of the freeze and the warm-up are those of fairseq's recipes. */
static void shorten_stages(OptimizerSettings *now, const OptimizerSettings *before) {
    const OptimizerSettings never = {
        .warmup_updates = INT64_MAX, .head_updates = INT64_MAX, .freeze_finetune_updates = INT64_MAX};
    before = before ? before : &never;
    if (now->head_lr > 0)
        shorten("optimizer.head_updates", &now->head_updates, before->head_updates, now->max_update, 0.4);
    shorten("optimizer.freeze_finetune_updates", &now->freeze_finetune_updates,
            before->freeze_finetune_updates, now->max_update, 0.5);
    if (now->schedule == SCHEDULE_LINEAR)
        shorten("optimizer.warmup_updates", &now->warmup_updates, before->warmup_updates,
                now->max_update - head_stage_length(now), 0.08);
}

static void thaw_random_extractor(Settings *settings, const Settings *before) {
    const double factor = before ? before->model.feature_grad_mult : 1;
    if (settings->run.init[0] || settings->model.feature_grad_mult > 0 || factor == 0)
        return;
    log_warning("model.feature_grad_mult is 0, but without run.init the extractor starts from random weights "
                "and has to learn, so it becomes %g",
                factor);
    settings->model.feature_grad_mult = factor;
}

void correct_settings(Settings *settings, const Settings *before) {
    shorten_stages(&settings->optimizer, before ? &before->optimizer : NULL);
    thaw_random_extractor(settings, before);
}

/* ---- Without effect ---- */

typedef struct {
    const char *name;
    bool is_idle;
    const char *reason;
    Giver weakest; /* from a weaker place, it is just a part of a recipe that this run does not need */
} Idleness;

static bool has_same_value(const Setting *setting, const Settings *a, const Settings *b) {
    char *left = format_value(setting, a), *right = format_value(setting, b);
    const bool is_same = strcmp(left, right) == 0;
    free(left);
    free(right);
    return is_same;
}

/* A run's own config lists every setting, and what the run has already had is no news. */
static bool is_meant(Idleness idle, const Settings *asked, const Settings *before) {
    const Setting *setting = setting_named(idle.name);
    const Giver giver = giver_of(asked, idle.name);
    return giver != NOT_GIVEN && giver >= idle.weakest && !is_auto(setting, asked) &&
           (giver == GIVEN_BY_OVERRIDE || !has_default_value(setting, asked)) &&
           !(before && has_same_value(setting, asked, before));
}

void warn_of_idle_settings(const Settings *asked, const Settings *settings, const Settings *before,
                           Circumstances circumstances) {
    const RunSettings *run = &settings->run;
    const DataSettings *data = &settings->data;
    const ModelConfig *model = &settings->model;
    const OptimizerSettings *optimizer = &settings->optimizer;
    const int64_t interval = run->validate_interval_updates;
    const bool is_linear = optimizer->schedule == SCHEDULE_LINEAR, is_alone = circumstances.ranks == 1,
               is_muon = optimizer->type == OPTIMIZER_MUON;
    const Idleness findings[] = {
        {"run.cudnn", circumstances.is_on_cpu, "the run is on a CPU", GIVEN_BY_OVERRIDE},
        {"run.tuning_time", circumstances.is_on_cpu, "the run is on a CPU", GIVEN_BY_OVERRIDE},
        {"run.shard_optimizer", is_alone && run->shard_optimizer == SAVE_ALWAYS, "there is one rank",
         GIVEN_BY_OVERRIDE},
        {"run.shard_optimizer", !is_alone && is_muon && run->shard_optimizer == SAVE_NEVER,
         "Muon is always sharded"},
        {"run.all_reduce_type", is_alone, "there is one rank", GIVEN_BY_OVERRIDE},
        {"run.stop_after", run->stop_after > optimizer->max_update, "the run ends before that"},
        {"run.patience",
         run->patience > 0 &&
             (!circumstances.validates || interval == 0 || run->patience >= optimizer->max_update / interval),
         circumstances.validates ? "the run has too few validations" : "there is no validation set"},
        {"run.validate_interval_updates", interval > 0 && !circumstances.validates,
         "there is no validation set", giver_of(asked, "data.valid_fraction")},
        {"run.collapse_patience", !scoring_of(model)->is_collapsed, "this objective cannot collapse"},
        {"data.valid_fraction", data->valid[0] && data->valid_fraction > 0, "data.valid is given",
         giver_of(asked, "data.valid")},
        {"data.valid_max_hours", data->valid[0] != 0, "data.valid is given", giver_of(asked, "data.valid")},
        {"data.weights", data->weights.count > 0 && circumstances.corpora == 1, "data.train is one corpus"},
        {"data.mix_exponent", circumstances.corpora == 1, "data.train is one corpus",
         giver_of(asked, "data.train")},
        {"model.normalize_epsilon", !data->normalize, "data.normalize is false"},
        {"objective.mask_length", model->mask_prob == 0, "objective.mask_prob is 0",
         asked->model.mask_prob == AUTO ? GIVEN_BY_OVERRIDE : giver_of(asked, "objective.mask_prob")},
        {"objective.mask_channel_length", model->mask_channel_prob == 0, "objective.mask_channel_prob is 0",
         giver_of(asked, "objective.mask_channel_prob")},
        {"optimizer.head_lr", optimizer->head_lr > 0 && optimizer->head_updates == 0,
         "optimizer.head_updates is 0"},
        {"optimizer.head_updates", optimizer->head_updates > 0 && optimizer->head_lr == 0,
         "optimizer.head_lr is 0"},
        {"optimizer.warmup_updates", !is_linear,
         "optimizer.schedule is tri_stage, which follows optimizer.phase_ratio"},
        {"optimizer.phase_ratio", is_linear,
         "optimizer.schedule is linear, which follows optimizer.warmup_updates"},
        {"optimizer.muon_momentum", !is_muon, "optimizer.type is adam"},
        {"optimizer.max_update", asked->optimizer.max_update != optimizer->max_update,
         "optimizer.max_epochs is given", giver_of(asked, "optimizer.max_epochs")},
    };
    for (const Idleness *idle = findings; idle < findings + COUNT_OF(findings); idle++)
        if (idle->is_idle && is_meant(*idle, asked, before))
            log_warning("%s has no effect, since %s", idle->name, idle->reason);
}
