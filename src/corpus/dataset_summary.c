#include "src/corpus/dataset_summary.h"

#include "base/log.h"
#include "data/sampling/sync_choice.h"
#include "model/objectives/registry.h"
#include "src/corpus/advice.h"
#include "src/corpus/transcripts_summary.h"

#include <inttypes.h>
#include <stdlib.h>

static void describe_mixture(const Dataset *dataset) {
    for (int64_t i = 0; dataset->train.count > 1 && i < dataset->train.count; i++)
        log_info("corpus   %s: %.2f hours%s, %.1f%% of the training audio, used %.2f times per epoch",
                 dataset->train.names.items[i], dataset->buckets.kept[i] / SAMPLE_RATE / 3600,
                 has_whole_clips(dataset) ? "" : " after cropping", 100 * drawn_share(dataset, i),
                 dataset->buckets.repeats[i]);
}

static void describe_length_limit(const Corpus *corpus, AudioProblem problem, const char *setting,
                                  double limit) {
    const double dropped = seconds_with_problem(corpus, problem);
    double all = 0;
    for (AudioProblem other = AUDIO_OK; other < AUDIO_PROBLEM_COUNT; other++)
        all += seconds_with_problem(corpus, other);
    log_info("         %s is %g, which drops %s, %.1f%% of the audio", setting, limit,
             as_duration(dropped).chars, 100 * dropped / all);
}

static void describe_files(const Corpus *corpus, const DataSettings *data) {
    const ProblemTally tally = tally_files(corpus->recordings, corpus->count);
    log_info("files    %s used, %s skipped%s%s", with_commas(tally.by_problem[AUDIO_OK]).chars,
             with_commas(tally.skipped).chars, tally.skipped ? ": " : "", describe_tally(&tally).chars);
    if (tally.by_problem[AUDIO_TOO_SHORT] > 0)
        describe_length_limit(corpus, AUDIO_TOO_SHORT, "data.min_seconds", data->min_seconds);
    if (tally.by_problem[AUDIO_TOO_LONG] > 0)
        describe_length_limit(corpus, AUDIO_TOO_LONG, "data.max_seconds", data->max_seconds);
}

static void describe_buckets(const Dataset *dataset, EpochFigures epoch) {
    const Buckets *buckets = &dataset->buckets;
    const Phrase effect = has_whole_clips(dataset)
                              ? phrase("in which %.1f%% is padding", 100 * epoch.padded_share)
                              : phrase("which crop %.1f%% away and leave out %" PRId64 " clip%s",
                                       100 * epoch.cropped_share, buckets->dropped, plural(buckets->dropped));
    log_info("train    %.2f hours in %s clip%s; %" PRId64 " bucket%s, %s", dataset->stamp.hours,
             with_commas(dataset->stamp.clips).chars, plural(dataset->stamp.clips), buckets->count,
             plural(buckets->count), effect.chars);
}

typedef enum { BY_SECONDS, BY_CLIPS, BY_BUCKET, LIMIT_COUNT } BatchLimit;

static BatchLimit binding_limit(const Bucket *bucket, BucketLimits limits) {
    const int64_t rows = rows_for_length(limits, bucket->samples);
    if (bucket->is_padded ? rows_in_epoch(bucket) < (double)rows : bucket->batch_rows < rows)
        return BY_BUCKET;
    limits.max_clips = 0;
    return rows < rows_for_length(limits, bucket->samples) ? BY_CLIPS : BY_SECONDS;
}

static void describe_batch_limits(const Buckets *buckets, const DataSettings *data) {
    const Phrase names[LIMIT_COUNT] = {
        phrase("data.batch_seconds (%g)%s", data->batch_seconds,
               data->quadratic_duration > 0 ? " with data.quadratic_duration" : ""),
        phrase("data.max_clips (%" PRId64 ")", data->max_clips), phrase("the few clips of their bucket")};
    double batches[LIMIT_COUNT] = {0};
    for (const Bucket *bucket = buckets->items; bucket < buckets->items + buckets->count; bucket++)
        batches[binding_limit(bucket, bucket_limits(data))] +=
            batches_in_epoch(bucket) / batches_of_all(buckets);
    Text line = {0};
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        if (batches[limit] > 0)
            text_append(&line,
                        line.length ? ", %.3g%% by %s" : "%.3g%% of the micro-batches are limited by %s",
                        100 * batches[limit], names[limit].chars);
    log_info("         %s", line.chars);
    free(line.chars);
}

static void describe_sync(const Dataset *dataset, const DataSettings *data) {
    static const char *const HARMS[] = {[SYNC_PARTS_CORPORA] = "keeps corpora of different lengths apart",
                                        [SYNC_REPEATS_CLIPS] = "repeats clips within updates",
                                        [SYNC_BREAKS_EPOCHS] = "repeats clips within an epoch"};
    const SyncHarm harm = harm_of_sync(&dataset->buckets, data->batches_per_update);
    if (harm && dataset->sampler.sync_buckets)
        log_note("this run takes each update from one bucket, which %s; in a new run, data.sync_buckets=auto "
                 "does not",
                 HARMS[harm]);
    else if (harm && !has_whole_clips(dataset) && data->sync_buckets == SYNC_AUTO)
        log_info("         they come from several buckets, since a single one %s", HARMS[harm]);
}

void describe_dataset(const Dataset *dataset, const Settings *settings, int64_t ranks, bool is_dry_run) {
    const EpochFigures epoch = epoch_figures(dataset);
    const ClipList *valid = &dataset->valid.clips;
    const int64_t batches = dataset->sampler.batches_per_update;
    describe_files(&dataset->train, &settings->data);
    describe_buckets(dataset, epoch);
    if (is_recogniser(&settings->model))
        describe_vocabulary(dataset, settings);
    describe_mixture(dataset);
    log_info("valid    %.2f hours in %s clip%s", hours_of(valid), with_commas(valid->count).chars,
             plural(valid->count));
    if (is_recogniser(&settings->model))
        warn_of_transcripts(dataset, is_dry_run);
    log_info("update   %.1f s of audio in %" PRId64 " micro-batch%s; %.1f updates per epoch",
             epoch.seconds_per_update, batches, batches == 1 ? "" : "es", epoch.updates);
    describe_batch_limits(&dataset->buckets, &settings->data);
    describe_sync(dataset, &settings->data);
    advise_on_dataset(dataset, settings, ranks);
}
