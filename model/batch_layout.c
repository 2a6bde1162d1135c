#include "model/batch_layout.h"

MaskedFrames masked_frames(BatchShape shape) {
    enum { ROW_MULTIPLE = 16 }; /* keeps the shapes of a GPU's products few and aligned */
    return (MaskedFrames){shape.clips, shape.masked, round_up(shape.masked, ROW_MULTIPLE)};
}

Tensor layout_append(Layout *layout, DataType type, int64_t rows, int64_t cols) {
    enum { ALIGNMENT = 256 };
    const Tensor tensor = layout->block ? tensor_at(layout->block + layout->bytes, type, rows, cols)
                                        : tensor_placeholder(type, rows, cols);
    layout->bytes += round_up(tensor_bytes(tensor), ALIGNMENT);
    return tensor;
}

Batch lay_out_batch(Layout *layout, BatchShape shape, const ModelConfig *config) {
    Batch batch = {.wave = layout_append(layout, TYPE_F32, shape.clips, shape.samples),
                   .masked = masked_frames(shape),
                   .most_clips = shape.most_clips};
    batch.frame_of_row = layout_append(layout, TYPE_I32, 1, masked_rows(batch.masked));
    batch.row_of_frame = layout_append(layout, TYPE_I32, 1, shape.clips * frame_count(config, shape.samples));
    if (shape.is_padded) {
        batch.sample_counts = layout_append(layout, TYPE_I32, 1, shape.clips);
        batch.frame_counts = layout_append(layout, TYPE_I32, 1, shape.clips);
        batch.channel_factors = layout_append(layout, TYPE_F32, shape.clips, config->encoder_embed_dim);
        batch.labels = layout_append(layout, TYPE_I32, shape.clips, shape.labels);
        batch.label_counts = layout_append(layout, TYPE_I32, 1, shape.clips);
    }
    return batch;
}

void index_mask(const uint8_t *mask, int64_t frames, MaskedFrames masked, int32_t *frame_of_row,
                int32_t *row_of_frame) {
    for (int64_t clip = 0; clip < masked.clips; clip++) {
        int64_t row = clip * masked.pitch;
        for (int64_t frame = clip * frames; frame < (clip + 1) * frames; frame++) {
            row_of_frame[frame] = mask[frame] ? (int32_t)row : -1;
            if (mask[frame] && masked.count > 0)
                frame_of_row[row++] = (int32_t)frame;
        }
        REQUIRE(row == clip * masked.pitch + masked.count);
        while (row < (clip + 1) * masked.pitch)
            frame_of_row[row++] = -1;
    }
}

void index_lone_masks(const uint8_t *mask, int64_t frames, MaskedFrames masked, int32_t *frame_of_row,
                      int32_t *row_of_frame) {
    for (int64_t clip = 0; clip < masked.clips; clip++, mask += frames) {
        BatchShape alone = {1};
        for (int64_t frame = 0; frame < frames; frame++)
            alone.masked += mask[frame];
        index_mask(mask, frames, masked_frames(alone), frame_of_row + clip * masked.pitch,
                   row_of_frame + clip * frames);
    }
}

Batch lone_batch(const Batch *batch, int64_t index, LoneClip clip, const ModelConfig *config) {
    const MaskedFrames masked = masked_frames((BatchShape){1, .masked = clip.masked});
    const int64_t pitch = batch->row_of_frame.cols / batch->wave.rows;
    return (Batch){
        .wave = tensor_cols(tensor_rows(batch->wave, index, 1), 0, clip.samples),
        .masked = masked,
        .frame_of_row = tensor_cols(batch->frame_of_row, index * batch->masked.pitch, masked.pitch),
        .row_of_frame = tensor_cols(batch->row_of_frame, index * pitch, frame_count(config, clip.samples)),
        .key = clip.key};
}
