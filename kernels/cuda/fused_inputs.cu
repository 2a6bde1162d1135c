/* cuDNN's attention reads its seed and the clips' lengths from device memory. One launch writes them for all
 * layers of a batch, forward and backward, into a ring of slots. */
#include "kernels/cuda/grid.cuh"

#include <stdlib.h>

enum { SLOTS = 256, SEEDS = 128 };

/* cuDNN wants each of its tensors 16-byte aligned. */
typedef struct __align__(16) {
    int64_t value;
}
Integer;

typedef struct {
    Integer seeds[SEEDS], offset;
    int32_t lengths[MOST_FUSED_CLIPS];
} Slot;

typedef struct {
    RandomStream first; /* of SEEDS streams in a row: those of the layers */
    Range clips;
    int64_t frames;
} Contents;

struct FusedInputCache {
    Slot *slots; /* on the device */
    Contents contents[SLOTS];
    int64_t filled;
};

bool fused_inputs_open(Gpu *gpu) {
    gpu->fused_inputs = (FusedInputCache *)calloc(1, sizeof(FusedInputCache));
    REQUIRE(gpu->fused_inputs);
    gpu->fused_inputs->slots = (Slot *)gpu->device.runtime.allocate(&gpu->device, sizeof(Slot[SLOTS]));
    return gpu->fused_inputs->slots != NULL;
}

void fused_inputs_close(Gpu *gpu) {
    if (gpu->fused_inputs && gpu->fused_inputs->slots)
        gpu->device.runtime.release(&gpu->device, gpu->fused_inputs->slots);
    free(gpu->fused_inputs);
}

/* A seed is 63 bits of its stream, and so differs for every layer, micro-batch, update and group of clips. */
KERNEL(SEEDS) fill_slot(Slot *slot, Contents contents) {
    const RandomStream stream = {contents.first.key, contents.first.site + threadIdx.x};
    const RandomBlock block = random_block(stream, (uint32_t)contents.clips.begin);
    slot->seeds[threadIdx.x].value = (int64_t)(block.word[0] >> 1) << 32 | block.word[1];
    if (threadIdx.x == 0)
        slot->offset.value = 0;
    FOR_INDICES (clip, contents.clips.end - contents.clips.begin)
        slot->lengths[clip] = (int32_t)contents.frames;
}

static bool are_same(const Contents &a, const Contents &b) {
    return a.first.key.occasion == b.first.key.occasion && a.first.key.seed == b.first.key.seed &&
           a.first.site == b.first.site && a.clips.begin == b.clips.begin && a.clips.end == b.clips.end &&
           a.frames == b.frames;
}

static Slot *slot_with(Gpu *gpu, const Contents &wanted) {
    FusedInputCache *cache = gpu->fused_inputs;
    for (int64_t i = cache->filled - 1; i >= max64(cache->filled - SLOTS, 0); i--)
        if (are_same(cache->contents[i % SLOTS], wanted))
            return &cache->slots[i % SLOTS];
    const int64_t oldest = cache->filled++ % SLOTS;
    cache->contents[oldest] = wanted;
    launch(gpu, fill_slot, block_grid(1, SEEDS), &cache->slots[oldest], wanted);
    return &cache->slots[oldest];
}

FusedInputs fused_inputs_for(Gpu *gpu, RandomStream stream, Range clips, int64_t frames) {
    REQUIRE(clips.end - clips.begin <= MOST_FUSED_CLIPS);
    if (gpu->device.planning)
        return FusedInputs{};
    const uint32_t layer = stream.site % SEEDS;
    Slot *slot = slot_with(gpu, Contents{{stream.key, stream.site - layer}, clips, frames});
    return FusedInputs{&slot->seeds[layer], &slot->offset, slot->lengths};
}
