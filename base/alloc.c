#include "base/alloc.h"

#include "base/numbers.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *checked(void *memory, int64_t count, size_t size) {
    if (!memory)
        fatal("out of memory: cannot allocate %.0f MiB", (double)count * (double)size / MIB);
    return memory;
}

void *allocate(int64_t count, size_t size) {
    REQUIRE(count >= 0);
    return checked(calloc((size_t)max64(count, 1), size), count, size);
}

void *reserve(void *items, int64_t *capacity, int64_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = max64(max64(needed, 16), *capacity + *capacity / 2);
    return checked(reallocarray(items, (size_t)*capacity, size), *capacity, size);
}

char *copy_string(const char *text) {
    return format_string("%s", text);
}

char *format_string(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fatal("out of memory");
    return text;
}

void *try_allocate_aligned(int64_t bytes) {
    enum { ALIGNMENT = 256, HUGE_PAGE = 2 << 20 };
    void *memory;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : ALIGNMENT, (size_t)max64(bytes, 1)) != 0)
        return NULL;
    if (bytes >= HUGE_PAGE)
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

void discard_pages(void *memory, int64_t bytes) {
    const int64_t page = sysconf(_SC_PAGESIZE), skipped = (int64_t)(-(uintptr_t)memory % (uintptr_t)page);
    if (bytes >= skipped + page)
        madvise((char *)memory + skipped, (size_t)((bytes - skipped) / page * page), MADV_DONTNEED);
}

void copy_in_parallel(void *to, const void *from, int64_t bytes) {
    enum { LARGE_COPY = 2 << 20 };
#pragma omp parallel if (bytes >= LARGE_COPY)
    {
        const Range own = share_of(bytes, omp_get_thread_num(), omp_get_num_threads());
        memcpy((char *)to + own.begin, (const char *)from + own.begin, (size_t)(own.end - own.begin));
    }
}
