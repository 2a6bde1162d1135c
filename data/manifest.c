#include "data/manifest.h"

#include "base/alloc.h"
#include "base/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MANIFEST_BYTES (INT64_C(4) << 30)

/* A relative root is tried from the current folder, as fairseq does, and then from the manifest's. */
static bool resolve_root(const char *manifest, const char *line, char **root, Error *error) {
    char *beside = path_parent(manifest);
    *root = is_folder(line) ? path_absolute(line) : path_join(beside, line);
    free(beside);
    return is_folder(*root) ||
           FAIL(error, "the first line must name the audio's root folder, and \"%s\" is not a folder", line);
}

static bool parse_row(char *line, StringList *names, Error *error) {
    char *tab = strchr(line, '\t');
    int64_t samples;
    if (!tab || !parse_integer(trim(tab + 1), &samples))
        return FAIL(error, "expected a path, a tab and a sample count");
    *tab = '\0';
    string_list_take(names, copy_string(trim(line)));
    return true;
}

bool read_manifest(const char *path, char **root, StringList *names, Error *error) {
    char *text;
    if (!read_text_file(path, MAX_MANIFEST_BYTES, &text, error))
        return false;
    bool ok = true;
    char *cursor = text, *line;
    for (int64_t number = 1; ok && (line = next_line(&cursor)); number++) {
        line = trim(line);
        if (*line && !(*root ? parse_row(line, names, error) : resolve_root(path, line, root, error)))
            ok = FAIL_IN(error, "%s:%" PRId64, path, number);
    }
    free(text);
    return ok;
}
