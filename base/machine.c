#include "base/machine.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "base/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The text after `label` in a small file, or NULL. The caller frees `text`. */
static char *find_in_file(const char *path, const char *label, char **text) {
    Error ignored;
    char *found = read_text_file(path, 1 << 20, text, &ignored) ? strstr(*text, label) : NULL;
    return found ? found + strlen(label) : NULL;
}

static int64_t kibibytes_in_file(const char *path, const char *label, int64_t otherwise) {
    char *text;
    const char *number = find_in_file(path, label, &text);
    const int64_t bytes = number ? 1024 * strtoll(number, NULL, 10) : otherwise;
    free(text);
    return bytes;
}

/* A limit file holds "max", an amount, or an amount and the period that it is for. */
static double limit_in_file(const char *path) {
    char *text, *rest = NULL;
    const char *content = find_in_file(path, "", &text);
    const double amount = content ? strtod(content, &rest) : 0, period = rest ? strtod(rest, NULL) : 0;
    free(text);
    return amount > 0 ? amount / fmax(period, 1) : INFINITY;
}

/* The tightest limit from this process's control group (version 2) up to the root. */
static double group_limit(const char *name) {
    char *text, *line = find_in_file("/proc/self/cgroup", "0::", &text);
    double limit = INFINITY;
    for (char *end = line ? line + strcspn(line, "\n") : NULL; end; end = strrchr(line, '/')) {
        *end = '\0';
        char *path = format_string("/sys/fs/cgroup%s/%s", line, name);
        limit = fmin(limit, limit_in_file(path));
        free(path);
    }
    free(text);
    return limit;
}

int64_t available_host_memory(void) {
    const int64_t available = kibibytes_in_file("/proc/meminfo", "MemAvailable:", INT64_MAX / 2);
    return (int64_t)fmin((double)available, group_limit("memory.max"));
}

int64_t resident_memory(void) {
    return kibibytes_in_file("/proc/self/status", "VmRSS:", 0);
}

int64_t peak_resident_memory(void) {
    return kibibytes_in_file("/proc/self/status", "VmHWM:", 0);
}

double core_quota(void) {
    return group_limit("cpu.max");
}
