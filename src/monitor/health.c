#include "src/monitor/health.h"

#include "src/settings/schedule.h"

#include <string.h>

enum { AVERAGED_UPDATES = 10, UPDATES_TO_LEAVE_CHANCE = 300 };

static void average_in(Health *health, const Score *score) {
    const double weight = 1 / (double)min64(++health->updates_seen, AVERAGED_UPDATES);
    for (int i = 0; score->statistics[i].name; i++)
        health->recent[i] += weight * (score->values[i] - health->recent[i]);
}

Score recent_score(const Health *health, const Settings *settings) {
    Score score = {statistics_of(&settings->model)};
    memcpy(score.values, health->recent, sizeof score.values);
    return score;
}

void warn_if_guessing(const Settings *settings, int64_t update, const Score *score, bool *has_warned) {
    const OptimizerSettings *optimizer = &settings->optimizer;
    const int64_t since_warmup = update - max64(end_of_warmup(optimizer), thaw_of(optimizer));
    if (*has_warned || since_warmup < UPDATES_TO_LEAVE_CHANCE || !is_guessing(score, &settings->model))
        return;
    scoring_of(&settings->model)->warn_of_guessing(score, since_warmup);
    *has_warned = true;
}

bool health_check(Health *health, const Settings *settings, int64_t update, const Score *score,
                  bool *has_warned, Error *error) {
    const ModelConfig *config = &settings->model;
    const int64_t patience = settings->run.collapse_patience;
    average_in(health, score);
    const Score recent = recent_score(health, settings);
    if (patience > 0 && is_collapsed(&recent, config)) {
        if (++health->collapsed_for < patience)
            return true;
        scoring_of(config)->explain_death(&recent, config, health->collapsed_for, update, error);
        return false;
    }
    health->collapsed_for = 0;
    if (health->updates_seen >= AVERAGED_UPDATES)
        warn_if_guessing(settings, update, &recent, has_warned);
    return true;
}
