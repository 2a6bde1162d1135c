/* The shape of a batch, and where its tensors lie in one block of memory. */
#pragma once

#include "model/pass.h"

typedef struct {
    int64_t clips, samples;
    int64_t masked; /* rows of masked frames for each clip; for planning, the most there can be */
    int64_t labels; /* room for each clip's */
    bool is_padded;
    int64_t most_clips; /* see Batch */
} BatchShape;

MaskedFrames masked_frames(BatchShape shape);

/* Tensors lie one after another. Without a block they are placeholders, and only the bytes are counted. */
typedef struct {
    char *block;
    int64_t bytes;
} Layout;

Tensor layout_append(Layout *layout, DataType type, int64_t rows, int64_t cols);
Batch lay_out_batch(Layout *layout, BatchShape shape, const ModelConfig *config);

/* From mask[B·T], fills the two indices of a Batch. If it has rows of masked frames, every clip has
 * masked.count ones. */
void index_mask(const uint8_t *mask, int64_t frames, MaskedFrames masked, int32_t *frame_of_row,
                int32_t *row_of_frame);

/* The same for a batch with lone clips: each has its own count, and is indexed as if it were alone. */
void index_lone_masks(const uint8_t *mask, int64_t frames, MaskedFrames masked, int32_t *frame_of_row,
                      int32_t *row_of_frame);

/* One of those, as a batch of its own. */
Batch lone_batch(const Batch *batch, int64_t index, LoneClip clip, const ModelConfig *config);
