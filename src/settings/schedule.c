#include "src/settings/schedule.h"

#include <math.h>

enum { RISE, HOLD, DECAY };

/* A part of the run with a schedule of its own. */
typedef struct {
    double peak;
    int64_t length;
    const double *phase_ratio;
} Stage;

static Stage head_stage(const OptimizerSettings *settings) {
    static const double PHASE_RATIO[] = {0.1, 0.4, 0.5};
    return (Stage){settings->head_lr, head_stage_length(settings), PHASE_RATIO};
}

static Stage main_stage(const OptimizerSettings *settings) {
    return (Stage){settings->lr, settings->max_update - head_stage_length(settings), settings->phase_ratio};
}

static int64_t phase_length(Stage stage, int phase) {
    return (int64_t)((double)stage.length * stage.phase_ratio[phase]);
}

static double tri_stage_rate(Stage stage, int64_t done) {
    const double first_share = 0.01, last_share = 0.05;
    const int64_t rise = phase_length(stage, RISE), decay = phase_length(stage, DECAY);
    const int64_t decayed = done - rise - phase_length(stage, HOLD);
    if (done < rise)
        return stage.peak * (first_share + (1 - first_share) * (double)done / (double)rise);
    if (decayed <= 0)
        return stage.peak;
    return stage.peak * (decayed < decay ? pow(last_share, (double)decayed / (double)decay) : last_share);
}

static double linear_rate(Stage stage, int64_t warmup, int64_t done) {
    if (warmup > 0 && done <= warmup)
        return stage.peak * (double)done / (double)warmup;
    return done < stage.length ? stage.peak * (double)(stage.length - done) / (double)(stage.length - warmup)
                               : 0;
}

double learning_rate(const OptimizerSettings *settings, int64_t updates_done) {
    const int64_t done = updates_done - head_stage_length(settings);
    if (done < 0)
        return tri_stage_rate(head_stage(settings), updates_done);
    return settings->schedule == SCHEDULE_TRI_STAGE
               ? tri_stage_rate(main_stage(settings), done)
               : linear_rate(main_stage(settings), settings->warmup_updates, done);
}

int64_t end_of_warmup(const OptimizerSettings *settings) {
    return head_stage_length(settings) + (settings->schedule == SCHEDULE_TRI_STAGE
                                              ? phase_length(main_stage(settings), RISE)
                                              : settings->warmup_updates);
}

int64_t thaw_of(const OptimizerSettings *settings) {
    const int64_t frozen = max64(settings->freeze_finetune_updates, head_stage_length(settings));
    return frozen < settings->max_update ? frozen : 0;
}
