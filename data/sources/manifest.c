#include "data/sources/manifest.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/json.h"
#include "base/numbers.h"
#include "data/sources/rows.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MANIFEST_BYTES (INT64_C(32) << 30)

bool seconds_as_samples(double seconds, int64_t *samples) {
    const bool ok = seconds >= 0 && seconds <= 1e7;
    *samples = ok ? (int64_t)(seconds * SAMPLE_RATE + 0.5) : 0;
    return ok;
}

bool add_manifest_entry(Listing *listing, ListedFile entry, Error *error) {
    static const char *const PREFIXES[] = {"./", "$data_root/",
                                           "{data_root}/"}; /* the last two are SpeechBrain's */
    for (int64_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strncmp(entry.name, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            entry.name += strlen(PREFIXES[i]);
    if (!*entry.name || strlen(entry.name) >= PATH_MAX)
        return FAIL(error, "expected a path of 1 to %d bytes", PATH_MAX - 1);
    entry.name = keep_name(listing, entry.name);
    listing_add(listing, entry);
    return true;
}

static bool read_seconds(const json_t *object, const char *key, int64_t *samples, Error *error) {
    const json_t *value = json_object_get(object, key);
    double seconds = json_number_value(value);
    const bool is_number = json_is_string(value) ? parse_real(json_string_value(value), &seconds)
                                                 : !value || json_is_null(value) || json_is_number(value);
    return (is_number && seconds_as_samples(seconds, samples)) ||
           FAIL(error, "\"%s\" must be a number of seconds", key);
}

static bool read_json_line(const char *line, Listing *listing, Error *error) {
    if (strlen(line) > MAX_ROW_BYTES)
        return FAIL(error, "the line is past the limit of 1 MiB");
    json_error_t problem;
    json_t *object = json_loads(line, JSON_DECODE_INT_AS_REAL, &problem);
    ListedFile entry = {json_string_value(json_object_get(object, "audio_filepath"))};
    const bool ok = (object || FAIL(error, "expected one JSON object on each line: %s", problem.text)) &&
                    (entry.name || FAIL(error, "expected an object with \"audio_filepath\"")) &&
                    read_seconds(object, "offset", &entry.start, error) &&
                    read_seconds(object, "duration", &entry.length, error) &&
                    add_manifest_entry(listing, entry, error);
    json_decref(object);
    return ok;
}

bool read_json_lines(char *text, Listing *listing, int64_t *line, Error *error) {
    listing->lengths_cut = true;
    for (char *row; ++*line, (row = next_line(&text));)
        if (*trim(row) && !read_json_line(row, listing, error))
            return false;
    return true;
}

static int64_t files_found_in(const char *folder, const Listing *listing) {
    enum { TRIED = 32 };
    int64_t found = 0;
    for (int64_t i = 0; i < min64(listing->count, TRIED); i++)
        found += folder_has(folder, listing->names[i * listing->count / min64(listing->count, TRIED)]);
    return found;
}

/* Relative paths start from the current folder, the manifest's, or Common Voice's clips/: whichever has the
 * files. */
static char *find_root(const char *manifest, const Listing *listing) {
    char *beside = path_parent(manifest);
    char *candidates[] = {beside, path_absolute("."), path_join(beside, "clips")};
    int64_t best = 0;
    for (int64_t i = 1; i < COUNT_OF(candidates); i++)
        if (files_found_in(candidates[i], listing) > files_found_in(candidates[best], listing))
            best = i;
    for (int64_t i = 0; i < COUNT_OF(candidates); i++)
        if (i != best)
            free(candidates[i]);
    return candidates[best];
}

/* The names have been packed, in order, into the start of the manifest's own text. This frees the rest. */
static void keep_packed_names(Listing *listing, char *text) {
    char *name = realloc(text, (size_t)(listing->room - text) + 1);
    REQUIRE(name);
    string_list_take(&listing->blocks, name);
    listing->room_left = 0;
    for (int64_t i = 0; i < listing->count; i++, name += strlen(name) + 1)
        listing->names[i] = name;
}

bool read_manifest(const char *path, Listing *listing, Error *error) {
    char *text;
    if (!read_text_file(path, MAX_MANIFEST_BYTES, &text, error))
        return false;
    const char *start = text + strspn(text, " \t\r\n");
    const bool is_json =
        (*start == '{' || *start == '[') && strchr("\"{", start[1 + strspn(start + 1, " \t\r\n")]);
    listing->room = text; /* a name is no longer than its row, so it never overtakes the reader */
    listing->room_left = INT64_MAX;
    int64_t line = 0;
    const bool ok = is_json ? read_json_lines(text, listing, &line, error)
                            : read_table(text, path, listing, &line, error);
    keep_packed_names(listing, text);
    if (ok && !listing->root)
        listing->root = find_root(path, listing);
    return ok || FAIL_IN(error, "%s:%" PRId64, path, line);
}
