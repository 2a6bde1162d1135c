/* What data.train or the like names: one source of audio or several, indexed and cut into clips. */
#pragma once

#include "src/corpus/bad_audio.h"
#include "src/corpus/index.h"
#include "src/settings/settings.h"

typedef struct {
    Recordings *recordings; /* one for each source */
    int64_t count;
    StringList paths, names; /* of the sources: whole, and short */
    Survey survey;
    ClipList clips;
    LabelTable *labels; /* one for each source, or NULL */
} Corpus;

/* Collective. Makes no clips yet. Close it either way. */
bool corpus_index(Corpus *corpus, const char *sources, IndexOptions options, Error *error);
void corpus_close(Corpus *corpus);

/* Collective. Makes clips that batches will crop. A source with nothing usable, or too many bad files, is an
 * error that sums up the causes. */
bool cut_corpus(Corpus *corpus, const DataSettings *data, Error *error);

/* That check again, for when more recordings have been skipped. */
bool corpus_check(const Corpus *corpus, const DataSettings *data, Error *error);

/* Collective. For the commands that take each recording whole, however short or long: every length comes
 * from the file. They warn of each file that cannot be used, and fail if none can. The corpus has no clips,
 * and its labels are to be scored; see sources_to_score().
 */
bool open_whole_recordings(Recordings *recordings, const char *source, LabelRequest labels,
                           ChannelChoice channel, int64_t min_samples, Error *error);
bool corpus_open_whole(Corpus *corpus, const char *sources, LabelRequest labels, ChannelChoice channel,
                       int64_t min_samples, Error *error);

static inline const char *cache_folder_of(const DataSettings *data) {
    return data->index_cache[0] ? data->index_cache : NULL;
}

/* The data settings, with the index cache in the run's folder if that exists and no other is named. */
DataSettings data_of_run(const Settings *settings);

static inline void warn_of_skipped_files(const Corpus *corpus, const char *full_list) {
    warn_of_skipped(corpus->recordings, corpus->count, full_list);
}

/* Of its recordings with this problem, as far as their lengths are known. */
double seconds_with_problem(const Corpus *corpus, AudioProblem problem);

static inline double hours_of(const ClipList *clips) {
    return (double)total_samples(clips) / SAMPLE_RATE / 3600;
}

LengthLimits length_limits(const DataSettings *data);
BucketLimits bucket_limits(const DataSettings *data);
MaskRule mask_rule(const ModelConfig *model);
BatchRecipe batch_recipe(const ClipList *clips, const Settings *settings);

/* Of its recordings' names and lengths. */
uint64_t corpus_fingerprint(const Corpus *corpus);
