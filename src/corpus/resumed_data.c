#include "src/corpus/resumed_data.h"

#include "base/log.h"
#include "src/corpus/references.h"
#include "src/settings/changes.h"

#include <inttypes.h>
#include <string.h>

/* ---- What has gone ---- */

/* By files or by hours, whichever is more. */
static double share_lost(SourceSize then, SourceSize now) {
    return fmax(1 - (double)now.files / (double)then.files, 1 - now.hours / then.hours);
}

static bool check_loss(const char *source, SourceSize then, SourceSize now, double limit, Error *error) {
    const double rounding = 1e-9, lost = share_lost(then, now);
    if (lost <= limit + rounding)
        return true;
    return FAIL(
        error,
        "%.0f%% of %s is missing, which is more than data.max_bad_fraction (%g): the run had %s files (%.2f "
        "hours), "
        "and now finds %s (%.2f hours). If part of it is not mounted, mount it; if this is intended, raise "
        "that "
        "setting",
        100 * lost, source, limit, with_commas(then.files).chars, then.hours, with_commas(now.files).chars,
        now.hours);
}

/* A file that gave a read error has not gone, and how long it is cannot be known. */
static SourceSize with_unread(SourceSize now, SourceSize then, const Recordings *recordings) {
    const int64_t unread = tally_files(recordings, 1).by_problem[AUDIO_READ_ERROR];
    return unread ? (SourceSize){now.files + unread, then.hours} : now;
}

/* A loss that took a higher limit than the checkpoint's is meant, and is forgotten. */
static bool check_source(const Corpus *corpus, int64_t source, SourceSize before, SourceSize *now,
                         const DataSettings *data, const DataSettings *data_then, Error *error) {
    const SourceSize found = with_unread(*now, before, &corpus->recordings[source]);
    if (!check_loss(corpus->paths.items[source], before, found, data->max_bad_fraction, error))
        return false;
    if (share_lost(before, *now) > 0 && share_lost(before, found) <= data_then->max_bad_fraction)
        *now = before;
    return true;
}

/* Where each source was in the list then, or −1 for a new one. Without names, all are where they were. */
static int64_t former_place(const Corpus *corpus, int64_t source, const StringList *names_then) {
    for (int64_t i = 0; names_then && i < names_then->count; i++)
        if (strcmp(names_then->items[i], corpus->paths.items[source]) == 0)
            return i;
    return names_then ? -1 : source;
}

static bool check_sources(const Corpus *corpus, const StringList *names_then, const SourceSizes *then,
                          SourceSizes *now, const DataSettings *data, const DataSettings *data_then,
                          Error *error) {
    if (then->count != (names_then ? names_then->count : now->count))
        return true;
    for (int64_t i = 0; i < now->count; i++) {
        const int64_t place = former_place(corpus, i, names_then);
        if (place >= 0 &&
            !check_source(corpus, i, then->items[place], &now->items[i], data, data_then, error))
            return false;
    }
    return true;
}

static bool check_losses(Dataset *dataset, const DataSettings *data, const CorpusStamp *then,
                         const DataSettings *data_then, Error *error) {
    CorpusStamp *now = &dataset->stamp;
    const Corpus *train = &dataset->train;
    const bool has_same_sources = strcmp(data->train, data_then->train) == 0 || is_same_audio(then, now);
    StringList names_then = split_sources(data_then->train);
    const bool ok = check_sources(train, has_same_sources ? NULL : &names_then, &then->train, &now->train,
                                  data, data_then, error);
    string_list_free(&names_then);
    return ok && (strcmp(data->valid, data_then->valid) != 0 ||
                  check_sources(&dataset->valid, NULL, &then->valid, &now->valid, data, data_then, error));
}

/* ---- Another corpus ---- */

bool check_same_corpus(const Dataset *dataset, const Settings *settings, PastData then, Error *error) {
    const char *sources_then = then.settings->data.train;
    const bool knows_recordings = dataset->split.history == SPLIT_IS_STORED;
    if (knows_recordings ? !dataset->shares_no_recording : may_have_trained_on(then, &dataset->train))
        return true;
    const char *dir = settings->run.dir;
    return FAIL(error,
                "%s holds a run on %s, and data.train has none of its %s. For a new run, give a new run.dir. "
                "To go on from its weights and schedule there, also give run.resume_from=%s. To change the "
                "corpus of this run itself: w2v-train %s data.train=...",
                dir, sources_then, knows_recordings ? "recordings" : "sources", dir, dir);
}

/* ---- Validation ---- */

/* With no record, whatever is now left out of training has been trained on, and so may any new clip of
 * validation be, unless it is of other files. */
static void judge_validation(Dataset *dataset, const DataSettings *data, PastData then) {
    CorpusStamp *now = &dataset->stamp;
    if (dataset->split.history == SPLIT_IS_UNRECORDED) {
        dataset->has_same_validation =
            is_validation_as_before(then, &dataset->train, &dataset->valid.clips, data);
        now->is_unclean |=
            dataset->parting.from_training.count > 0 ||
            (!dataset->has_same_validation && (!data->valid[0] || now->files < then.stamp->files));
    }
    now->is_unclean |= then.stamp->is_unclean &&
                       (dataset->has_same_validation || strcmp(data->valid, then.settings->data.valid) == 0);
    if (dataset->has_same_validation && then.validation)
        dataset->validation = then.validation;
}

/* ---- The order ---- */

static bool had_synced_buckets(const CorpusStamp *then, const DataSettings *data_then) {
    return data_then->sync_buckets == SYNC_AUTO ? then->syncs_buckets
                                                : data_then->sync_buckets == SYNC_ALWAYS;
}

static void note_size_of_update(const DataSettings *data, const DataSettings *data_then) {
    const double before = data_then->batch_seconds * (double)data_then->batches_per_update,
                 now = data->batch_seconds * (double)data->batches_per_update, tolerated_ratio = 1.1;
    if (fmax(before / now, now / before) > tolerated_ratio)
        log_note("an update now has up to %s of audio in place of %s; data.batches_per_update=%.0f would "
                 "keep its size",
                 as_duration(now).chars, as_duration(before).chars, fmax(before / data->batch_seconds, 1));
}

static void announce_new_epoch(const CorpusStamp *then, const CorpusStamp *now) {
    const char *outcome =
        "Training keeps the weights, the optimizer and the schedule, and starts a new epoch";
    if (is_same_audio(then, now))
        log_note("the micro-batches have changed. %s", outcome);
    else
        log_warning("the corpus has changed: the checkpoint was trained on %" PRId64 " clips of %" PRId64
                    " files (%.2f hours), and the corpus now has %" PRId64 " clips of %" PRId64
                    " files (%.2f hours)%s. %s",
                    then->clips, then->files, then->hours, now->clips, now->files, now->hours,
                    then->clips == now->clips ? " with other names or lengths" : "", outcome);
}

static bool differ(uint64_t then, uint64_t now) {
    return then && now && then != now;
}

static void warn_of_replacements(const CorpusStamp *then, const CorpusStamp *now) {
    const char *outcome =
        "Training goes on with the new ones, so it will differ from a run that never stopped";
    if (then->transcripts != now->transcripts)
        log_warning("the transcripts have changed since the checkpoint. %s", outcome);
    if (differ(then->contents.signatures, now->contents.signatures) ||
        differ(then->contents.digests, now->contents.digests))
        log_warning(
            "recordings have been replaced since the checkpoint, by others of the same names and lengths. %s",
            outcome);
}

bool resume_dataset(Dataset *dataset, const Settings *settings, PastData before, DataPosition *position,
                    Error *error) {
    const CorpusStamp *then = before.stamp;
    const Settings *settings_then = before.settings;
    const DataSettings *data = &settings->data, *data_then = &settings_then->data;
    CorpusStamp *now = &dataset->stamp;
    if (!settings_select_other_audio(settings_then, settings) &&
        !check_losses(dataset, data, then, data_then, error))
        return false;
    judge_validation(dataset, data, before);
    const bool synced = had_synced_buckets(then, data_then);
    const bool keeps_rules = !settings_reorder_clips(settings_then, settings) &&
                             (data->sync_buckets == SYNC_AUTO || synced == now->syncs_buckets);
    if (keeps_rules && is_same_audio(then, now)) {
        dataset->sampler.sync_buckets = now->syncs_buckets = synced;
        warn_of_replacements(then, now);
        return true;
    }
    announce_new_epoch(then, now);
    note_size_of_update(data, data_then);
    restart_streams(position, then->clips, &dataset->buckets);
    return true;
}
