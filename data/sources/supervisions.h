/* lhotse keeps a supervision in every cut that it touches, and those cuts may lie in several manifests. */
#pragma once

#include "data/sources/listing.h"

/* How a supervision lies in one of its cuts. */
typedef enum {
    FILLS_CUT,
    SHARES_CUT,
    LEAVES_RECORDING, /* the cut's audio was saved by itself, and has only a part of it */
} CutFit;

/* For ListedFile.supervision. The label may be NULL. */
uint64_t supervision_key(const char *id, const char *label, CutFit fit);

/* Leaves one entry for each supervision, and frees the keys. One that no file holds whole is left empty, so
 * that it is reported and counted with the other clips that cannot be used. */
void join_supervisions(Listing *listing);
