/* Allocation that ends the job when memory runs out. Release with free(). */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Zero-filled; a count of 0 still gives a pointer. */
void *allocate(int64_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(Type, count) ((Type *)allocate(count, sizeof(Type)))

/* Returns `items`, moved if need be so that it holds `needed` elements. New elements are not cleared. */
void *reserve(void *items, int64_t *capacity, int64_t needed, size_t size) __attribute__((returns_nonnull));
#define RESERVE(items, capacity, needed) ((items) = reserve(items, &(capacity), needed, sizeof *(items)))

/* To a struct with items, count and capacity. The item may not depend on those. */
#define APPEND(list, ...)                                         \
    (RESERVE((list)->items, (list)->capacity, (list)->count + 1), \
     (list)->items[(list)->count++] = __VA_ARGS__)

char *copy_string(const char *text) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Not cleared, aligned to 256 bytes, and in huge pages where the system allows. NULL if there is too little.
 */
void *try_allocate_aligned(int64_t bytes);

/* Gives the whole pages in a part of an allocation back to the system. They can be written again. */
void discard_pages(void *memory, int64_t bytes);

/* memcpy() on all threads, which then share the faults of new pages too. */
void copy_in_parallel(void *to, const void *from, int64_t bytes);
