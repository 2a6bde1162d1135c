/* The network of wav2vec 2.0 (Baevski et al., 2020), as fairseq computes it, under any head.
 *
 *   wave → extractor → norm → features → encoder (masks, positions, transformer) → context → head → loss
 *                                └───────────────────────────────────────────────────────────↗
 *
 * Create a model, plan every shape of batch that it will see, allocate, and give it weights. */
#pragma once

#include "model/batch_layout.h"
#include "model/encoder.h"
#include "model/extractor.h"

/* The part of an objective that computes. It gets the batches of a pass one at a time. */
typedef struct {
    DeclareHead *declare;
    size_t activations_size; /* of a struct in which forward leaves what backward needs */
    PenaltyOf *penalty;      /* optional */

    /* From features [B·T, C] and context [B·T, D], which it leaves as they are. If the batch has rows of
     * masked frames, it may read no others of the context. Adds its statistics and the loss's divisor to the
     * totals. Returns what it makes of the frames: scores, or int32 choices [N, …]. */
    Tensor (*forward)(const Pass *pass, void *activations, Tensor features, Tensor context);

    /* Writes d_context [B·T, D], which is absent with Pass.head_only. If the head read the features, returns
     * their gradient at the masked frames, [N, C]. */
    Tensor (*backward)(const Pass *pass, const void *activations, Tensor d_context);

    /* Optional, for inference: fp32 [B·T, …], a row of scores for each frame of any number of batches. */
    Tensor (*score_frames)(const Pass *pass, Tensor input);
    bool scores_features; /* its input is the features and not the context, so that no layer need run */
} Head;

/* The head's work on one batch. */
typedef struct {
    void *activations;
    Tensor output, d_masked_features;
} HeadRun;

typedef struct {
    ModelConfig config;
    const Head *head;
    Device *device;
    Parameters parameters;
    Arena arena;
    bool trains;    /* a backward pass has been planned, so it needs gradients */
    bool recompute; /* see Pass; set it before planning */

    /* The latest pass. */
    Extractor extractor;
    NormOp feature_norm;
    Encoder encoder;
    HeadRun *heads; /* of each batch; there is always room for one */
    int64_t head_count, head_capacity;
} Model;

/* model_create() chooses the head. */
Model *model_assemble(const ModelConfig *config, const Head *head, Device *device);
void model_destroy(Model *model);

/* Runs a pass that computes nothing, to learn what it needs. Without training, that covers fewer clips if the
 * shape has most_clips, and on a CPU shorter ones too. */
void model_plan(Model *model, BatchShape shape, bool training);

/* The same for training on up to `count` batches at once, each of any shape that is planned in this way. */
void model_plan_joined(Model *model, BatchShape shape, int64_t count);

/* Plans one training pass as it would really go, with the layerdrop of these keys. */
void model_rehearse(Model *model, const BatchShape *shapes, const RandomKey *keys, int64_t count);

bool model_allocate(Model *model, Error *error);

/* The caller adds the batches and the totals. */
Pass model_pass(Model *model, bool training, int64_t updates_done);

/* The first two parts of model_forward(). One empties the arena, and the other goes from the wave to the
 * encoder's output, [B·T, D]. */
void model_begin(Model *model, const Pass *pass);
Tensor model_encode(Model *model, const Pass *pass, PenaltyOf *penalty_of);

/* Adds the batches' statistics to the totals. */
void model_forward(Model *model, const Pass *pass);

/* Adds the gradients of their summed loss to the parameters' gradients. */
void model_backward(Model *model, const Pass *pass);
