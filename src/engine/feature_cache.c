#include "src/engine/feature_cache.h"

#include "base/alloc.h"

#include <stdlib.h>

FeatureCache feature_cache_create(const Model *model, const Shapes *shapes, int64_t batches_per_pass,
                                  int64_t bytes) {
    Device *device = model->device;
    char *memory = bytes > 0 ? device->runtime.allocate(device, bytes) : NULL;
    if (!memory)
        return (FeatureCache){0};
    int64_t most_rows = 0;
    for (int64_t i = 0; i < shapes->count; i++)
        most_rows = max64(most_rows, shapes->items[i].clips);
    return (FeatureCache){.device = device,
                          .memory = memory,
                          .capacity = bytes,
                          .frame_bytes = model->config.conv_dim * type_size(device->compute_type),
                          .of_clip = NEW(void *, shapes->clips),
                          .clip_count = shapes->clips,
                          .of_pass = NEW(KeptFeatures, batches_per_pass * most_rows),
                          .most_rows = most_rows};
}

void feature_cache_destroy(FeatureCache *cache) {
    if (cache->memory)
        cache->device->runtime.release(cache->device, cache->memory);
    free(cache->of_clip);
    free(cache->of_pass);
    *cache = (FeatureCache){0};
}

/* A clip is always padded to the same length, that of its bucket. */
static KeptFeatures claim_row(FeatureCache *cache, const HostBatch *batch, int64_t row) {
    const int64_t bytes = batch->frames * cache->frame_bytes;
    REQUIRE(batch->clips[row] < cache->clip_count);
    void **kept = &cache->of_clip[batch->clips[row]];
    if (*kept)
        return (KeptFeatures){*kept, .is_filled = true};
    const bool is_stand_in = batch->label_counts[row] == NO_LABELS; /* for audio that may be back next time */
    if (!is_stand_in && cache->used + bytes <= cache->capacity) {
        *kept = cache->memory + cache->used;
        cache->used += bytes;
    }
    return (KeptFeatures){*kept};
}

const KeptFeatures *feature_cache_claim(FeatureCache *cache, const HostBatch *batch, int64_t place) {
    if (!cache->memory)
        return NULL;
    KeptFeatures *kept = cache->of_pass + place * cache->most_rows;
    for (int64_t row = 0; row < batch->rows; row++)
        kept[row] = claim_row(cache, batch, row);
    return kept;
}
