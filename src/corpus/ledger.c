#include "src/corpus/ledger.h"

#include "base/alloc.h"
#include "base/key_index.h"

#include <stdlib.h>

enum { MOST_KEYS = 1 << 17 };
enum { OF_PLACE, OF_BYTES, OF_FILE, KEYS };

typedef struct {
    uint64_t items[KEYS];
} Keys;

/* The name stands in for the bytes of a file that was not opened. */
static Keys keys_of(const ClipList *clips, Clip clip) {
    const Recordings *recordings = recordings_of(clips, clip);
    const ListedFile entry = listing_entry(&recordings->listing, clip.recording);
    const uint64_t path = recording_path_key(recordings, clip.recording),
                   part = extend_key((uint64_t)entry.start, 0) + entry.channel,
                   signature = recording_signature(recordings, clip.recording),
                   bytes = signature ? signature : recording_name_key(recordings, clip.recording);
    const uint64_t stretch = extend_key(part, (uint64_t)recordings->lengths[clip.recording]);
    return (Keys){{[OF_PLACE] = extend_key(path, stretch),
                   [OF_BYTES] = extend_key(bytes, stretch),
                   [OF_FILE] = extend_key(path, bytes)}};
}

static int compare_keys(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

bool is_only_sample(const Ledger *ledger) {
    return ledger->count >= MOST_KEYS;
}

static LedgerAnswer look_up(const Ledger *ledger, uint64_t key) {
    if (is_only_sample(ledger) && key > ledger->items[MOST_KEYS - 1])
        return BEYOND_SAMPLE;
    return ledger->count > 0 && bsearch(&key, ledger->items, (size_t)ledger->count, sizeof key, compare_keys)
               ? IN_LEDGER
               : NOT_IN_LEDGER;
}

/* A moved file has another place, so only its bytes can show that it is new. */
LedgerAnswer ask_ledger(const Ledger *ledger, const ClipList *clips, Clip clip) {
    const Keys keys = keys_of(clips, clip);
    return look_up(ledger, keys.items[OF_PLACE]) == IN_LEDGER ? IN_LEDGER
                                                              : look_up(ledger, keys.items[OF_BYTES]);
}

static bool has_any_key(const Ledger *ledger, Keys keys) {
    for (int i = 0; i < KEYS; i++)
        if (look_up(ledger, keys.items[i]) == IN_LEDGER)
            return true;
    return false;
}

bool ledger_has_any(const Ledger *ledger, const ClipList *clips) {
    for (int64_t i = 0; ledger->count > 0 && i < clips->count; i++)
        if (has_any_key(ledger, keys_of(clips, clips->items[i])))
            return true;
    return false;
}

bool ledger_lacks_file(const Ledger *ledger, const ClipList *clips, Clip clip) {
    const Keys keys = keys_of(clips, clip);
    return !has_any_key(ledger, keys) && look_up(ledger, keys.items[OF_BYTES]) == NOT_IN_LEDGER;
}

static void keep_lowest(Ledger *ledger) {
    if (ledger->count == 0)
        return;
    qsort(ledger->items, (size_t)ledger->count, sizeof *ledger->items, compare_keys);
    int64_t kept = 1;
    for (int64_t i = 1; i < ledger->count && kept < MOST_KEYS; i++)
        if (ledger->items[i] != ledger->items[kept - 1])
            ledger->items[kept++] = ledger->items[i];
    ledger->count = kept;
}

void ledger_add(Ledger *ledger, const ClipList *clips) {
    Ledger added = {0};
    uint64_t highest = UINT64_MAX;
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++) {
        const Keys keys = keys_of(clips, *clip);
        for (int i = 0; i < KEYS; i++)
            if (keys.items[i] <= highest)
                APPEND(&added, keys.items[i]);
        if (added.count > INT64_C(2) * MOST_KEYS) {
            keep_lowest(&added);
            highest = is_only_sample(&added) ? added.items[MOST_KEYS - 1] : highest;
        }
    }
    for (int64_t i = 0; i < added.count; i++)
        APPEND(ledger, added.items[i]);
    keep_lowest(ledger);
    ledger_free(&added);
}

void ledger_free(Ledger *ledger) {
    free(ledger->items);
    *ledger = (Ledger){0};
}

json_t *ledger_json(const Ledger *ledger) {
    json_t *list = json_array();
    for (int64_t i = 0; i < ledger->count; i++)
        json_array_append_new(list, json_hash(ledger->items[i]));
    return list;
}

bool ledger_from_json(const json_t *json, Ledger *ledger) {
    for (size_t i = 0; i < json_array_size(json); i++) {
        uint64_t key;
        if (!json_hash_value(json_array_get(json, i), &key))
            return false;
        APPEND(ledger, key);
    }
    keep_lowest(ledger);
    return json_is_array(json);
}
