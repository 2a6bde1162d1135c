#include "src/eval/feature_names.h"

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

char *feature_name(const Corpus *corpus, int64_t source, int64_t index) {
    const Recordings *recordings = &corpus->recordings[source];
    const ListedFile entry = listing_entry(recordings, index);
    const bool leaves_root = entry.name[0] == '/' || starts_with(entry.name, "../");
    Text name = {0};
    if (corpus->count > 1)
        append_parts(&name, corpus->names.items[source]);
    if (entry.member.archive && recordings->archives.count > 1)
        append_parts(&name, path_name(recordings->archives.items[entry.member.archive - 1]));
    append_parts(&name, leaves_root ? recording_name(recordings, index) : entry.name);
    if (recordings->starts)
        text_append(&name, "@%s", as_exact_real((double)entry.start / SAMPLE_RATE).chars);
    text_append(&name, ".npy");
    return name.chars;
}

/* Hashes stand for the names, which would take far more room. */
typedef struct {
    XXH128_hash_t hash;
    int32_t source, index;
} Claim;

static int compare_claims(const void *a, const void *b) {
    const Claim *left = a, *right = b;
    const int order = XXH128_cmp(&left->hash, &right->hash);
    return order ? order : left->index - right->index;
}

/* The same audio again is harmless. */
static bool settle_dispute(Corpus *corpus, Claim first, Claim second, Error *error) {
    Recordings *one = &corpus->recordings[first.source], *other = &corpus->recordings[second.source];
    char *labels[] = {recording_label(one, first.index), recording_label(other, second.index)};
    char *name = feature_name(corpus, first.source, first.index);
    const bool same_file = strcmp(labels[0], labels[1]) == 0;
    const bool same = same_file && one->lengths[first.index] == other->lengths[second.index];
    if (same) {
        log_note("%s is listed again, and written once", labels[0]);
        one->lengths[first.index] = 0;
    } else if (same_file) {
        error_set(error, "two segments of %s start together, so both would be written to %s", labels[0],
                  name);
    } else {
        error_set(error, "%s and %s would both be written to %s", labels[0], labels[1], name);
    }
    free(labels[0]);
    free(labels[1]);
    free(name);
    return same;
}

bool check_feature_names(Corpus *corpus, Error *error) {
    int64_t count = 0, capacity = 1;
    Claim *claims = NEW(Claim, capacity);
    for (int32_t source = 0; source < corpus->count; source++)
        for (int32_t i = 0; i < corpus->recordings[source].count; i++) {
            if (recording_problem(&corpus->recordings[source], i))
                continue;
            char *name = feature_name(corpus, source, i);
            RESERVE(claims, capacity, count + 1);
            claims[count++] = (Claim){XXH3_128bits(name, strlen(name)), source, i};
            free(name);
        }
    qsort(claims, (size_t)count, sizeof *claims, compare_claims);
    bool ok = true;
    for (int64_t i = 1; ok && i < count; i++)
        if (XXH128_isEqual(claims[i - 1].hash, claims[i].hash))
            ok = settle_dispute(corpus, claims[i - 1], claims[i], error);
    free(claims);
    return ok;
}
