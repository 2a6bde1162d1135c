/* The transcripts of one source's recordings, as ids of a vocabulary's tokens. */
#pragma once

#include "base/token_ids.h"

#include <stdlib.h>

enum { NO_LABELS = -1 }; /* in place of a count: no loss can be computed */

typedef struct {
    TokenIds ids;
    int64_t *first;  /* [recordings]: where each one's are in `ids` */
    int32_t *counts; /* [recordings], or NO_LABELS */
} LabelTable;

static inline void label_table_free(LabelTable *table) {
    free(table->ids.items);
    free(table->first);
    free(table->counts);
}
