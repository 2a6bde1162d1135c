/* Gathers clips that were loaded one by one into a padded batch, for inference. */
#pragma once

#include "data/batch.h"

/* Empties the batch, and gives it room for `most_rows` clips. It reuses the memory; start from {0}. */
void start_collating(HostBatch *batch, MaskRule mask, int64_t most_rows, int64_t samples,
                     int64_t most_labels);

/* Each adds a row: of a wave alone; or of a batch of one clip, with its masks and its labels. */
void collate_wave(HostBatch *batch, const float *wave, int64_t samples);
void collate_clip(HostBatch *batch, const HostBatch *clip);

static inline bool is_full_batch(const HostBatch *batch) {
    return batch->rows == batch->most_rows;
}
