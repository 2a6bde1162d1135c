#include "data/collation.h"

#include "base/error.h"

#include <string.h>

void start_collating(HostBatch *batch, MaskRule mask, int64_t most_rows, int64_t samples,
                     int64_t most_labels) {
    start_padded_batch(batch, mask, most_rows, samples, most_labels, (RandomKey){0});
    batch->most_rows = most_rows;
    batch->rows = 0;
}

void collate_wave(HostBatch *batch, const float *wave, int64_t samples) {
    REQUIRE(!is_full_batch(batch) && samples <= batch->samples);
    const int64_t row = batch->rows++;
    pad_into_row(batch, row, wave, samples);
    batch->lengths[row] = (int32_t)samples;
    batch->label_counts[row] = NO_LABELS;
}

void collate_clip(HostBatch *batch, const HostBatch *clip) {
    REQUIRE(clip->rows == 1 && clip->most_labels <= batch->most_labels);
    const int64_t row = batch->rows;
    collate_wave(batch, clip->wave, clip->samples);
    batch->clips[row] = clip->clips[0];
    batch->masked = max64(batch->masked, clip->masked);
    memcpy(batch->mask + row * batch->frames, clip->mask, (size_t)clip->frames);
    if (clip->most_labels == 0)
        return;
    batch->label_counts[row] = clip->label_counts[0];
    memcpy(batch->labels + row * batch->most_labels, clip->labels,
           (size_t)clip->most_labels * sizeof *clip->labels);
}
