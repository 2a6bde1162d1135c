/* Which of a file's tensors is which parameter. The network must be there whole and with nothing added, so
 * that a wrong config cannot pass; its head is there whole or not at all, and all else is ignored. */
#pragma once

#include "model/formats/tensor_set.h"
#include "model/parameters.h"

typedef enum {
    SOURCE_FILE,
    SOURCE_SEED,     /* the file lacks it */
    SOURCE_IDENTITY, /* fairseq leaves the feature projection out where it would be square */
    SOURCE_KIND_COUNT
} SourceKind;

typedef struct {
    SourceKind kind;
    const NamedTensor *tensor;
} ParameterSource;

typedef struct {
    Parameters parameters;    /* never allocated */
    ParameterSource *sources; /* one for each of its entries */
    bool has_head;
    StringList ignored;
} TensorMatch;

typedef struct {
    const TensorSet *set;
    const char *path; /* for messages */
    bool from_fairseq;
} ModelTensors;

/* Sets the objective whose head the file has. Without any, the config stays as it is. */
bool find_objective(ModelTensors file, ModelConfig *config, Error *error);

/* Also sets the config's classes. Free the match even if this fails. */
bool match_tensors(ModelTensors file, ModelConfig *config, TensorMatch *match, Error *error);
void tensor_match_free(TensorMatch *match);

/* Where a parameter of this name comes from, also under another objective than the match's. */
ParameterSource source_of(const TensorMatch *match, const char *name);

/* Counts the head among the tensors that are ignored, so that a new one is drawn. */
void ignore_head(TensorMatch *match);

/* Fills an entry's part of a flat buffer. The parameters have the match's network, under any head, or the
 * same head with more classes. */
bool read_matched_tensor(const TensorMatch *match, const Parameters *parameters, int64_t index, uint64_t seed,
                         float *flat, Error *error);
