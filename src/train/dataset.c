#include "src/train/dataset.h"

#include "base/log.h"
#include "dist/world.h"

#include <inttypes.h>
#include <stdlib.h>

bool dataset_open(Dataset *dataset, const Settings *settings, Error *error) {
    const DataSettings *data = &settings->data;
    *dataset = (Dataset){0};
    if (!corpus_open(&dataset->train, data->train, data, error))
        return FAIL_IN(error, "data.train");
    if (!data->valid[0])
        dataset->valid.clips = corpus_hold_out(&dataset->train, data);
    else if (!corpus_open(&dataset->valid, data->valid, data, error))
        return FAIL_IN(error, "data.valid");

    ClipList *clips = &dataset->train.clips;
    dataset->buckets = make_buckets(clips, bucket_limits(data));
    dataset->sampler = (Sampler){&dataset->buckets, (uint64_t)settings->run.seed, data->batches_per_update};
    dataset->stamp =
        (CorpusStamp){recordings_fingerprint(clips->recordings),
                      tally_files(clips->recordings).by_problem[AUDIO_OK], clips->count, hours_of(clips)};
    return true;
}

void dataset_close(Dataset *dataset) {
    corpus_close(&dataset->valid);
    corpus_close(&dataset->train);
}

PassFigures pass_figures(const Dataset *dataset) {
    double updates = 0, seconds = 0;
    for (int64_t i = 0; i < dataset->buckets.count; i++) {
        const Bucket *bucket = &dataset->buckets.items[i];
        updates += (double)bucket->count / (double)(bucket->batch_rows * dataset->sampler.batches_per_update);
        seconds += (double)(bucket->count * bucket->samples) / SAMPLE_RATE;
    }
    return (PassFigures){updates, seconds / updates, 1 - seconds / (3600 * dataset->stamp.hours)};
}

double drawn_seconds(const Dataset *dataset, UpdateDraw draw) {
    const Bucket *bucket = &dataset->buckets.items[draw.bucket];
    return (double)(dataset->sampler.batches_per_update * bucket->batch_rows * bucket->samples) / SAMPLE_RATE;
}

char *describe_drawn_files(const Dataset *dataset, UpdateDraw draw, int64_t most) {
    const int64_t rows = dataset->buckets.items[draw.bucket].batch_rows,
                  count = rows * dataset->sampler.batches_per_update;
    Text text = {0};
    for (int64_t i = 0; i < min64(count, most); i++) {
        const Clip clip = dataset->train.clips.items[drawn_clip(&dataset->sampler, draw, i / rows, i % rows)];
        char *path = recording_path(&dataset->train.recordings, clip.recording);
        text_append(&text, "%s%s", i ? ", " : "", path);
        free(path);
    }
    if (count > most)
        text_append(&text, " and %" PRId64 " more", count - most);
    return text.chars;
}

static void describe_sharing(int64_t batches) {
    const int64_t ranks = world().size, rounds = ceil_div(batches, ranks);
    if (batches % ranks != 0)
        log_note("%" PRId64 " ranks share %" PRId64
                 " micro-batch%s an update, so they are idle %.0f%% of the time; "
                 "data.batches_per_update=%" PRId64 " would keep all busy",
                 ranks, batches, batches == 1 ? "" : "es",
                 100 * (1 - (double)batches / (double)(rounds * ranks)), rounds * ranks);
}

void describe_dataset(const Dataset *dataset) {
    const FileTally tally = tally_files(&dataset->train.recordings);
    const PassFigures pass = pass_figures(dataset);
    const ClipList *valid = &dataset->valid.clips;
    const int64_t batches = dataset->sampler.batches_per_update;
    char *causes = describe_tally(&tally);
    log_info("files    %s used, %s skipped%s%s", with_commas(dataset->stamp.files).chars,
             with_commas(tally.skipped).chars, tally.skipped ? ": " : "", causes);
    free(causes);
    log_info("train    %.2f hours in %s clips; %" PRId64
             " bucket%s, which crop %.1f%% away and leave out %" PRId64 " clip%s",
             dataset->stamp.hours, with_commas(dataset->stamp.clips).chars, dataset->buckets.count,
             plural(dataset->buckets.count), 100 * pass.cropped_share, dataset->buckets.dropped,
             plural(dataset->buckets.dropped));
    log_info("valid    %.2f hours in %s clips", hours_of(valid), with_commas(valid->count).chars);
    log_info("update   %.1f s of audio in %" PRId64 " micro-batch%s; %.1f updates a pass",
             pass.seconds_per_update, batches, batches == 1 ? "" : "es", pass.updates);
    if (pass.updates < 1)
        log_warning(
            "an update is larger than the corpus, so it repeats clips; lower data.batches_per_update");
    describe_sharing(batches);
}
