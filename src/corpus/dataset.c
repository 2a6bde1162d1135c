#include "src/corpus/dataset.h"

#include "base/alloc.h"
#include "data/sampling/sync_choice.h"
#include "data/sources/folder.h"
#include "dist/world.h"
#include "model/objectives/registry.h"
#include "src/corpus/losses.h"
#include "src/corpus/references.h"
#include "src/corpus/storage.h"
#include "src/corpus/token_kind.h"
#include "src/corpus/whole_clips.h"
#include "src/recognition/comparison.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static SourceSizes sizes_of(const Corpus *corpus) {
    SourceSizes sizes = {.count = corpus->count};
    for (int64_t i = 0; i < corpus->count; i++)
        sizes.items[i] = (SourceSize){usable_count(&corpus->recordings[i]),
                                      (double)usable_samples(&corpus->recordings[i]) / SAMPLE_RATE / 3600};
    return sizes;
}

/* All but what the sampler and a resume add. Only the leader's is stored or compared. */
static CorpusStamp stamp_of(const Dataset *dataset) {
    const Corpus *train = &dataset->train;
    return (CorpusStamp){.fingerprint = corpus_fingerprint(train),
                         .files = tally_files(train->recordings, train->count).by_problem[AUDIO_OK],
                         .clips = train->clips.count,
                         .hours = hours_of(&train->clips),
                         .transcripts = transcripts_fingerprint(&train->clips),
                         .train = sizes_of(train),
                         .valid = sizes_of(&dataset->valid),
                         .contents = is_leader() ? contents_of(&train->clips) : (Contents){0},
                         .is_unclean = dataset->parting.is_unclean};
}

static bool weights_fit(const DataSettings *data, Error *error) {
    StringList sources = split_sources(data->train);
    const int64_t corpora = sources.count, weights = data->weights.count;
    string_list_free(&sources);
    if (weights > 0 && weights != corpora)
        return FAIL(error, "data.weights has %" PRId64 " number%s, but data.train names %" PRId64 " source%s",
                    weights, plural(weights), corpora, plural(corpora));
    return true;
}

static bool has_transcripts(const Corpus *corpus) {
    for (int64_t i = 0; i < corpus->count; i++)
        if (corpus->recordings[i].listing.labels.count == 0)
            return false;
    return true;
}

LabelRequest labels_wanted(const Settings *settings, LabelKind transcripts) {
    const char *column = settings->data.label_column, *tier = settings->data.tier;
    return (LabelRequest){is_recogniser(&settings->model) ? transcripts : LABELS_NONE,
                          *column ? column : NULL, asks_for_phones(settings), .tier = *tier ? tier : NULL};
}

static bool open_corpus(Corpus *corpus, const char *sources, const Settings *settings, LabelKind transcripts,
                        bool is_scored, Error *error) {
    const DataSettings *data = &settings->data;
    const bool whole = needs_of(&settings->model).whole_clips;
    const IndexOptions options = {
        labels_wanted(settings, transcripts), data->channel,
        whole ? samples_for_frames(&settings->model, 1) : length_limits(data).min_samples,
        cache_folder_of(data), .may_trust_lengths = !whole /* a rounded length would crop the clip */};
    if (!corpus_index(corpus, sources, options, error))
        return false;
    return whole && (options.labels.kind != LABELS_ANY_TRANSCRIPTS || has_transcripts(corpus))
               ? make_whole_clips(corpus, settings, is_scored, error)
               : cut_corpus(corpus, data, error);
}

bool open_training(Corpus *corpus, const Settings *settings, Error *error) {
    return open_corpus(corpus, settings->data.train, settings, LABELS_TRANSCRIPTS, false, error);
}

bool open_validation(Corpus *corpus, const Settings *settings, LabelKind transcripts, Error *error) {
    char *sources = sources_for_validation(settings->data.valid);
    const bool ok = open_corpus(corpus, sources, settings, transcripts, true, error);
    free(sources);
    return ok;
}

void choose_error_rate(ModelConfig *config, const ClipList *scored, const Vocabulary *vocabulary) {
    const ScriptSurvey survey = survey_clips(scored);
    if (config->error_rate == RANK_AUTO && main_rate_of(vocabulary, &survey) == RATE_CER)
        config->error_rate = RANK_BY_CER;
}

static bool syncs_buckets(const Buckets *buckets, const DataSettings *data) {
    return data->sync_buckets == SYNC_AUTO
               ? harm_of_sync(buckets, data->batches_per_update) == SYNC_IS_HARMLESS
               : data->sync_buckets == SYNC_ALWAYS;
}

static void bring_record_up_to_date(Dataset *dataset) {
    SplitRecord *record = &dataset->split;
    dataset->validation = audio_fingerprint(&dataset->valid.clips);
    dataset->has_same_validation = dataset->validation == record->validation;
    record->validation = dataset->validation;
    if (is_leader())
        ledger_add(&record->trained, &dataset->train.clips);
}

bool dataset_open(Dataset *dataset, const Settings *settings, Heritage heritage, Error *error) {
    const DataSettings data = data_of_run(settings);
    Settings with_cache = *settings;
    with_cache.data = data;
    *dataset = (Dataset){.split = heritage.split};
    if (!weights_fit(&data, error))
        return false;
    if (!open_training(&dataset->train, &with_cache, error))
        return FAIL_IN(error, "data.train");
    if (heritage.unrecorded.stamp)
        infer_split(heritage.unrecorded, &dataset->train, &data, &dataset->split);
    dataset->shares_no_recording = !ledger_has_any(&dataset->split.trained, &dataset->train.clips);
    if (data.valid[0] && !open_validation(&dataset->valid, &with_cache, LABELS_TRANSCRIPTS, error))
        return FAIL_IN(error, "data.valid");
    dataset->parting = split_clips(&dataset->train, &dataset->valid, &data, &dataset->split);
    dataset->valid.clips.keeps_silence = is_recogniser(&settings->model);
    if (has_whole_clips(dataset))
        skip_by_length(&dataset->train, length_limits(&data));
    if (is_recogniser(&settings->model)) {
        if (!choose_vocabulary(settings, heritage.head, &dataset->train.clips, &dataset->vocabulary,
                               &dataset->head, error))
            return false;
        label_clips(&dataset->train, &dataset->valid, settings, &dataset->vocabulary, &dataset->findings);
    }
    if (!check_clips_left(&dataset->train, &data, error))
        return FAIL_IN(error, "data.train");
    bring_record_up_to_date(dataset);
    dataset->stamp = stamp_of(dataset);
    world_meet();
    return check_storage(error);
}

void dataset_arrange(Dataset *dataset, const Settings *settings) {
    const DataSettings *data = &settings->data;
    const MixRule mix = {data->mix_exponent, data->weights.count ? data->weights.items : NULL};
    dataset->buckets = make_buckets(&dataset->train.clips, bucket_limits(data), mix);
    dataset->sampler = (Sampler){&dataset->buckets, (uint64_t)settings->run.seed, data->batches_per_update,
                                 syncs_buckets(&dataset->buckets, data)};
    dataset->stamp.syncs_buckets = dataset->sampler.sync_buckets;
}

void dataset_close(Dataset *dataset) {
    vocabulary_free(&dataset->vocabulary);
    findings_free(&dataset->findings);
    split_free(&dataset->split);
    buckets_free(&dataset->buckets);
    corpus_close(&dataset->valid);
    corpus_close(&dataset->train);
}

int64_t longest_validation_clip(const ClipList *clips, const Settings *settings) {
    const ModelConfig *config = &settings->model;
    const int64_t trained = length_limits(&settings->data).max_samples;
    if (!clips->are_whole || clips->count == 0)
        return trained;
    const int64_t window = frame_count(config, max64(trained, seconds_to_samples(DEFAULT_WINDOW_SECONDS)));
    int64_t longest = 0;
    for (int64_t i = 0; i < clips->count; i++)
        longest = max64(longest, clips->items[i].length);
    return min64(longest, window_capacity(config, window));
}

EpochFigures epoch_figures(const Dataset *dataset) {
    const Buckets *buckets = &dataset->buckets;
    const double updates = batches_of_all(buckets) / (double)dataset->sampler.batches_per_update;
    double computed = 0, kept = 0;
    for (const Bucket *bucket = buckets->items; bucket < buckets->items + buckets->count; bucket++)
        computed += rows_in_epoch(bucket) * (double)bucket->samples / SAMPLE_RATE;
    for (int64_t i = 0; i < dataset->train.count; i++)
        kept += buckets->kept[i] / SAMPLE_RATE;
    return (EpochFigures){updates, kept / updates,
                          has_whole_clips(dataset) ? 0 : fmax(1 - kept / (3600 * dataset->stamp.hours), 0),
                          has_whole_clips(dataset) ? fmax(1 - kept / computed, 0) : 0};
}

double drawn_share(const Dataset *dataset, int64_t corpus) {
    double all = 0;
    for (int64_t i = 0; i < dataset->train.count; i++)
        all += dataset->buckets.kept[i];
    return dataset->buckets.repeats[corpus] * dataset->buckets.kept[corpus] / all;
}

double drawn_seconds(const Dataset *dataset, const Draw *draws) {
    int64_t samples = 0;
    for (const Draw *draw = draws; draw < draws + dataset->sampler.batches_per_update; draw++) {
        const Bucket *bucket = &dataset->buckets.items[draw->bucket];
        for (int64_t row = 0; row < draw->rows; row++)
            samples += bucket->is_padded
                           ? dataset->train.clips.items[drawn_clip(&dataset->sampler, *draw, row)].length
                           : bucket->samples;
    }
    return (double)samples / SAMPLE_RATE;
}

char *describe_drawn_files(const Dataset *dataset, const Draw *draws, int64_t most) {
    const ClipList *clips = &dataset->train.clips;
    StringList paths = {0};
    for (const Draw *draw = draws; draw < draws + dataset->sampler.batches_per_update; draw++)
        for (int64_t row = 0; row < draw->rows; row++) {
            const Clip clip = clips->items[drawn_clip(&dataset->sampler, *draw, row)];
            string_list_take(&paths,
                             copy_string(recording_path(recordings_of(clips, clip), clip.recording).chars));
        }
    string_list_sort(&paths);
    Text text = {0};
    int64_t count = 0;
    for (int64_t i = 0; i < paths.count; i++) {
        const bool is_new = i == 0 || strcmp(paths.items[i], paths.items[i - 1]) != 0;
        count += is_new;
        if (is_new && count <= most)
            text_append(&text, "%s%s", i ? ", " : "", paths.items[i]);
    }
    if (count > most)
        text_append(&text, " and %" PRId64 " more", count - most);
    string_list_free(&paths);
    return text.chars;
}

bool write_skipped_files(const Dataset *dataset, SkippedList *list, bool is_resumed, Error *error) {
    StringList lines = {0};
    list_skipped_files(&lines, dataset->train.recordings, dataset->train.count);
    list_skipped_files(&lines, dataset->valid.recordings, dataset->valid.count);
    const bool ok = skipped_list_begin(list, &lines, is_resumed, error);
    string_list_free(&lines);
    return ok;
}
