/* Opens whatever a user may give as a MODEL: a run, a checkpoint, a transformers folder, a folder of the
 * hub's cache, or a file of weights from transformers or fairseq. It needs no settings of a run, and no other
 * rank. */
#pragma once

#include "model/files/tensor_match.h"
#include "model/files/vocabulary.h"
#include "src/store/model_folder.h"

typedef struct {
    char *path;         /* the folder or file that the user's path led to */
    ModelConfig config; /* with the objective of its head, or of pretraining if it has none that we know */
    bool normalize;

    bool trained_here;
    bool is_earlier_best; /* the path named a run, which has gone on since this checkpoint */
    int64_t update;       /* 0 if not trained here */
    json_t *state;        /* its state.json, or NULL */

    Vocabulary vocabulary; /* of a recogniser: a token for each class, or none */

    /* The files. */
    char *folder, *weights_path;
    bool from_fairseq, normalize_is_assumed;
    TensorSet tensors;
    TensorMatch match;
} Pretrained;

/* The weights of its objective's head, without which a score means nothing. */
static inline bool has_head(const Pretrained *model) {
    return model->match.has_head;
}

/* Checks all that can be checked without reading the weights' values. Close it even if this fails. */
bool pretrained_open(const char *path, Pretrained *model, Error *error);
void pretrained_close(Pretrained *model);

/* Fills a flat buffer on the host, for parameters of the model's shape. What the model lacks (the head, the
 * mask embedding) is drawn from the seed. */
bool pretrained_read(const Pretrained *model, const Parameters *parameters, uint64_t seed, float *flat,
                     Error *error);

/* The same for one entry. They are read in turn. */
bool pretrained_read_entry(const Pretrained *model, const Parameters *parameters, int64_t index,
                           uint64_t seed, float *flat, Error *error);

/* Logs which tensors pretrained_read() loads, ignores and draws. */
void pretrained_describe(const Pretrained *model, const Parameters *parameters);

/* One such line, if there are any names: "LABEL N tensorsREMARK: a, b". */
void log_tensor_names(const char *label, const StringList *names, const char *remark);
