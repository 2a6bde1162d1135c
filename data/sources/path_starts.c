#include "data/sources/path_starts.h"

#include "base/files.h"
#include "base/patient_files.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

char *in_home_folder(const char *path) {
    if (*path != '~')
        return NULL;
    const char *rest = strchrnul(path, '/'), *home = rest == path + 1 ? getenv("HOME") : NULL;
    if (!home || !*home) {
        const struct passwd *user = rest == path + 1
                                        ? getpwuid(getuid())
                                        : getpwnam(phrase("%.*s", (int)(rest - path - 1), path + 1).chars);
        home = user ? user->pw_dir : NULL;
    }
    return home ? path_join(home, rest + strspn(rest, "/")) : NULL;
}

/* Of "~user", "$name", "{name}" or "${name}" before a slash; 0 if the path starts otherwise. */
static size_t length_of_start(const char *path) {
    if (*path != '~' && *path != '$' && *path != '{')
        return 0;
    const char *name = path + (*path == '$'), *end = strchr(path, '/');
    if (!end || *path == '~')
        return end ? (size_t)(end - path) : 0;
    const bool has_braces = *name == '{' && end[-1] == '}';
    const char *c = name + has_braces;
    while (isalnum((unsigned char)*c) || *c == '_' || *c == '.' || *c & 0x80)
        c++;
    return c > name + has_braces && c + has_braces == end ? (size_t)(end - path) : 0;
}

typedef struct {
    Phrase written;
    bool is_placeholder;
    char *home; /* or NULL */
} Start;

static void look_up_start(const Listing *listing, const char *name, size_t length, Start *start) {
    start->written = phrase("%.*s", (int)length, name);
    char *beside = path_parent(listing->manifests.items[0]);
    const char *written = start->written.chars;
    const bool is_real = finds_folder(written) ||
                         finds_folder(in_folder(listing->root ? listing->root : beside, written).chars);
    free(beside);
    free(start->home);
    start->home = is_real ? NULL : in_home_folder(written);
    start->is_placeholder = !is_real && *name != '~';
}

static bool keep_placeholder(Listing *listing, const char *written, int64_t index, Error *error) {
    Label *known = &listing->placeholder;
    if (*known->chars && strncmp(known->chars, written, sizeof *known - 1) != 0)
        return FAIL(error,
                    "%s: the placeholders %s and %.100s may stand for different folders; write the folders "
                    "in their place",
                    written_at(listing, listing_entry(listing, index)).chars, known->chars, written);
    snprintf(known->chars, sizeof *known, "%.*s", (int)sizeof *known - 1, written);
    return true;
}

bool resolve_path_starts(Listing *listing, Error *error) {
    Start start = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < listing->count; i++) {
        const char *name = listing->names[i];
        const size_t length = length_of_start(name);
        if (length == 0)
            continue;
        if (strncmp(name, start.written.chars, length) != 0 || start.written.chars[length]) {
            look_up_start(listing, name, length, &start);
            ok = !start.is_placeholder || keep_placeholder(listing, start.written.chars, i, error);
        }
        const char *rest = name + length + strspn(name + length, "/");
        if (start.home)
            listing->names[i] = keep_name(listing, in_folder(start.home, rest).chars);
        else if (start.is_placeholder && *rest)
            listing->names[i] = rest;
    }
    free(start.home);
    return ok;
}
