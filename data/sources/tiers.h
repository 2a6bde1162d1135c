/* What a file of annotations holds, whether it is SubRip, WebVTT, a TextGrid or ELAN's. */
#pragma once

#include "base/text.h"

typedef struct {
    double start, end; /* in seconds. If it has no times, the end is NaN and the start only gives its turn */
    int64_t line;
    char *text; /* one line, and not empty */
} Interval;

typedef struct {
    char *name; /* NULL for subtitles */
    Interval *items;
    int64_t count, capacity;
} Tier;

/* A recording that ELAN has linked. */
typedef struct {
    char *url, *relative_url; /* either may be empty */
    double origin;            /* the time in it that the annotations call 0 */
} LinkedMedium;

/* Start from {0}. */
typedef struct {
    struct {
        Tier *items;
        int64_t count, capacity;
    } tiers;
    struct {
        LinkedMedium *items;
        int64_t count, capacity;
    } media;
    double start, end; /* of a TextGrid */
} Annotations;

void annotations_free(Annotations *annotations);

/* The name is copied. The pointer lasts until the next call. */
Tier *add_tier(Annotations *annotations, const char *name);

/* Joins the lines of the text, and adds nothing if it is blank. */
void add_interval(Tier *tier, double start, double end, int64_t line, const char *text);

/* Keeps the tiers with text that have this name, or else match it as a shell pattern. With NULL, there may be
 * only one. If none would be left, or one too many, it fails and keeps them all. */
bool choose_tiers(Annotations *annotations, const char *name, Error *error);

bool has_text(const Annotations *annotations);

/* Of all tiers, by their starts. The caller frees the items, but not their texts. */
Tier all_intervals(const Annotations *annotations);
