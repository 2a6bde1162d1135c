#include "src/corpus/clip_sketch.h"

#include "base/numbers.h"

static int64_t key_count(const ClipSketch *sketch) {
    return min64(sketch->count, SKETCH_KEYS);
}

/* The length tells the windows of a recording that is cut in another way. It changes only the low bits. */
static ClipSketch sketch_of(const ClipList *clips, uint64_t flipped_bits) {
    ClipSketch sketch = {0};
    for (; sketch.count < clips->count; sketch.count++) {
        const uint64_t key =
            clip_identity(clips, sketch.count) ^ (uint64_t)clips->items[sketch.count].length ^ flipped_bits;
        int64_t place = key_count(&sketch);
        for (; place > 0 && sketch.keys[place - 1] > key; place--)
            if (place < SKETCH_KEYS)
                sketch.keys[place] = sketch.keys[place - 1];
        if (place < SKETCH_KEYS)
            sketch.keys[place] = key;
    }
    return sketch;
}

ClipSketch sketch_of_training(const ClipList *clips) {
    return sketch_of(clips, 0);
}

ClipSketch sketch_of_validation(const ClipList *clips) {
    return sketch_of(clips, UINT64_MAX);
}

bool has_clips_beyond(const ClipSketch *sketch, const ClipSketch *other) {
    for (int64_t i = 0, j = 0; i < key_count(sketch); i++) {
        while (j < key_count(other) && other->keys[j] < sketch->keys[i])
            j++;
        if (j < key_count(other) ? other->keys[j] != sketch->keys[i] : other->count <= SKETCH_KEYS)
            return true;
    }
    return sketch->count > other->count;
}

json_t *sketch_json(const ClipSketch *sketch) {
    json_t *keys = json_array();
    for (int64_t i = 0; i < key_count(sketch); i++)
        json_array_append_new(keys, json_hash(sketch->keys[i]));
    return json_pack("{s:I, s:o}", "count", (json_int_t)sketch->count, "keys", keys);
}

ClipSketch sketch_from_json(const json_t *json) {
    ClipSketch sketch = {json_integer_value(json_object_get(json, "count"))};
    for (int64_t i = 0; i < key_count(&sketch); i++)
        json_hash_value(json_array_get(json_object_get(json, "keys"), (size_t)i), &sketch.keys[i]);
    return sketch;
}
