/* What the network makes of each frame, with no masks and no dropout.
 *
 * States are numbered as in transformers: 0 enters the first layer, and k leaves layer k. The last, number
 * encoder_layers, is the encoder's output, so with pre-norm it includes the final norm. */
#pragma once

#include "model/model.h"

static inline Range all_states(const ModelConfig *config) {
    return (Range){0, config->encoder_layers + 1};
}

typedef enum {
    HIDDEN_STATES,
    FRAME_SCORES, /* of a head that has score_frames() */
    BEST_TOKENS,  /* among those; see BestTokensOp */
} FrameKind;

typedef struct {
    FrameKind kind;
    Range states; /* if they are wanted */
} FrameRequest;

/* On the device, until the model's next pass. Each plane has a row for each frame. */
typedef struct {
    Tensor planes[MAX_LAYERS + 1];
    int64_t count;
} FrameValues;

/* Layers that nothing reads are not run. With `same_weights`, no weight has changed since the model's last
 * pass, and that was not for training. */
FrameValues compute_frame_values(Model *model, Batches batches, FrameRequest request, bool same_weights);

/* The same while the device is planning. It comes before model_allocate(). */
FrameValues plan_frame_values(Model *model, Batches batches, FrameRequest request);

/* After a pass: fp32 [frames, BEST_COLS], from its head's logits. */
Tensor choose_best_tokens(Model *model, Tensor logits);
