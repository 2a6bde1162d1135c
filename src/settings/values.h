/* A setting's value, to and from text. */
#pragma once

#include "base/text.h"

#include <stddef.h>

typedef enum {
    VALUE_INTEGER,  /* int64_t */
    VALUE_REALS,    /* `count` doubles; 0 stands for 1 */
    VALUE_DURATION, /* a double, in seconds */
    VALUE_SIZES,    /* BlockSizes */
    VALUE_FLAG,     /* bool */
    VALUE_CHOICE,   /* an enum */
    VALUE_NAME,
    VALUE_CHANNEL, /* ChannelChoice */
    VALUE_PATH,
    VALUE_SOURCES, /* Sources */
    VALUE_WEIGHTS, /* CorpusWeights */
} ValueKind;

enum {
    OR_AUTO = 1,   /* "auto" gives AUTO */
    ABOVE_LOW = 2, /* the bound itself is out of range */
    BELOW_HIGH = 4,
    FIXED = 8,   /* cannot change on resume */
    SCORED = 16, /* validation scores with other values of it cannot be compared */

    /* These may change on resume, which then starts a new epoch. */
    ORDERS_CLIPS = 32,
    SELECTS_AUDIO = 64, /* it also decides which recordings are used */

    /* Its auto follows the data. A run chooses once, and stores the value that it came to. */
    FITTED = 128 | OR_AUTO,
};

typedef struct {
    const char *name; /* section.key */
    size_t offset;
    ValueKind kind;
    const char *default_value, *meaning;
    double low, high;
    unsigned flags;
    int count;
    const char *const *choices; /* in the enum's order, and then NULL */
    const char *used_by;        /* objectives, with spaces between; under another it must have its default */
    const char *if_not_stored;  /* what a checkpoint without it was trained with, if not the default */
} Setting;

/* `values` is the struct in which the setting's offset counts. */
bool parse_value(const Setting *setting, const char *text, void *values, Error *error);

/* By way of text, so that the range is checked. */
bool copy_value(const Setting *setting, void *to, const void *from, Error *error);

bool is_auto(const Setting *setting, const void *values);

/* The caller frees these. */
char *format_value(const Setting *setting, const void *values);
char *describe_range(const Setting *setting);
