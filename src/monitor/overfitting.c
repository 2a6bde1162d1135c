#include "src/monitor/overfitting.h"

#include <inttypes.h>

/* As factors. Noise in a small validation set often gives one clear step, but seldom two, or a steep one. */
#define CLEAR_STEP 1.05
#define STEEP_STEP 1.2

/* The statistic that decides `best`, if training has it too; or else the whole loss. */
static int64_t watched_loss(const Score *score) {
    const Statistic *main = main_statistic(score->statistics);
    return main->since == IN_TRAINING ? main - score->statistics : 0;
}

void overfitting_add_update(Overfitting *watch, const Score *train) {
    watch->train_sum += train->values[watched_loss(train)];
    watch->train_updates++;
}

/* A recogniser's validation loss often rises while its error rate still falls, and that is no harm. */
bool overfitting_has_begun(Overfitting *watch, int64_t update, const Score *valid, Phrase *evidence) {
    const double loss = valid->values[watched_loss(valid)],
                 train = watch->train_sum / (double)watch->train_updates;
    const double score = valid->values[main_statistic(valid->statistics) - valid->statistics];
    watch->train_sum = 0;
    watch->train_updates = 0;
    if (!isfinite(loss + train + score))
        return false;
    const bool is_first = watch->lowest_update == 0, improves = is_first || score < watch->best_score;
    if (improves)
        watch->best_score = score;
    if (is_first || loss < watch->lowest_valid) {
        watch->lowest_update = update;
        watch->lowest_valid = loss;
        watch->train_at_lowest = train;
    }
    const bool climbs =
        !improves && loss > CLEAR_STEP * watch->lowest_valid && CLEAR_STEP * train < watch->train_at_lowest;
    watch->climbs = climbs ? watch->climbs + 1 : 0;
    if (watch->warnings > 0 || !climbs || (watch->climbs < 2 && loss < STEEP_STEP * watch->lowest_valid))
        return false;
    watch->warnings++;
    *evidence = phrase("since update %" PRId64
                       ", the validation loss has climbed from %.3f to %.3f, while the training "
                       "loss has fallen from %.3f to %.3f",
                       watch->lowest_update, watch->lowest_valid, loss, watch->train_at_lowest, train);
    return true;
}
