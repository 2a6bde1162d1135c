#include "src/eval/output_names.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Adds a path's parts, each after a slash, with "__" for "..". */
static void append_parts(Text *name, const char *path) {
    for (int length; *path; path += length + (path[length] == '/')) {
        length = (int)strcspn(path, "/");
        const bool only_dots = length <= 2 && (int)strspn(path, ".") == length;
        if (!only_dots || length == 2)
            text_append(name, "%s%.*s", name->length ? "/" : "", length, only_dots ? "__" : path);
    }
}

Phrase output_name(const Corpus *corpus, int64_t source, int64_t index, Naming naming) {
    const Recordings *recordings = &corpus->recordings[source];
    const Listing *listing = &recordings->listing;
    const ListedFile entry = listing_entry(listing, index);
    const bool leaves_root = entry.name[0] == '/' || starts_with(entry.name, "../");
    Text name = {0};
    if (corpus->count > 1)
        append_parts(&name, corpus->names.items[source]);
    if (entry.member.archive && listing->archives.count > 1)
        append_parts(&name, path_name(file_of(listing, entry).chars));
    append_parts(&name, entry.name + (leaves_root ? listing->shared : 0));
    Label suffix = recording_suffix(recordings, index);
    if (naming.joins_segments)
        *strchrnul(suffix.chars, '@') = '\0';
    char *path = path_with_suffix(name.length ? name.chars : "",
                                  phrase("%s.%s", suffix.chars, naming.extension).chars);
    const Phrase file = phrase("%s", path);
    free(path);
    free(name.chars);
    return file;
}

/* Hashes stand for the names, which would take far more room. */
typedef struct {
    XXH128_hash_t hash;
    int32_t source, index;
} NameUse;

static int compare_uses(const void *a, const void *b) {
    const NameUse *left = a, *right = b;
    const int order = XXH128_cmp(&left->hash, &right->hash);
    return order ? order : left->index - right->index;
}

/* The same audio again is harmless. */
static bool resolve_clash(Corpus *corpus, Naming naming, NameUse first, NameUse second, Error *error) {
    Recordings *one = &corpus->recordings[first.source], *other = &corpus->recordings[second.source];
    const Phrase path = recording_track(one, first.index), other_path = recording_track(other, second.index);
    const Phrase name = output_name(corpus, first.source, first.index, naming);
    if (strcmp(path.chars, other_path.chars) != 0)
        return FAIL(error, "%s and %s would both be written to %s", path.chars, other_path.chars, name.chars);
    if (naming.joins_segments)
        return true;
    if (one->lengths[first.index] != other->lengths[second.index])
        return FAIL(error, "two segments of %s start together, so both would be written to %s", path.chars,
                    name.chars);
    log_note("%s is listed again, and written once", path.chars);
    leave_out_recording(one, first.index);
    return true;
}

bool check_output_names(Corpus *corpus, Naming naming, Error *error) {
    int64_t count = 0, capacity = 1;
    NameUse *uses = NEW(NameUse, capacity);
    for (int32_t source = 0; source < corpus->count; source++)
        for (int32_t i = 0; i < corpus->recordings[source].count; i++) {
            if (!is_in_use(&corpus->recordings[source], i))
                continue;
            const Phrase name = output_name(corpus, source, i, naming);
            RESERVE(uses, capacity, count + 1);
            uses[count++] = (NameUse){XXH3_128bits(name.chars, strlen(name.chars)), source, i};
        }
    qsort(uses, (size_t)count, sizeof *uses, compare_uses);
    bool ok = true;
    for (int64_t i = 1; ok && i < count; i++)
        if (XXH128_isEqual(uses[i - 1].hash, uses[i].hash))
            ok = resolve_clash(corpus, naming, uses[i - 1], uses[i], error);
    free(uses);
    return ok;
}
