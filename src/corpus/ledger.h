/* The recordings that a run has had for training, by hashes of their places and of their bytes. Of a large
 * corpus only the lowest hashes are kept, which are a fair sample of it. */
#pragma once

#include "base/json.h"
#include "data/sampling/clips.h"

/* Start from {0}. */
typedef struct {
    uint64_t *items; /* in rising order */
    int64_t count, capacity;
} Ledger;

void ledger_add(Ledger *ledger, const ClipList *clips);
void ledger_free(Ledger *ledger);

typedef enum { NOT_IN_LEDGER, BEYOND_SAMPLE, IN_LEDGER } LedgerAnswer;

LedgerAnswer ask_ledger(const Ledger *ledger, const ClipList *clips, Clip clip);
bool ledger_has_any(const Ledger *ledger, const ClipList *clips);               /* of their files */
bool ledger_lacks_file(const Ledger *ledger, const ClipList *clips, Clip clip); /* as far as it can tell */
bool is_only_sample(const Ledger *ledger);

json_t *ledger_json(const Ledger *ledger);
bool ledger_from_json(const json_t *json, Ledger *ledger);
