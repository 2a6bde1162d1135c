#pragma once

#include <stdint.h>

/* A list that grows. Start from {0}; free `items` when done. */
typedef struct {
    int32_t *items;
    int64_t count, capacity;
} TokenIds;
