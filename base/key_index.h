/* A hash table from 64-bit keys to numbers. A key is the hash of a word or of a sequence, and stands for it:
 * among a billion things, another has a given key with a chance of 5e-11. */
#pragma once

#include <stdint.h>

/* The key of a sequence with one more item. That of the empty sequence is 0. The mixing is SplitMix64's. */
static inline uint64_t extend_key(uint64_t key, uint64_t item) {
    key += item + 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return key ^ key >> 31;
}

/* The same for each byte of a text. */
static inline uint64_t extend_key_by_text(uint64_t key, const char *text, int64_t size) {
    for (int64_t i = 0; i < size; i++)
        key = extend_key(key, (unsigned char)text[i]);
    return key;
}

enum { NOT_INDEXED = -1 };

typedef struct {
    uint64_t key;
    int32_t value;
    uint32_t generation; /* the slot is empty unless this is the index's */
} KeySlot;

/* Start from {0}. */
typedef struct {
    KeySlot *slots;
    int64_t count, capacity;
    uint32_t generation;
} KeyIndex;

/* The key's value, or NOT_INDEXED. */
int32_t key_index_find(const KeyIndex *index, uint64_t key);

/* Starts to bring the key's slot into the cache, for a lookup that will follow. */
static inline void key_index_prefetch(const KeyIndex *index, uint64_t key) {
    if (index->count > 0)
        __builtin_prefetch(&index->slots[key & (uint64_t)(index->capacity - 1)]);
}

/* Where the key's value is, until the next call. A new key starts with NOT_INDEXED. */
int32_t *key_index_entry(KeyIndex *index, uint64_t key);

void key_index_clear(KeyIndex *index); /* in constant time */
void key_index_free(KeyIndex *index);
