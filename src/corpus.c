#include "src/corpus.h"

#include "base/log.h"
#include "data/audio.h"
#include "dist/world.h"

#include <stdlib.h>

static bool same_on_every_rank(const Recordings *recordings, const char *source, Error *error) {
    const uint64_t own = recordings_fingerprint(recordings);
    uint64_t leaders = own;
    world_broadcast(&leaders, sizeof leaders);
    return world_agree(own == leaders || FAIL(error, "%s holds other files here than for rank 0", source),
                       error);
}

bool corpus_open(Corpus *corpus, const char *source, const DataSettings *data, Error *error) {
    *corpus = (Corpus){0};
    Recordings *recordings = &corpus->recordings;
    if (!world_agree(recordings_list(source, recordings, error), error) ||
        !same_on_every_rank(recordings, source, error))
        return false;
    recordings_measure(recordings, world().rank, world().size);
    world_sum_integers(recordings->lengths, recordings->names.count);
    corpus->clips = cut_into_clips(recordings, length_limits(data));
    if (corpus->clips.count > 0)
        return true;

    warn_of_skipped_files(recordings, "");
    const FileTally tally = tally_files(recordings);
    char *causes = describe_tally(&tally);
    error_set(error, "%s holds no usable audio: %s (data.min_seconds is %g)", source, causes,
              data->min_seconds);
    free(causes);
    return false;
}

void corpus_close(Corpus *corpus) {
    clip_list_free(&corpus->clips);
    recordings_free(&corpus->recordings);
}

ClipList corpus_hold_out(Corpus *corpus, const DataSettings *data) {
    return hold_out(&corpus->clips, data->valid_fraction, seconds_to_samples(3600 * data->valid_max_hours));
}

FileTally tally_files(const Recordings *recordings) {
    FileTally tally = {0};
    for (int64_t i = 0; i < recordings->names.count; i++)
        tally.by_problem[recording_problem(recordings, i)]++;
    tally.skipped = recordings->names.count - tally.by_problem[AUDIO_OK];
    return tally;
}

char *describe_tally(const FileTally *tally) {
    Text text = {0};
    text_append(&text, "%s", "");
    for (AudioProblem problem = AUDIO_OK + 1; problem < AUDIO_PROBLEM_COUNT; problem++)
        if (tally->by_problem[problem])
            text_append(&text, "%s%s %s", text.length ? ", " : "",
                        with_commas(tally->by_problem[problem]).chars, problem_name(problem));
    return text.chars;
}

void warn_of_skipped_files(const Recordings *recordings, const char *full_list) {
    enum { NAME_ALL_UP_TO = 10, NAMED_OF_MANY = 2 };
    const FileTally tally = tally_files(recordings);
    for (AudioProblem problem = AUDIO_OK + 1; problem < AUDIO_PROBLEM_COUNT; problem++) {
        const int64_t count = tally.by_problem[problem];
        const int64_t to_name = full_list && count > NAME_ALL_UP_TO ? NAMED_OF_MANY : count;
        for (int64_t i = 0, named = 0; named < to_name; i++) {
            if (recording_problem(recordings, i) != problem)
                continue;
            char *path = recording_path(recordings, i);
            log_warning("skipping %s: %s%s", path, problem_name(problem), problem_advice(problem));
            free(path);
            named++;
        }
        if (to_name < count)
            log_warning("skipping %s more files: %s%s%s", with_commas(count - to_name).chars,
                        problem_name(problem), *full_list ? "; see " : "", full_list);
    }
}

LengthLimits length_limits(const DataSettings *data) {
    return (LengthLimits){seconds_to_samples(data->min_seconds), seconds_to_samples(data->max_seconds)};
}

BucketLimits bucket_limits(const DataSettings *data) {
    return (BucketLimits){length_limits(data), seconds_to_samples(data->batch_seconds), data->max_clips,
                          data->buckets};
}

MaskRule mask_rule(const ModelConfig *model) {
    const int64_t frame = samples_for_frames(model, 1);
    return (MaskRule){model->mask_prob, model->mask_length, frame, samples_for_frames(model, 2) - frame};
}

BatchRecipe batch_recipe(const ClipList *clips, const Settings *settings) {
    return (BatchRecipe){clips, mask_rule(&settings->model), settings->data.normalize, FAIRSEQ_WAVE_EPSILON};
}
