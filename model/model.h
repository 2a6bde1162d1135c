/* The network of wav2vec 2.0 (Baevski et al., 2020), as fairseq computes it, under any head.
 *
 *   wave → extractor → norm → features → encoder (masks, positions, transformer) → context → head → loss
 *                                └───────────────────────────────────────────────────────────↗
 *
 * Create a model, plan every shape of batch that it will see, allocate, and give it weights. */
#pragma once

#include "model/encoder.h"
#include "model/extractor.h"

typedef struct {
    Tensor d_context;         /* [B·T, D]; the encoder uses it up. Absent with Pass.head_only */
    Tensor d_masked_features; /* [N, C], if the head read the features */
} HeadGradients;

/* The part of an objective that computes. */
typedef struct {
    DeclareHead *declare;
    size_t activations_size;                     /* of a struct in which forward leaves what backward needs */
    FeaturePenalty (*penalty)(const Pass *pass); /* optional */

    /* From features [B·T, C] and context [B·T, D], which it leaves as they are. If the batch has rows of
     * masked frames, it may read no others of the context. Adds its statistics and the loss's divisor to the
     * totals. Returns what it makes of the frames: scores, or int32 choices [N, …]. */
    Tensor (*forward)(const Pass *pass, void *activations, Tensor features, Tensor context);
    HeadGradients (*backward)(const Pass *pass, const void *activations);

    /* Optional, for a head that makes discrete choices. From the features to fp32 [B·T, groups·options]; in
     * each group the highest is chosen. */
    Tensor (*score_choices)(const Pass *pass, Tensor features);
} Head;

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
    void *head_activations;
    Tensor output; /* the head's */
} Model;

/* model_create() chooses the head. */
Model *model_assemble(const ModelConfig *config, const Head *head, Device *device);
void model_destroy(Model *model);

typedef struct {
    int64_t clips, samples;
    int64_t masked; /* frames in each clip; for planning, the most there can be */
    int64_t labels; /* room for each clip's; 0 for a batch without labels */
} BatchShape;

/* Runs a pass that computes nothing, to learn what it needs. For one clip without training, that covers
 * shorter clips too. */
void model_plan(Model *model, BatchShape shape, bool training);

bool model_allocate(Model *model, Error *error);

/* The caller adds the batch and the totals. */
Pass model_pass(Model *model, bool training, int64_t updates_done);

/* The first two parts of model_forward(). One empties the arena, and the other goes from the wave to the
 * encoder's output, [B·T, D]. */
void model_begin(Model *model, const Pass *pass);
Tensor model_encode(Model *model, const Pass *pass, FeaturePenalty penalty);

/* Adds the micro-batch's statistics to the totals. */
void model_forward(Model *model, const Pass *pass);

/* Adds the gradients of its summed loss to the parameters' gradients. */
void model_backward(Model *model, const Pass *pass);

/* ---- Masks, as the host prepares them for a Batch ---- */

MaskedFrames masked_frames(BatchShape shape);

/* From mask[B·T], in which every clip has masked.count ones, fills the two indices of a Batch without labels.
 */
void index_mask(const uint8_t *mask, int64_t frames, MaskedFrames masked, int32_t *frame_of_row,
                int32_t *row_of_frame);
