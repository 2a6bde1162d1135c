#include "base/key_index.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 256 }; /* a power of two, as every capacity is */

/* The key's slot, or the empty one where it belongs. */
static KeySlot *slot_of(const KeyIndex *index, uint64_t key) {
    for (uint64_t place = key;; place++) {
        KeySlot *slot = &index->slots[place & (uint64_t)(index->capacity - 1)];
        if (slot->generation != index->generation || slot->key == key)
            return slot;
    }
}

static void grow(KeyIndex *index) {
    const KeyIndex old = *index;
    const int64_t capacity = max64(2 * old.capacity, FEWEST_SLOTS);
    *index = (KeyIndex){NEW(KeySlot, capacity), old.count, capacity, .generation = 1};
    for (const KeySlot *slot = old.slots; old.slots && slot < old.slots + old.capacity; slot++)
        if (slot->generation == old.generation)
            *slot_of(index, slot->key) = (KeySlot){slot->key, slot->value, index->generation};
    free(old.slots);
}

int32_t key_index_find(const KeyIndex *index, uint64_t key) {
    if (index->count == 0)
        return NOT_INDEXED;
    const KeySlot *slot = slot_of(index, key);
    return slot->generation == index->generation ? slot->value : NOT_INDEXED;
}

int32_t *key_index_entry(KeyIndex *index, uint64_t key) {
    if (3 * index->count >= 2 * index->capacity)
        grow(index);
    KeySlot *slot = slot_of(index, key);
    if (slot->generation != index->generation) {
        *slot = (KeySlot){key, NOT_INDEXED, index->generation};
        index->count++;
    }
    return &slot->value;
}

void key_index_clear(KeyIndex *index) {
    index->count = 0;
    if (++index->generation == 0)
        key_index_free(index);
}

void key_index_free(KeyIndex *index) {
    free(index->slots);
    *index = (KeyIndex){0};
}
