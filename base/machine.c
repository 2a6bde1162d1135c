#include "base/machine.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { KIB = 1024 };

/* The text after `label` in a small file, or NULL. The caller frees `text`. */
static char *find_in_file(const char *path, const char *label, char **text) {
    Error ignored;
    char *found = read_text_file(path, 1 << 20, text, &ignored) ? strstr(*text, label) : NULL;
    return found ? found + strlen(label) : NULL;
}

static int64_t number_in_file(const char *path, const char *label, int64_t otherwise) {
    char *text;
    const char *digits = find_in_file(path, label, &text);
    const int64_t number = digits ? strtoll(digits, NULL, 10) : otherwise;
    free(text);
    return number;
}

/* A limit file holds "max", an amount, or an amount and the period that it is for. */
static double limit_in_file(const char *path) {
    char *text, *rest = NULL;
    const char *content = find_in_file(path, "", &text);
    const double amount = content ? strtod(content, &rest) : 0, period = rest ? strtod(rest, NULL) : 0;
    free(text);
    return amount > 0 ? amount / fmax(period, 1) : INFINITY;
}

/* Where a version of control groups keeps its accounts. */
typedef struct {
    const char *mark; /* comes before the group's path in /proc/self/cgroup */
    const char *root, *memory_limit, *memory_use;
    const char *file_cache[2]; /* in memory.stat */
} Hierarchy;

static const Hierarchy VERSION_1 = {":memory:",
                                    "/sys/fs/cgroup/memory",
                                    "memory.limit_in_bytes",
                                    "memory.usage_in_bytes",
                                    {"\ntotal_active_file ", "\ntotal_inactive_file "}};
static const Hierarchy VERSION_2 = {
    "0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"\nactive_file ", "\ninactive_file "}};

/* The cache of files counts as used, but gives way. */
static double memory_left(const Hierarchy *hierarchy, const char *group) {
    int64_t used = number_in_file(in_folder(group, hierarchy->memory_use).chars, "", 0);
    for (int i = 0; i < COUNT_OF(hierarchy->file_cache); i++)
        used -= number_in_file(in_folder(group, "memory.stat").chars, hierarchy->file_cache[i], 0);
    return fmax(limit_in_file(in_folder(group, hierarchy->memory_limit).chars) - (double)max64(used, 0), 0);
}

static double cores_allowed(const Hierarchy *hierarchy, const char *group) {
    (void)hierarchy;
    return limit_in_file(in_folder(group, "cpu.max").chars);
}

/* The least from this process's group up to the root, which is all that a container may see. */
static double tightest(const Hierarchy *hierarchy, double (*allowance)(const Hierarchy *, const char *)) {
    char *text, *path = find_in_file("/proc/self/cgroup", hierarchy->mark, &text);
    double least = allowance(hierarchy, hierarchy->root);
    for (char *end = path ? path + strcspn(path, "\n") : NULL; end && end > path + 1;
         end = strrchr(path, '/')) {
        *end = '\0';
        least = fmin(least, allowance(hierarchy, phrase("%s%s", hierarchy->root, path).chars));
    }
    free(text);
    return least;
}

/* Under ulimit -v. */
static double address_space_left(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return fmax((double)limit.rlim_cur - (double)(KIB * number_in_file("/proc/self/status", "VmSize:", 0)),
                0);
}

int64_t available_host_memory(void) {
    const int64_t available = KIB * number_in_file("/proc/meminfo", "MemAvailable:", INT64_MAX / KIB / 2);
    return (int64_t)fmin(fmin((double)available, address_space_left()),
                         fmin(tightest(&VERSION_1, memory_left), tightest(&VERSION_2, memory_left)));
}

int64_t resident_memory(void) {
    return KIB * number_in_file("/proc/self/status", "VmRSS:", 0);
}

int64_t peak_resident_memory(void) {
    return KIB * number_in_file("/proc/self/status", "VmHWM:", 0);
}

double core_quota(void) {
    return tightest(&VERSION_2, cores_allowed);
}
