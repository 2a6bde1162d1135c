/* What the network makes of clips, with no masks and no dropout.
 *
 * Several clips go through in one pass, each as a batch of its own, so none is padded or affects another.
 *
 * States are numbered as in transformers: 0 enters the first layer, and k leaves layer k. The last, number
 * encoder_layers, is the encoder's output, so with pre-norm it includes the final norm. */
#pragma once

#include "model/model.h"

static inline Range all_states(const ModelConfig *config) {
    return (Range){0, config->encoder_layers + 1};
}

/* Where a clip has its samples and its frames among those of a pack. */
typedef struct {
    Range samples, rows;
} PackedClip;

/* Clips on the host. Zero is an empty pack. */
typedef struct {
    float *wave;
    PackedClip *clips;
    int64_t count;
    int64_t wave_capacity, clip_capacity;
} ClipPack;

/* Copies the wave. Returns the clip's rows among the frames of the pack. */
Range pack_add(ClipPack *pack, const ModelConfig *config, const float *wave, int64_t samples);
void pack_free(ClipPack *pack);

/* A pack holds one clip of any length, or several that have few enough frames together. */
bool pack_has_room(const ClipPack *pack, const ModelConfig *config, int64_t samples);

/* For packs of clips of up to this length. It comes before model_allocate(). */
void plan_hidden_states(Model *model, int64_t samples);

/* Leaves the states up to `last` in the model, until its next pass. Later layers are not run. With
 * `same_weights`, the model's last pass was a call of this or of compute_frame_scores(), and no weight has
 * changed since. */
void compute_hidden_states(Model *model, const ClipPack *pack, int64_t last, bool same_weights);

/* To values[state][row][D] on the host. */
void read_hidden_states(Model *model, Range states, Range rows, float *values);

/* For a head with score_frames(). The result is on the device, and planning returns its width. */
int64_t plan_frame_scores(Model *model, int64_t samples);
Tensor compute_frame_scores(Model *model, const ClipPack *pack, bool same_weights);
