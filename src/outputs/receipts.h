/* A record of the files that w2v-eval has written, by which it tells them from anybody else's. It is a text
 * file that only grows, and several processes may add to it. */
#pragma once

#include "base/error.h"
#include "base/key_index.h"

typedef struct {
    uint64_t name, content; /* hashes */
    uint64_t recipe;        /* a hash of all that the content depends on, or one of those below */
    int64_t size, time;     /* of the file's last change, in nanoseconds; 0 if it is not known */
    int32_t earlier;        /* the receipt before it with that name, or NOT_INDEXED */
} Receipt;

enum { NO_RECIPE, STILL_GROWING };

typedef struct {
    char *path;
    Receipt *items;
    int64_t count, capacity;
    KeyIndex latest; /* by name */
    int64_t newest_time;
} Receipts;

/* There are none if the file cannot be read. */
Receipts receipts_read(const char *path);
void receipts_free(Receipts *receipts);

/* With `replaces_all`, it is then the only one in the file. */
bool receipts_add(Receipts *receipts, Receipt receipt, bool replaces_all, Error *error);

/* NULL if there is none. */
const Receipt *latest_receipt(const Receipts *receipts, uint64_t name);
const Receipt *earlier_receipt(const Receipts *receipts, const Receipt *receipt);
