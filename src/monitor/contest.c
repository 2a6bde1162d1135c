#include "src/monitor/contest.h"

#include "model/objectives/registry.h"
#include "src/settings/schedule.h"

#include <string.h>

static bool is_of_no_use(const Score *score, const ModelConfig *config) {
    const Scoring *scoring = scoring_of(config);
    return is_guessing(score, config) || (scoring->shortcoming && scoring->shortcoming(score));
}

/* A recogniser may get hardly a word right for long, and then its loss shows progress best. */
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
    const bool is_progress = wins || (has_lowest_loss && is_of_no_use(score, &settings->model));
    contest->stale = is_progress || update <= thaw_of(&settings->optimizer) ? 0 : contest->stale + 1;
    return wins || !is_better(&best, score);
}
