#include "src/corpus/excerpts.h"

#include "base/alloc.h"

#include <stdlib.h>

enum { BY_PATH, BY_NAME, BY_SIGNATURE, BY_CONTENT };
enum { MOST_OPENED = 16 };

static const Range WHOLE_FILE = {0, INT64_C(1) << 52};

static int64_t find(const Excerpts *excerpts, int kind, uint64_t key) {
    return key ? key_index_find(&excerpts->places, extend_key(key, (uint64_t)kind)) : NOT_INDEXED;
}

static int64_t add_file(Excerpts *excerpts, KnownFile file) {
    const uint64_t keys[] = {[BY_PATH] = file.path,
                             [BY_NAME] = file.name,
                             [BY_SIGNATURE] = file.digest.signature,
                             [BY_CONTENT] = file.digest.hash};
    for (int kind = 0; kind < COUNT_OF(keys); kind++)
        *key_index_entry(&excerpts->places, extend_key(keys[kind], (uint64_t)kind)) =
            (int32_t)excerpts->count;
    APPEND(excerpts, file);
    return excerpts->count - 1;
}

void excerpts_free(Excerpts *excerpts) {
    for (int64_t i = 0; i < excerpts->count; i++)
        free(excerpts->items[i].items);
    free(excerpts->items);
    key_index_free(&excerpts->places);
    *excerpts = (Excerpts){0};
}

static Stretch stretch_of(const ClipList *clips, Clip clip) {
    const ListedFile entry = listing_entry(&recordings_of(clips, clip)->listing, clip.recording);
    return (Stretch){{entry.start + clip.start, entry.start + clip.start + clip.length}, entry.channel};
}

/* ---- Finding ---- */

/* Files of one length may all begin with silence, so a signature only says which are worth opening. It has to
 * do if either file could not be read. */
static int64_t find_by_signature(const Excerpts *excerpts, const Recordings *recordings, int64_t index) {
    const int64_t suspect = find(excerpts, BY_SIGNATURE, recording_signature(recordings, index));
    if (suspect < 0)
        return NOT_INDEXED;
    const uint64_t content = recording_digest(recordings, index).hash;
    return content && excerpts->items[suspect].digest.hash ? find(excerpts, BY_CONTENT, content) : suspect;
}

/* For a file that indexing has not opened. A name may be in every folder of a huge corpus, so only its first
 * bearers are opened, and the others are copies if all of those were. */
static int64_t find_by_name(Excerpts *excerpts, const Recordings *recordings, int64_t index) {
    const int64_t suspect = find(excerpts, BY_NAME, recording_name_key(recordings, index));
    if (suspect < 0)
        return NOT_INDEXED;
    KnownFile *file = &excerpts->items[suspect];
    if (file->namesakes == MOST_OPENED)
        return file->copies == MOST_OPENED ? suspect : NOT_INDEXED;
    const int64_t place = find(excerpts, BY_CONTENT, recording_digest(recordings, index).hash);
    file->namesakes++;
    file->copies += place == suspect;
    return place;
}

static int64_t find_file(Excerpts *excerpts, const Recordings *recordings, int64_t index) {
    const uint64_t path = recording_path_key(recordings, index);
    int64_t place = find(excerpts, BY_PATH, path);
    if (place >= 0)
        return place;
    place = recording_signature(recordings, index) ? find_by_signature(excerpts, recordings, index)
                                                   : find_by_name(excerpts, recordings, index);
    if (place >= 0 && excerpts->items[place].copies < MOST_OPENED) /* for the next search */
        *key_index_entry(&excerpts->places, extend_key(path, BY_PATH)) = (int32_t)place;
    return place;
}

static Range longest_overlap(const KnownFile *file, Stretch own) {
    Range longest = {0, 0};
    for (const Stretch *other = file->items; other < file->items + file->count; other++) {
        const Range both = {max64(own.samples.begin, other->samples.begin) - own.samples.begin,
                            min64(own.samples.end, other->samples.end) - own.samples.begin};
        if ((!own.channel || !other->channel || own.channel == other->channel) &&
            both.end - both.begin > longest.end - longest.begin)
            longest = both;
    }
    return longest;
}

Overlap overlap_of(OverlapSearch *search, Clip clip) {
    const ClipList *clips = search->clips;
    if (search->excerpts->count == 0)
        return (Overlap){NOT_INDEXED};
    if (!search->has_begun || !are_of_one_file(clips, search->last, clip))
        search->file = find_file(search->excerpts, recordings_of(clips, clip), clip.recording);
    search->has_begun = true;
    search->last = clip;
    if (search->file < 0)
        return (Overlap){NOT_INDEXED};
    return (Overlap){search->file,
                     longest_overlap(&search->excerpts->items[search->file], stretch_of(clips, clip))};
}

bool *mark_overlaps(Excerpts *excerpts, const ClipList *clips) {
    bool *marks = NEW(bool, clips->count);
    OverlapSearch search = {excerpts, clips};
    for (int64_t i = 0; i < clips->count; i++)
        marks[i] = shares_audio(overlap_of(&search, clips->items[i]));
    return marks;
}

/* ---- Adding ---- */

static FileDigest digest_of(const Recordings *recordings, int64_t index, Excerpts *known) {
    const uint32_t signature = recording_signature(recordings, index);
    const int64_t place = known ? find_file(known, recordings, index) : NOT_INDEXED;
    const FileDigest stored = place >= 0 ? known->items[place].digest : (FileDigest){0};
    const FileDigest digest = stored.hash && (!signature || signature == stored.signature)
                                  ? stored
                                  : recording_digest(recordings, index);
    return digest.hash ? digest : (FileDigest){0, signature};
}

/* Copies share one place. */
static int64_t place_for(Excerpts *excerpts, const Recordings *recordings, int64_t index, Excerpts *known) {
    const uint64_t path = recording_path_key(recordings, index);
    const int64_t place = find(excerpts, BY_PATH, path);
    if (place >= 0)
        return place;
    const KnownFile file = {path, recording_name_key(recordings, index), digest_of(recordings, index, known)};
    const int64_t original = find(excerpts, BY_CONTENT, file.digest.hash);
    return original >= 0 ? original : add_file(excerpts, file);
}

void excerpts_add(Excerpts *excerpts, const ClipList *clips, Extent extent, Excerpts *known) {
    for (int64_t i = 0, place = 0; i < clips->count; i++) {
        const Clip clip = clips->items[i];
        if (i == 0 || !are_of_one_file(clips, clips->items[i - 1], clip))
            place = place_for(excerpts, recordings_of(clips, clip), clip.recording, known);
        KnownFile *file = &excerpts->items[place];
        APPEND(file, extent == THEIR_WHOLE_FILES ? (Stretch){WHOLE_FILE} : stretch_of(clips, clip));
    }
}

/* ---- Storing ---- */

json_t *excerpts_json(const Excerpts *excerpts) {
    json_t *list = json_array();
    for (const KnownFile *file = excerpts->items; file && file < excerpts->items + excerpts->count; file++) {
        json_t *stretches = json_array();
        for (const Stretch *stretch = file->items; stretch < file->items + file->count; stretch++)
            json_array_append_new(stretches, json_pack("[I, I, i]", (json_int_t)stretch->samples.begin,
                                                       (json_int_t)stretch->samples.end, stretch->channel));
        json_array_append_new(list, json_pack("{s:o, s:o, s:o, s:I, s:o}", "path", json_hash(file->path),
                                              "name", json_hash(file->name), "content",
                                              json_hash(file->digest.hash), "signature",
                                              (json_int_t)file->digest.signature, "stretches", stretches));
    }
    return list;
}

static bool add_stored_file(json_t *json, Excerpts *excerpts) {
    KnownFile file = {.digest.signature = (uint32_t)json_integer_value(json_object_get(json, "signature"))};
    const json_t *stretches = json_object_get(json, "stretches");
    bool ok = json_hash_value(json_object_get(json, "path"), &file.path) &&
              json_hash_value(json_object_get(json, "name"), &file.name) &&
              json_hash_value(json_object_get(json, "content"), &file.digest.hash) &&
              json_array_size(stretches) > 0;
    for (size_t i = 0; ok && i < json_array_size(stretches); i++) {
        json_int_t begin = 0, end = 0;
        int channel = 0;
        ok = json_unpack(json_array_get(stretches, i), "[I, I, i]", &begin, &end, &channel) == 0 &&
             begin >= 0 && end >= 0;
        APPEND(&file, (Stretch){{begin, end}, (uint8_t)channel});
    }
    add_file(excerpts, file);
    return ok;
}

bool excerpts_from_json(json_t *json, Excerpts *excerpts) {
    bool ok = json_is_array(json);
    for (size_t i = 0; ok && i < json_array_size(json); i++)
        ok = add_stored_file(json_array_get(json, i), excerpts);
    return ok;
}
