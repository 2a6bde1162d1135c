/* The fewest insertions, deletions and replacements that turn one UTF-8 text into another. */
#pragma once

#include <stdint.h>

typedef enum { BY_CHARACTER, BY_WORD /* with one space between words */ } EditUnit;

typedef struct {
    int64_t count;
    int64_t length; /* of the first text, in units */
} Edits;

Edits fewest_edits(const char *from, const char *to, EditUnit unit);
