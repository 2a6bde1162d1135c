/* What the columns of a table, or the keys of a JSON record, mean by their names. */
#pragma once

#include "data/sources/forms.h"

#include <stdint.h>

typedef enum {
    FIELD_PATH,
    FIELD_START,
    FIELD_END,
    FIELD_DURATION,
    FIELD_SAMPLES, /* of the whole file, at its own rate */
    FIELD_CHANNEL,
    FIELD_SHARD, /* the number of the tar archive that holds it */
    FIELD_LABEL,
    FIELD_COUNT
} Field;

typedef enum { UNIT_UNSTATED, UNIT_SECONDS, UNIT_MILLISECONDS, UNIT_SAMPLES } TimeUnit;

/* Two toolkits have settled what their names mean. */
typedef enum {
    CONVENTION_NONE,
    CONVENTION_NEMO,        /* "offset" and "duration": seconds, and a duration of 0 runs to the file's end */
    CONVENTION_SPEECHBRAIN, /* "start" and "stop": samples, and if they are equal it runs to the file's end */
} Convention;

enum { NO_COLUMN = -1 };

typedef struct {
    int64_t at[FIELD_COUNT];
    TimeUnit unit[FIELD_COUNT]; /* of the three times, as far as the names tell */
    Convention convention;
    bool duration_cuts; /* even without a start, as NeMo's does */
} Columns;

typedef struct {
    const char *const *names;
    int64_t count;
    bool is_json;
} Header;

Columns no_columns(void);
Columns choose_columns(Header header, LabelRequest request);

/* The first step of that, alone. */
int64_t path_column_named(Header header);

/* Stricter, for a field that may as well be a path: "audio/file" is none. */
bool is_usual_path_heading(const char *field);

static inline bool has_column(const Columns *columns, Field field) {
    return columns->at[field] != NO_COLUMN;
}

/* FIELD_COUNT if it is not used. */
Field field_at(const Columns *columns, int64_t column);

/* In a few words, such as "start in seconds". */
Phrase meaning_of(Field field, TimeUnit unit);

typedef enum {
    LIKE_NOTHING,
    LIKE_AN_ID,   /* it tells the rows apart, and says nothing of their audio */
    LIKE_A_BOUND, /* a start or an end */
    LIKE_A_TIME,  /* of any other kind */
    LIKE_A_CHANNEL,
} Likeness;

/* What the name of a column that is not used suggests. */
Likeness column_looks_like(const char *name);
