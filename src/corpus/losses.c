#include "src/corpus/losses.h"

bool check_clips_left(const Corpus *train, const DataSettings *data, Error *error) {
    bool has_clips[MAX_CORPORA] = {0};
    for (int64_t i = 0; i < train->clips.count; i++)
        has_clips[train->clips.items[i].corpus] = true;
    for (int64_t i = 0; i < train->count; i++) {
        if (has_clips[i])
            continue;
        const ProblemTally tally = tally_files(&train->recordings[i], 1);
        warn_of_skipped(&train->recordings[i], 1, "");
        if (tally.skipped == 0)
            return FAIL(error, "%s has no clip left to train on: all are held out", train->paths.items[i]);
        return FAIL(
            error, "%s has no clip left to train on: %s (data.min_seconds is %g, and data.max_seconds %g)",
            train->paths.items[i], describe_tally(&tally).chars, data->min_seconds, data->max_seconds);
    }
    return corpus_check(train, data, error);
}

static bool is_dropped(AudioProblem problem) {
    return problem == AUDIO_TOO_SHORT || problem == AUDIO_TOO_LONG || problem == AUDIO_UNALIGNABLE ||
           problem == AUDIO_UNKNOWN_CHARACTER;
}

static Phrase remedy_for(AudioProblem problem, const DataSettings *data) {
    if (problem == AUDIO_TOO_SHORT)
        return phrase("Lower data.min_seconds (%g)", data->min_seconds);
    if (problem == AUDIO_TOO_LONG)
        return phrase("Raise data.max_seconds (%g), or cut the recordings and their transcripts into clips "
                      "with `w2v-eval align`",
                      data->max_seconds);
    return phrase("Check the transcripts and the vocabulary");
}

static bool check_source(const Recordings *source, const char *path, const DataSettings *data, Error *error) {
    int64_t samples[AUDIO_PROBLEM_COUNT] = {0}, dropped = 0;
    for (int64_t i = 0; i < source->count; i++)
        samples[recording_problem(source, i)] += source->lengths[i];
    AudioProblem main_cause = AUDIO_TOO_SHORT;
    for (AudioProblem problem = AUDIO_OK; problem < AUDIO_PROBLEM_COUNT; problem++)
        if (is_dropped(problem)) {
            dropped += samples[problem];
            main_cause = samples[problem] > samples[main_cause] ? problem : main_cause;
        }
    const double share = (double)dropped / (double)(dropped + samples[AUDIO_OK]);
    return share <= data->max_dropped_share ||
           FAIL(error,
                "%.0f%% of the audio of %s would be dropped (%s), mostly as \"%s\". %s. If this loss is "
                "intended, raise data.max_dropped_share (%g)",
                100 * share, path, as_duration((double)dropped / SAMPLE_RATE).chars, problem_name(main_cause),
                remedy_for(main_cause, data).chars, data->max_dropped_share);
}

bool check_dropped_share(const Corpus *train, const DataSettings *data, Error *error) {
    for (int64_t i = 0; i < train->count; i++)
        if (!check_source(&train->recordings[i], train->paths.items[i], data, error))
            return false;
    return true;
}
