#include "src/corpus/corpus.h"

#include "base/alloc.h"
#include "base/files.h"
#include "data/sources/folder.h"
#include "dist/world.h"
#include "src/corpus/pauses.h"

#include <stdlib.h>
#include <string.h>

static bool are_distinct(const StringList *sources, Error *error) {
    for (int64_t i = 0; i < sources->count; i++)
        for (int64_t j = 0; j < i; j++)
            if (strcmp(sources->items[i], sources->items[j]) == 0)
                return FAIL(error, "%s is named twice", sources->items[i]);
    return true;
}

bool corpus_check(const Corpus *corpus, const DataSettings *data, Error *error) {
    for (int64_t i = 0; i < corpus->count; i++)
        if (!check_bad_share(&corpus->recordings[i], corpus->paths.items[i], data->max_bad_fraction,
                             data->min_seconds, error))
            return false;
    return true;
}

/* Takes the paths. */
static Corpus corpus_named(StringList paths) {
    Recordings *recordings = NEW(Recordings, paths.count);
    const Survey survey = {json_pack("{s:{}, s:{}, s:{}}", "rates", "formats", "channels")};
    return (Corpus){recordings, paths.count, paths, short_names(&paths), survey, {recordings}};
}

bool corpus_index(Corpus *corpus, const char *sources, IndexOptions options, Error *error) {
    *corpus = corpus_named(split_sources(sources));
    if (corpus->count == 0 || corpus->count > MAX_CORPORA)
        return FAIL(error, "expected 1 to %d sources of audio", MAX_CORPORA);
    if (!are_distinct(&corpus->paths, error))
        return false;
    for (int64_t i = 0; i < corpus->count; i++)
        if (!index_source(corpus->paths.items[i], options, &corpus->recordings[i], &corpus->survey, error))
            return false;
    return true;
}

bool cut_corpus(Corpus *corpus, const DataSettings *data, Error *error) {
    for (int64_t i = 0; i < corpus->count; i++) {
        skip_short_recordings(&corpus->recordings[i], length_limits(data).min_samples);
        cut_into_clips(&corpus->clips, length_limits(data));
    }
    return corpus_check(corpus, data, error) &&
           (data->min_speech == 0 ||
            leave_out_pauses(&corpus->clips, &corpus->paths, data->min_speech, cache_folder_of(data), error));
}

bool open_whole_recordings(Recordings *recordings, const char *source, LabelRequest labels,
                           ChannelChoice channel, int64_t min_samples, Error *error) {
    const IndexOptions options = {.labels = labels, .channel = channel, .min_samples = min_samples};
    return index_source(source, options, recordings, NULL, error) &&
           check_any_usable(recordings, source, error);
}

bool corpus_open_whole(Corpus *corpus, const char *sources, LabelRequest labels, ChannelChoice channel,
                       int64_t min_samples, Error *error) {
    StringList paths;
    bool ok = world_agree(sources_to_score(sources, labels, &paths, error), error);
    *corpus = corpus_named(paths);
    for (int64_t i = 0; ok && i < corpus->count; i++)
        ok = open_whole_recordings(&corpus->recordings[i], paths.items[i], labels, channel, min_samples,
                                   error);
    return ok;
}

void corpus_close(Corpus *corpus) {
    clip_list_free(&corpus->clips);
    for (int64_t i = 0; i < corpus->count; i++)
        recordings_free(&corpus->recordings[i]);
    for (int64_t i = 0; corpus->labels && i < corpus->count; i++)
        label_table_free(&corpus->labels[i]);
    free(corpus->labels);
    free(corpus->recordings);
    string_list_free(&corpus->paths);
    string_list_free(&corpus->names);
    json_decref(corpus->survey.counts);
    *corpus = (Corpus){0};
}

DataSettings data_of_run(const Settings *settings) {
    DataSettings data = settings->data;
    if (!data.index_cache[0] && is_folder(settings->run.dir))
        snprintf(data.index_cache, sizeof data.index_cache, "%s/index", settings->run.dir);
    return data;
}

double seconds_with_problem(const Corpus *corpus, AudioProblem problem) {
    int64_t samples = 0;
    for (const Recordings *source = corpus->recordings; source < corpus->recordings + corpus->count; source++)
        for (int64_t i = 0; i < source->count; i++)
            samples += recording_problem(source, i) == problem ? source->lengths[i] : 0;
    return (double)samples / SAMPLE_RATE;
}

LengthLimits length_limits(const DataSettings *data) {
    return (LengthLimits){seconds_to_samples(data->min_seconds), seconds_to_samples(data->max_seconds)};
}

BucketLimits bucket_limits(const DataSettings *data) {
    return (BucketLimits){length_limits(data), seconds_to_samples(data->batch_seconds), data->max_clips,
                          data->buckets, seconds_to_samples(data->quadratic_duration)};
}

MaskRule mask_rule(const ModelConfig *model) {
    return (MaskRule){model->mask_prob,        model->mask_length,       samples_for_frames(model, 1),
                      frame_stride(model),     model->mask_channel_prob, model->mask_channel_length,
                      model->encoder_embed_dim};
}

BatchRecipe batch_recipe(const ClipList *clips, const Settings *settings) {
    return (BatchRecipe){clips, mask_rule(&settings->model), settings->data.normalize,
                         settings->model.normalize_epsilon};
}

uint64_t corpus_fingerprint(const Corpus *corpus) {
    enum { MULTIPLIER = 31 }; /* so that the order of the sources counts */
    uint64_t fingerprint = 0;
    for (int64_t i = 0; i < corpus->count; i++)
        fingerprint = MULTIPLIER * fingerprint + recordings_fingerprint(&corpus->recordings[i]);
    return fingerprint;
}
