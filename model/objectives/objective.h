/* What a network is trained for. The rest of the program knows an objective only through these tables. */
#pragma once

#include "base/text.h"
#include "model/model.h"
#include "model/objectives/statistics.h"

/* Edit distances between transcripts and their references, and the references' lengths. */
typedef struct {
    int64_t word_errors, words, character_errors, characters;
} TranscriptErrors;

/* How it is measured and judged. Only the statistics are needed. */
typedef struct {
    const Statistic *statistics;        /* the first is the whole loss */
    const Statistic *statistics_by_cer; /* of a recogniser: the same, in the order for RANK_BY_CER */

    /* Validation also sums a histogram over its clips, from which pool() corrects the
     * totals. */
    int64_t (*histogram_size)(const ModelConfig *config);
    void (*pool)(const ModelConfig *config, double *totals, const double *histogram);

    /* Of a recogniser. No op sees text, so validation adds these to its copy of the totals. */
    void (*add_errors)(double *totals, TranscriptErrors errors);

    /* A run that stays collapsed is dead, and a collapsed checkpoint is never the best. */
    bool (*is_collapsed)(const Score *score, const ModelConfig *config);
    bool (*is_guessing)(const Score *score, const ModelConfig *config);
    /* Optional: the verdict on a model that is neither, but of no use; or NULL. */
    const char *(*shortcoming)(const Score *score);

    /* What the user is told of those. */
    void (*explain_death)(const Score *score, const ModelConfig *config, int64_t patience, int64_t update,
                          Error *error);
    void (*warn_of_collapse)(const Score *score);
    void (*warn_of_guessing)(const Score *score, int64_t updates_since_warmup);
    const char *collapse_note; /* in the report; %s is the update */

    /* A published model is scored under the conditions of a run, or else of the default recipe. */
    void (*borrow_conditions)(ModelConfig *config, const ModelConfig *from, bool is_run);
    const char *default_conditions;
    const char *(*difference)(const ModelConfig *a, const ModelConfig *b); /* "A and B …"; NULL for none */
    json_t *(*conditions)(const ModelConfig *config); /* the settings that a score depends on */
} Scoring;

/* A start of a tensor's name, and what replaces it. # stands for a number. */
typedef struct {
    const char *from, *to;
} Renaming;

/* How other programs' files spell it. The network's shape has been read by then. Only the first is needed. */
typedef struct {
    const char *class_suffix; /* in transformers, after the family's stem */
    const char *class_tensor; /* with targets: a tensor that has one number for each class */
    bool (*read_transformers)(const json_t *options, ModelConfig *config, Error *error);
    void (*write_transformers)(json_t *options, const ModelConfig *config);
    bool (*read_fairseq)(const json_t *options, json_t *loss_weights, ModelConfig *config, Error *error);
    const Renaming *fairseq_tensors; /* ends with {0} */
} Spellings;

typedef enum { TARGETS_NONE, TARGETS_TOKENS /* of each clip's transcript */ } TargetKind;

/* What its batches must be like. Targets need whole clips, and reading only masked frames needs cropped ones,
 * which all have equally many. */
typedef struct {
    bool whole_clips; /* padded to one length, and not cropped to it; they are masked only in training */
    TargetKind targets;
    bool reads_only_masked; /* its head reads no other frames, so the last layer need not compute them */
} Needs;

typedef struct {
    Head head;
    Needs needs;
    const char *title; /* of the training, as a heading */
    const char *help;  /* as in "ctc fine-tunes …" */
    const Scoring *scoring;
    const Spellings *spellings;

    /* The rest is optional. */
    int64_t (*choice_groups)(const ModelConfig *config); /* if the best of each group of scores is a code */
    bool (*check)(const ModelConfig *config, Error *error);

    /* Appends where its schedules start, in a new run from a model. `trained` is that model's config if it
     * was trained here, for so many updates. */
    void (*describe_start)(Text *text, const ModelConfig *config, const ModelConfig *trained,
                           int64_t updates);
} Objective;
