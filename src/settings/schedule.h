/* What learns in each update, and at which rate.
 *
 *   | the head's stage, at head_lr | the schedule of lr ...                 |
 *   | only the head learns, up to the thaw    | everything learns ...       |
 *   0                         head_updates   thaw                    max_update
 */
#pragma once

#include "src/settings/sections.h"

/* linear: rises in a line from 0 over the warm-up, then falls in a line to 0 at max_update.
 * tri_stage: rises in a line from 1% of the peak, holds it, then decays exponentially to 5%. The head's stage
 * always has this one. */
double learning_rate(const OptimizerSettings *settings, int64_t updates_done);

/* Updates until the learning rate has risen to optimizer.lr. */
int64_t end_of_warmup(const OptimizerSettings *settings);

/* 0 if there is none. */
static inline int64_t head_stage_length(const OptimizerSettings *settings) {
    return settings->head_lr > 0 ? max64(settings->head_updates, 0) : 0;
}

static inline bool only_head_learns(const OptimizerSettings *settings, int64_t updates_done) {
    return updates_done < max64(settings->freeze_finetune_updates, head_stage_length(settings));
}

/* Updates that are done before the encoder joins in; 0 if it learns from the start, or never. */
int64_t thaw_of(const OptimizerSettings *settings);
