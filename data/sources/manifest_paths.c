#include "data/sources/manifest_paths.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "data/sources/archives.h"
#include "data/sources/path_starts.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { SAMPLED_NAMES = 32 };

bool tidy_written_path(const char **name, Error *error) {
    *name += starts_with(*name, "./") ? strlen("./") : 0;
    return (**name && strlen(*name) < PATH_MAX) ||
           FAIL(error, "expected a path of 1 to %d bytes", PATH_MAX - 1);
}

bool add_written_entry(Listing *listing, ListedFile entry, Error *error) {
    if (!tidy_written_path(&entry.name, error))
        return false;
    const int archive_size = (int)parse_zip_slice(entry.name, &entry.member);
    parse_tar_member(entry.name, &entry.member);
    listing_add(listing, entry); /* copies the label, which keeping the name may overwrite */
    /* In a table of ours, bytes that are not UTF-8 are escaped. Windows has no path that starts so. */
    char *bytes = *entry.name == '/' && strchr(entry.name, '\\') ? from_json_text(entry.name) : NULL;
    listing->names[listing->count - 1] =
        archive_size ? keep_name(listing, phrase("%.*s", archive_size, entry.name).chars)
                     : keep_name(listing, bytes ? bytes : entry.name);
    free(bytes);
    return true;
}

/* An accent is one character or two: macOS prefers two, and Linux takes them for different names. Windows has
 * its own slashes. Files that came with a manifest may have names in its encoding. */
typedef enum { AS_WRITTEN, COMPOSED, DECOMPOSED, FROM_WINDOWS, ENCODED, SPELLINGS } Spelling;

static char *spelled(const char *name, Spelling spelling) {
    char *plain = copy_string(name);
    for (char *slash = plain; spelling >= FROM_WINDOWS && (slash = strchr(slash, '\\'));)
        *slash = '/';
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)plain;
    char *changed = spelling == COMPOSED     ? (char *)utf8proc_NFC(bytes)
                    : spelling == DECOMPOSED ? (char *)utf8proc_NFD(bytes)
                    : spelling == ENCODED    ? in_data_encoding(plain)
                                             : NULL;
    if (changed)
        free(plain);
    return changed ? changed : plain;
}

static bool has_one_spelling(const char *name) {
    while (*name && (unsigned char)*name < 0x80 && *name != '\\')
        name++;
    return !*name;
}

char *root_named(const char *name, const char *manifest) {
    char *beside = path_parent(manifest), *root = in_home_folder(name);
    const bool is_at_home = root != NULL;
    for (Spelling spelling = AS_WRITTEN; !is_at_home && spelling < SPELLINGS && !(root && finds_folder(root));
         spelling++) {
        char *tried = spelled(name, spelling);
        free(root);
        root = finds_folder(tried) ? path_absolute(tried) : path_join(beside, tried);
        free(tried);
    }
    free(beside);
    return root;
}

/* From each part of the listing, its first name that could be spelled otherwise, or else its last. */
static int64_t sample_names(const Listing *listing, const char **sample) {
    const int64_t count = min64(listing->count, SAMPLED_NAMES);
    for (int64_t i = 0; i < count; i++) {
        Range part = share_of(listing->count, i, count);
        while (part.begin + 1 < part.end && has_one_spelling(listing->names[part.begin]))
            part.begin++;
        sample[i] = listing->names[part.begin];
    }
    return count;
}

static int64_t files_found(const char *folder, const char *const *names, int64_t count, Spelling spelling) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        char *name = spelled(names[i], spelling);
        struct stat status;
        found += patient_stat(in_folder(folder, name).chars, &status) == 0;
        free(name);
    }
    return found;
}

static void respell(Listing *listing, Spelling spelling) {
    for (int64_t i = 0; spelling != AS_WRITTEN && i < listing->count; i++) {
        char *name = spelled(listing->names[i], spelling);
        listing->names[i] = keep_name(listing, name);
        free(name);
    }
}

bool locate_files(Listing *listing, int depth, bool *found_any, Error *error) {
    if (!resolve_path_starts(listing, error))
        return false;
    depth = *listing->placeholder.chars ? RECIPE_DEPTH : depth;
    StringList roots = {0};
    string_list_take(&roots, listing->root ? listing->root : path_parent(listing->manifests.items[0]));
    if (!listing->root) {
        string_list_take(&roots, path_absolute("."));
        string_list_take(&roots, path_join(roots.items[0], "clips")); /* Common Voice's */
        char *beside = path_absolute(roots.items[0]);
        for (int level = 0; level < depth; level++)
            string_list_take(&roots, path_parent(level ? roots.items[roots.count - 1] : beside));
        free(beside);
    }
    const char *sample[SAMPLED_NAMES];
    const int64_t count = sample_names(listing, sample);
    int64_t best = 0, most = 0;
    for (int64_t choice = 0; choice < roots.count * SPELLINGS && most < count; choice++) {
        const int64_t found =
            files_found(roots.items[choice / SPELLINGS], sample, count, (Spelling)(choice % SPELLINGS));
        best = found > most ? choice : best;
        most = max64(most, found);
    }
    listing->root = copy_string(roots.items[best / SPELLINGS]);
    respell(listing, (Spelling)(best % SPELLINGS));
    string_list_free(&roots);
    if (found_any)
        *found_any = most > 0;
    return true;
}
