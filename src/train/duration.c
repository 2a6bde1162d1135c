#include "src/train/duration.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/train/bench.h"
#include "src/train/resource_report.h"

#include <math.h>

typedef struct {
    double per_flop, per_weight, per_step_cost; /* seconds: forward and backward; the exchange; the step */
    double seconds;                             /* of the update that was timed */
} Pace;

typedef struct {
    double weights, cost;
} StepSize;

/* Muon's time goes into its multiplications, and the others wait for the first rank's. */
static StepSize step_size(const Settings *settings, const Hardware *hardware) {
    Model *model = model_create(&settings->model, hardware->device);
    const double weights = (double)model->parameters.trainable;
    MatrixShares shares = share_matrices(&model->parameters, world().size);
    const StepSize size = {weights,
                           settings->optimizer.type == OPTIMIZER_MUON ? owned_flops(&shares, 0) : weights};
    matrix_shares_free(&shares);
    model_destroy(model);
    return size;
}

/* One micro-batch for each rank, in which all learns that ever will. It saves no memory. */
static Settings trial_of(const Settings *settings, double clip_seconds, double batch_seconds) {
    Settings trial = *settings;
    trial.run.recompute = trial.run.shard_optimizer = SAVE_NEVER;
    trial.run.batches_per_pass = 1;
    trial.data.max_seconds = fmin(clip_seconds, batch_seconds);
    trial.data.batch_seconds = batch_seconds;
    trial.data.batches_per_update = world().size;
    trial.model.encoder_layers = min64(settings->model.encoder_layers, 2);
    trial.model.encoder_layerdrop = 0;
    trial.model.classes =
        is_recogniser(&settings->model) ? max64(settings->model.classes, USUAL_LABELS.classes) : 0;
    trial.optimizer.freeze_finetune_updates = trial.optimizer.head_updates = 0;
    return trial;
}

/* The first update only warms up. */
static bool time_trial(const Settings *trial, const Hardware *hardware, Pace *pace) {
    const Buckets buckets = longest_bucket(&trial->data);
    const Shapes shapes = bucket_shapes(&buckets, &trial->model);
    Model *model = model_create(&trial->model, hardware->device);
    Trainer trainer;
    Error ignored;
    const bool ok = trainer_create(&trainer, model, trial, &shapes, &ignored);
    if (ok) {
        prepare_for_noise(&trainer, trial, shapes.items[0], 0);
        trainer_update(&trainer, 0);
        const UpdateResult timed = trainer_update(&trainer, 1);
        const double passes = timed.seconds[PHASE_FORWARD] + timed.seconds[PHASE_BACKWARD];
        const StepSize step = step_size(trial, hardware);
        *pace =
            (Pace){passes / work_of_batch(trial, NULL).flops, timed.seconds[PHASE_ALL_REDUCE] / step.weights,
                   timed.seconds[PHASE_OPTIMIZER] / step.cost, passes};
        world_broadcast(pace, sizeof *pace);
    }
    trainer_destroy(&trainer);
    model_destroy(model);
    return ok;
}

/* Small batches run below the machine's speed, so they grow while they are quick, up to the run's own. */
static bool measure_pace(const Settings *settings, const Dataset *dataset, const Hardware *hardware,
                         Pace *pace) {
    enum { GROWTH = 4 };
    const double quick_seconds = 0.25, batch = work_of_batch(settings, dataset).audio_seconds,
                 clip = fmax(fmin(3600 * dataset->stamp.hours / (double)dataset->stamp.clips, batch), 1);
    bool ok = true;
    for (int64_t seconds = 2, last = 0; ok && pace->seconds < quick_seconds && (double)last < batch;
         last = seconds, seconds *= GROWTH) {
        const Settings trial = trial_of(settings, clip, fmin((double)seconds, fmax(batch, 1)));
        ok = time_trial(&trial, hardware, pace);
    }
    return ok;
}

/* Of its convolutions, for one second of audio. */
static double extractor_flops(const ModelConfig *config) {
    double flops = 0, frames = SAMPLE_RATE;
    for (int64_t block = 0; block < config->conv_kernel.count; block++) {
        frames /= (double)config->conv_stride.items[block];
        flops +=
            2 * frames *
            (double)(config->conv_kernel.items[block] * config->conv_dim * (block ? config->conv_dim : 1));
    }
    return flops;
}

static double run_seconds(const Settings *settings, const Dataset *dataset, const Hardware *hardware,
                          int64_t updates_done, Pace pace) {
    const OptimizerSettings *optimizer = &settings->optimizer;
    const Work batch = work_of_batch(settings, dataset);
    const int64_t interval = settings->run.validate_interval_updates, last = optimizer->max_update,
                  thaw = only_head_learns(optimizer, last - 1) ? last : thaw_of(optimizer);
    const double updates = (double)(last - updates_done), thawed = (double)(last - max64(thaw, updates_done)),
                 validations = interval > 0 ? ceil(updates / (double)interval) : 1;
    const bool keeps_features =
        settings->run.keep_features && has_whole_clips(dataset) && settings->model.feature_grad_mult == 0;
    const double repeated = keeps_features ? fmax(updates - epoch_figures(dataset).updates, 0) : 0;
    const double training = thawed * batch.flops + (updates - thawed) * batch.forward_flops -
                            repeated * batch.audio_seconds * extractor_flops(&settings->model),
                 validation = validations * 3600 * hours_of(&dataset->valid.clips) * batch.forward_flops /
                              batch.audio_seconds;
    const StepSize step = step_size(settings, hardware);
    return pace.per_flop *
               (training * (double)largest_share(settings, world().size) + validation / world().size) +
           thawed * (pace.per_weight * step.weights + pace.per_step_cost * step.cost);
}

void report_duration(const Settings *settings, const Dataset *dataset, const Hardware *hardware,
                     int64_t updates_done, json_t *json) {
    Pace pace = {0};
    if (updates_done >= settings->optimizer.max_update || !measure_pace(settings, dataset, hardware, &pace))
        return;
    const double seconds = run_seconds(settings, dataset, hardware, updates_done, pace);
    log_info("time     about %s here%s, estimated from a short trial", as_duration(seconds).chars,
             settings->run.patience > 0 ? " unless it stops early" : "");
    json_object_set_new(json, "estimated_seconds", json_number_or_null(seconds));
}
