/* A run's audio: training clips in buckets, and validation clips. */
#pragma once

#include "src/corpus/labelling.h"
#include "src/corpus/split.h"
#include "src/corpus/unrecorded_split.h"
#include "src/corpus/vocabulary_choice.h"

typedef struct {
    Corpus train;
    Corpus valid; /* its clips are the training recordings' when they are held out */
    Buckets buckets;
    Sampler sampler;
    CorpusStamp stamp;
    SplitFindings parting;
    bool has_same_validation; /* as the stored record had */
    uint64_t validation;      /* the audio_fingerprint() of its clips */

    /* The leader's. */
    SplitRecord split;
    bool shares_no_recording; /* with what the stored record had trained on */

    /* Of a recogniser. They are the same on every rank. */
    Vocabulary vocabulary;
    HeadUse head;
    TranscriptFindings findings;
} Dataset;

/* What earlier training has left: that of a checkpoint, or of run.init. Only the leader's counts. */
typedef struct {
    KnownHead head;
    SplitRecord split;
    PastData unrecorded; /* of a run.init that has no record, and then its stamp is not NULL */
} Heritage;

/* Collective. Finds the clips and their labels, and takes the split over. Close it either way. */
bool dataset_open(Dataset *dataset, const Settings *settings, Heritage heritage, Error *error);

/* Then this puts them in buckets, once the size of an update is known. */
void dataset_arrange(Dataset *dataset, const Settings *settings);
void dataset_close(Dataset *dataset);

/* Its first steps, which take the index cache as the settings name it: all of data.train, or of
 * data.valid. If a recogniser's transcripts are optional and missing, the clips are cut.
 * Close the corpus either way. */
bool open_training(Corpus *corpus, const Settings *settings, Error *error);
bool open_validation(Corpus *corpus, const Settings *settings, LabelKind transcripts, Error *error);

/* None, unless the run is of a recogniser. */
LabelRequest labels_wanted(const Settings *settings, LabelKind transcripts);

/* Settles objective.error_rate for these clips of a recogniser. */
void choose_error_rate(ModelConfig *config, const ClipList *scored, const Vocabulary *vocabulary);

static inline bool has_whole_clips(const Dataset *dataset) {
    return dataset->train.clips.are_whole;
}

/* The most samples that validation gives the model at once. A whole clip may pass data.max_seconds, and
 * then has NO_LABELS. One that passes this length too goes in windows. */
int64_t longest_validation_clip(const ClipList *clips, const Settings *settings);

/* Means over an epoch. */
typedef struct {
    double updates;            /* in one */
    double seconds_per_update; /* of audio */
    double cropped_share;      /* of the audio */
    double padded_share;       /* of what is computed */
} EpochFigures;

EpochFigures epoch_figures(const Dataset *dataset);

/* A corpus's share of the audio that is drawn. */
double drawn_share(const Dataset *dataset, int64_t corpus);

/* The audio in an update. */
double drawn_seconds(const Dataset *dataset, const Draw *draws);

/* Its first files by name, each once, and how many more there are. The caller frees it. */
char *describe_drawn_files(const Dataset *dataset, const Draw *draws, int64_t most);

/* The names of the corpora that the validation clips come from. */
static inline const StringList *validation_names(const Dataset *dataset) {
    return dataset->valid.count ? &dataset->valid.names : &dataset->train.names;
}

/* Starts the run's list with the files that were skipped at this start. */
bool write_skipped_files(const Dataset *dataset, SkippedList *list, bool is_resumed, Error *error);
