/* Whether validation still improves: for saving each new best, and for run.patience. Every rank keeps count.
 */
#pragma once

#include "src/settings/settings.h"
#include "src/store/running_figures.h"

/* Returns whether the score is as good as any before it. One that is NaN takes no part. */
bool contest_enter(Contest *contest, const Settings *settings, int64_t update, const Score *score);

static inline bool is_out_of_patience(const Contest *contest, const Settings *settings) {
    return settings->run.patience > 0 && contest->stale >= settings->run.patience;
}
