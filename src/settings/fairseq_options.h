/* What the options of fairseq are to w2v: a setting, a fixed choice, or nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name, *ours;

    /* What a recipe means by silence, where that is not our default. */
    const char *pretraining_default, *ctc_default;

    const char *conversion; /* how our value follows from theirs; NULL if it is the same */
} FairseqOption;

extern const FairseqOption FAIRSEQ_OPTIONS[];
extern const int64_t FAIRSEQ_OPTION_COUNT;

/* It chooses the loss that w2v pretrains with, and is off by default. */
#define CRITERION_FLAG "criterion.infonce"

/* For an option that changes what fairseq computes: the one value that w2v has. Else NULL. */
const char *fixed_value_of(const char *name);

/* What to use in place of an option that has no counterpart, or NULL. */
const char *advice_on(const char *name);

/* As YAML reads them: 0 is 0.0, and True is true. */
bool means_the_same(const char *value, const char *other);
