/* What a validation score was measured with. Only scores of one setup compete for `best`. */
#pragma once

#include "src/store/checkpoint.h"

typedef struct {
    uint64_t loss;   /* a hash of the settings of the loss */
    uint64_t clips;  /* their fingerprint; 0 if the checkpoint lacks it */
    uint64_t source; /* a hash of where they came from, which then has to do */
} ValidationSetup;

ValidationSetup validation_setup(const Settings *settings, const CorpusStamp *corpus,
                                 uint64_t validation_fingerprint);

static inline bool have_same_clips(ValidationSetup a, ValidationSetup b) {
    return a.clips && b.clips ? a.clips == b.clips : a.source == b.source;
}

static inline bool are_comparable(ValidationSetup a, ValidationSetup b) {
    return a.loss == b.loss && have_same_clips(a, b);
}
