#include "data/sources/patterns.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/patient_files.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define WILDCARDS "*?["
#define DIGITS "0123456789"

enum { MAX_BRACES = 16 };

/* NeMo spells the braces _OP_ and _CL_, to get them past Hydra and Slurm. */
typedef struct {
    const char *open, *inside, *close, *after; /* NULL if there are none */
} Braces;

static Braces first_braces(const char *text) {
    const char *open = strchr(text, '{'), *close = open ? strchr(open, '}') : NULL;
    if (close)
        return (Braces){open, open + 1, close, close + 1};
    open = strstr(text, "_OP_");
    close = open ? strstr(open + 4, "_CL_") : NULL;
    return close ? (Braces){open, open + 4, close, close + 4} : (Braces){0};
}

bool is_pattern(const char *source) {
    return strpbrk(source, WILDCARDS) || first_braces(source).open;
}

char *pattern_root(const char *pattern) {
    char *root = path_parent(pattern);
    while (is_pattern(root)) {
        char *parent = path_parent(root);
        free(root);
        root = parent;
    }
    return root;
}

/* glob() would pass over a folder that fails. */
static _Thread_local int glob_failure;

static int note_failure(const char *path, int cause) {
    (void)path;
    glob_failure = is_storage_failure(cause) ? cause : 0;
    return glob_failure;
}

static bool add_matches(const char *pattern, StringList *paths, Error *error) {
    const int64_t before = paths->count;
    struct stat status;
    activity_pulse();
    if (patient_stat(pattern, &status) == 0)
        string_list_take(paths, copy_string(pattern));
    Wait wait = {0};
    for (bool again = paths->count == before; again;) {
        glob_t found = {0};
        glob_failure = 0;
        const bool ok = glob(pattern, GLOB_NOSORT, note_failure, &found) == 0;
        for (size_t i = 0; ok && i < found.gl_pathc; i++)
            string_list_take(paths, copy_string(found.gl_pathv[i]));
        globfree(&found);
        again = should_retry(&wait, pattern, glob_failure);
    }
    if (paths->count > MAX_PATTERN_NAMES)
        return FAIL(error, "the pattern stands for more than the limit of %s names",
                    with_commas(MAX_PATTERN_NAMES).chars);
    return paths->count > before ||
           FAIL(error, strpbrk(pattern, WILDCARDS) ? "nothing matches %s" : "there is no %s", pattern);
}

/* FIRST..LAST. A leading zero gives every number that many digits. */
static bool parse_range(const char *text, int64_t *first, int64_t *last, int *width) {
    enum { MOST_DIGITS = 15 };
    const size_t digits = strspn(text, DIGITS);
    if (digits == 0 || digits > MOST_DIGITS || !starts_with(text + digits, ".."))
        return false;
    const char *second = text + digits + 2;
    *first = strtoll(text, NULL, 10);
    *width = *text == '0' ? (int)digits : 0;
    return second[strspn(second, DIGITS)] == '\0' && parse_integer(second, last) && *last >= *first;
}

static bool expand(const char *pattern, int depth, StringList *paths, Error *error) {
    const Braces braces = first_braces(pattern);
    if (!braces.open || depth == MAX_BRACES)
        return add_matches(pattern, paths, error);
    char *inside = format_string("%.*s", (int)(braces.close - braces.inside), braces.inside), *rest = inside;
    int64_t number = 0, last = 0;
    int width = 0;
    const bool is_range = parse_range(inside, &number, &last, &width);
    bool ok = true;
    for (; ok && (is_range ? number <= last : rest != NULL); number++) {
        const Phrase choice =
            is_range ? phrase("%0*" PRId64, width, number) : phrase("%s", strsep(&rest, ","));
        char *name =
            format_string("%.*s%s%s", (int)(braces.open - pattern), pattern, choice.chars, braces.after);
        ok = expand(name, depth + 1, paths, error);
        free(name);
    }
    free(inside);
    return ok;
}

static void drop_repeats(StringList *sorted) {
    int64_t kept = 0;
    for (int64_t i = 0; i < sorted->count; i++)
        if (kept > 0 && strcmp(sorted->items[kept - 1], sorted->items[i]) == 0)
            free(sorted->items[i]);
        else
            sorted->items[kept++] = sorted->items[i];
    sorted->count = kept;
}

bool expand_pattern(const char *pattern, StringList *paths, Error *error) {
    if (strstr(pattern, "**"))
        return FAIL(error, "%s: ** is not understood; name the folder, which is searched at every depth",
                    pattern);
    if (!expand(pattern, 0, paths, error))
        return false;
    string_list_sort(paths);
    drop_repeats(paths);
    return true;
}
