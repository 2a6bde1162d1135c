#include "src/monitor/contest.h"

#include "model/objectives/registry.h"
#include "src/settings/schedule.h"

#include <string.h>

/* A recogniser may give only blanks for long, and then only its loss shows progress. */
bool contest_enter(Contest *contest, const Settings *settings, int64_t update, const Score *score) {
    if (isnan(score->values[main_statistic(score->statistics) - score->statistics]))
        return false;
    Score best = {score->statistics};
    memcpy(best.values, contest->best, sizeof best.values);
    const double loss = score->values[0];
    const bool is_first = contest->validations++ == 0, wins = is_first || is_better(score, &best),
               has_lowest_loss = is_first || loss < contest->lowest_loss;
    if (wins)
        memcpy(contest->best, score->values, sizeof contest->best);
    if (has_lowest_loss)
        contest->lowest_loss = loss;
    const bool is_progress = wins || (has_lowest_loss && is_guessing(score, &settings->model));
    contest->stale = is_progress || update <= thaw_of(&settings->optimizer) ? 0 : contest->stale + 1;
    return wins || !is_better(&best, score);
}
