#include "src/corpus/advice.h"

#include "base/log.h"
#include "dist/world.h"
#include "model/objectives/registry.h"
#include "src/corpus/resumed_data.h"

#include <inttypes.h>

/* Fine-tuning recipes do go through a few labels thousands of times. */
static void warn_of_many_epochs(const Dataset *dataset, const ModelConfig *model, double epochs) {
    enum { MANY_EPOCHS = 1000 };
    const double *repeats = dataset->buckets.repeats;
    int64_t most = 0;
    for (int64_t i = 1; i < dataset->train.count; i++)
        most = repeats[i] > repeats[most] ? i : most;
    if (needs_of(model).targets == TARGETS_NONE && epochs * repeats[most] >= MANY_EPOCHS)
        log_warning("the run makes %s epochs over %s, where the paper's BASE makes under 600, so "
                    "the model may memorise it. Add audio, or lower optimizer.max_update",
                    with_commas((int64_t)(epochs * repeats[most])).chars, dataset->train.paths.items[most]);
}

/* A toy model learns from small updates, and so does fine-tuning. */
static void warn_of_small_update(const ModelConfig *model, double seconds) {
    enum { BASE_WIDTH = 768, BASE_LAYERS = 12, RECIPE_SECONDS = 5600 };
    const int64_t size = model->encoder_layers * model->encoder_embed_dim * model->encoder_embed_dim;
    const double recipe = RECIPE_SECONDS, least_share = 0.05;
    if (needs_of(model).targets == TARGETS_NONE &&
        2 * size >= (int64_t)BASE_LAYERS * BASE_WIDTH * BASE_WIDTH && seconds < least_share * recipe)
        log_warning(
            "an update has %s of audio, %.2g%% of the %s in the paper's BASE recipe. At the recipe's "
            "learning rate, training may then diverge or collapse; raise data.batches_per_update, or lower "
            "optimizer.lr",
            as_duration(seconds).chars, 100 * seconds / recipe, as_duration(recipe).chars);
}

static void warn_of_validation(const Dataset *dataset) {
    enum { FEWEST_SECONDS = 60 };
    const ClipList *clips = &dataset->valid.clips;
    const double seconds = 3600 * hours_of(clips);
    if (clips->count > 0 && seconds < FEWEST_SECONDS)
        log_warning(
            "the validation set is tiny, %s in %s clip%s, so its scores and the choice of `best` are mostly "
            "chance; give %s",
            as_duration(seconds).chars, with_commas(clips->count).chars, plural(clips->count),
            dataset->valid.count ? "data.valid more audio" : "data.valid, or raise data.valid_fraction");
    if (dataset->stamp.is_unclean && dataset->parting.in_both.count == 0 && clips->count > 0)
        log_warning("validation is not clean: the run " TRAINED_ON_VALIDATION
                    ", so its scores may be too good; name other audio as data.valid");
}

static void note_idle_ranks(int64_t batches, int64_t ranks) {
    const int64_t rounds = ceil_div(batches, ranks);
    if (batches % ranks != 0)
        log_note("%" PRId64 " ranks share %" PRId64
                 " micro-batch%s per update, so they are idle %.0f%% of the time; "
                 "data.batches_per_update=%" PRId64 " would keep all busy",
                 ranks, batches, batches == 1 ? "" : "es",
                 100 * (1 - (double)batches / (double)(rounds * ranks)), rounds * ranks);
}

void advise_on_dataset(const Dataset *dataset, const Settings *settings, int64_t ranks) {
    const EpochFigures epoch = epoch_figures(dataset);
    if (!is_leader())
        return;
    if (epoch.updates < 1)
        log_warning(
            "an update is larger than the corpus, so it repeats clips; lower data.batches_per_update");
    warn_of_many_epochs(dataset, &settings->model, (double)settings->optimizer.max_update / epoch.updates);
    warn_of_small_update(&settings->model, epoch.seconds_per_update);
    report_split(&dataset->parting, &settings->data);
    warn_of_validation(dataset);
    note_idle_ranks(dataset->sampler.batches_per_update, ranks);
}
