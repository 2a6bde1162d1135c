/* What the options of fairseq are to w2v: a setting, a fixed choice, or nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As fairseq's dataclasses declare it. */
typedef enum {
    OPTION_UNREAD, /* w2v does not need its value */
    OPTION_ANY,
    OPTION_FLAG,
    OPTION_INTEGER,
    OPTION_REAL,
    OPTION_TEXT,
    OPTION_INTEGERS,
    OPTION_REALS,
    OR_NULL = 8, /* added to one of those */
} OptionType;

static inline OptionType without_null(OptionType type) {
    return type % OR_NULL;
}

typedef struct {
    const char *name, *ours;
    OptionType type;

    /* What a recipe means by silence, where that is not our default. */
    const char *pretraining_default, *ctc_default;

    const char *conversion; /* how our value follows from theirs; NULL if it is the same */
} FairseqOption;

extern const FairseqOption FAIRSEQ_OPTIONS[];
extern const int64_t FAIRSEQ_OPTION_COUNT;

OptionType type_of_option(const char *name);

/* It chooses the loss that w2v pretrains with, and is off by default. */
#define CRITERION_FLAG "criterion.infonce"

/* For an option that changes what fairseq computes: the one value that w2v has. Else NULL. */
const char *fixed_value_of(const char *name);

/* What to use in place of an option that has no counterpart, or NULL. */
const char *advice_on(const char *name);
