/* Which audio a run validates on, and which it has trained on. Each checkpoint holds it, as hashes alone. */
#pragma once

#include "src/corpus/excerpts.h"
#include "src/corpus/ledger.h"

typedef enum {
    SPLIT_IS_NEW,
    SPLIT_IS_STORED,
    SPLIT_IS_INHERITED,  /* by a new run, from the run that gave its run.init */
    SPLIT_IS_UNRECORDED, /* the checkpoint has none. Its run held out single clips, by their names */
} SplitHistory;

/* That of a new run is {0}. */
typedef struct {
    SplitHistory history;
    bool is_unclean; /* as in the checkpoint's stamp */
    Excerpts validated;
    Ledger trained;
    uint64_t validation; /* the audio_fingerprint() of its clips */
} SplitRecord;

/* As a checkpoint holds it. The caller frees it. */
char *split_text(const SplitRecord *record);

/* Free it either way. */
bool split_read(const char *path, SplitRecord *record, Error *error);
void split_free(SplitRecord *record);
