/* A source of audio, indexed by all ranks together and cut into clips. */
#pragma once

#include "data/batch.h"
#include "src/settings/settings.h"

typedef struct {
    Recordings recordings;
    ClipList clips;
} Corpus;

/* Collective. A corpus with nothing usable is an error that sums up the causes. */
bool corpus_open(Corpus *corpus, const char *source, const DataSettings *data, Error *error);
void corpus_close(Corpus *corpus);

/* The clips that data.valid_fraction takes out of it. */
ClipList corpus_hold_out(Corpus *corpus, const DataSettings *data);

typedef struct {
    int64_t by_problem[AUDIO_PROBLEM_COUNT]; /* [AUDIO_OK] is the files in use */
    int64_t skipped;
} FileTally;

FileTally tally_files(const Recordings *recordings);

/* Such as "204 too short, 1 not audio". The caller frees it. */
char *describe_tally(const FileTally *tally);

/* Warns of each skipped file. Of a cause with many, it names a few and points to `full_list`, if there is
 * one. */
void warn_of_skipped_files(const Recordings *recordings, const char *full_list);

static inline double hours_of(const ClipList *clips) {
    return (double)total_samples(clips) / SAMPLE_RATE / 3600;
}

LengthLimits length_limits(const DataSettings *data);
BucketLimits bucket_limits(const DataSettings *data);
MaskRule mask_rule(const ModelConfig *model);
BatchRecipe batch_recipe(const ClipList *clips, const Settings *settings);
