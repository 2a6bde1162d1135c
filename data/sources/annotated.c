#include "data/sources/annotated.h"

#include "base/files.h"
#include "base/log.h"
#include "base/option_names.h"
#include "data/sources/annotation_entries.h"
#include "data/sources/annotation_files.h"
#include "data/sources/media_names.h"

#include <fnmatch.h>
#include <stdlib.h>

/* Files that are not used, for one kind of reason. */
typedef struct {
    int64_t count;
    Error first;
} Unused;

typedef struct {
    LabelRequest request;
    Listing *segments;
    MediaIndex media;
    json_t *files; /* that were used: under each recording's path, and under "CHANNEL PATH" */
    Unused empty;  /* with no text on the wanted tiers */
    Phrase tier;   /* the only one of an earlier file, if none was named */
    bool tiers_vary;
} Collection;

static void collection_free(Collection *collection) {
    media_index_free(&collection->media);
    json_decref(collection->files);
}

static void leave_unused(Unused *unused, const Error *reason) {
    if (unused->count++ == 0)
        unused->first = *reason;
}

static void tell_of_unused(const Unused *unused, LogLevel level) {
    if (unused->count > 0)
        log_at(level, "%s (%s such file%s not used)", unused->first.message, with_commas(unused->count).chars,
               unused->count == 1 ? " is" : "s are");
}

static Phrase absolute(const char *folder, const char *name) {
    char *path = path_absolute(in_folder(folder, name).chars);
    const Phrase copy = phrase("%s", path);
    free(path);
    return copy;
}

/* ---- One file ---- */

static bool say_no_audio(const char *file, const Annotations *annotations, Error *error) {
    if (annotations->media.count > 0)
        return FAIL(error, "%s links %s, which was not found; put that recording beside it", file,
                    annotations->media.items[annotations->media.count - 1].url);
    const char *name = path_name(file);
    return FAIL(error, "%s has no recording of the same name beside it, such as %.*s.wav", file,
                (int)strcspn(name, "."), name);
}

/* One file of a corpus may lack a speaker, or not be transcribed yet. */
static bool choose(Collection *collection, const char *file, Annotations *annotations, bool *is_empty,
                   Error *error) {
    const char *wanted = collection->request.tier;
    *is_empty = !choose_tiers(annotations, wanted, error) && !FAIL_IN(error, "%s", file);
    if (*is_empty) {
        leave_unused(&collection->empty, error);
        return wanted || !has_text(annotations);
    }
    const char *name = annotations->tiers.items[0].name;
    if (wanted || !name || collection->tiers_vary)
        return true;
    collection->tiers_vary = *collection->tier.chars && strcmp(collection->tier.chars, name) != 0;
    if (collection->tiers_vary)
        log_warning(
            "%s has its text on the tier \"%s\", and another file on \"%s\". Both are used, unless %s "
            "chooses",
            file, name, collection->tier.chars, option_name("data.tier").chars);
    collection->tier = phrase("%s", name);
    return true;
}

static const char *file_used_for(const Collection *collection, const char *path, int channel) {
    return json_string_value(json_object_get(collection->files, phrase("%d %s", channel, path).chars));
}

/* An earlier file for the same sound, or NULL. */
static const char *rival_for(const Collection *collection, Medium medium) {
    if (!medium.channel)
        return json_string_value(json_object_get(collection->files, medium.path));
    const char *rival = file_used_for(collection, medium.path, medium.channel);
    return rival ? rival : file_used_for(collection, medium.path, 0);
}

static bool collect(Collection *collection, const char *file, const Annotations *annotations, Medium medium,
                    Error *error) {
    json_object_set_new_nocheck(collection->files, medium.path, json_string_nocheck(file));
    json_object_set_new_nocheck(collection->files, phrase("%d %s", medium.channel, medium.path).chars,
                                json_string_nocheck(file));
    return add_annotation_entries(collection->segments, file, annotations, medium, collection->request,
                                  error);
}

/* An error if no file has what was asked for. */
static bool tell_of_empty_files(const Collection *collection, bool may_all_be_empty, Error *error) {
    if (collection->empty.count > 0 && json_object_size(collection->files) == 0 && !may_all_be_empty)
        return FAIL(error, "%s", collection->empty.first.message);
    tell_of_unused(&collection->empty, LOG_WARNING);
    return true;
}

/* ---- Files that are named ---- */

static bool take_named(Collection *collection, const char *file, Annotations *annotations, Error *error) {
    bool is_empty;
    if (!read_annotations(file, annotations, error) ||
        !choose(collection, file, annotations, &is_empty, error))
        return false;
    if (is_empty)
        return true;
    const Phrase path = absolute("", file);
    const Medium medium = collection->request.only_text
                              ? (Medium){path.chars}
                              : find_medium(&collection->media, path.chars, annotations);
    if (!medium.path)
        return say_no_audio(file, annotations, error);
    const char *rival = rival_for(collection, medium);
    if (rival)
        log_warning("%s and %s are of the same recording, and both are used", rival, file);
    return collect(collection, file, annotations, medium, error);
}

bool list_annotation_files(const StringList *paths, LabelRequest request, Listing *listing, Error *error) {
    Collection collection = {request, listing, {true}, json_object()};
    bool ok = true;
    for (int64_t i = 0; ok && i < paths->count; i++) {
        Annotations annotations;
        ok = take_named(&collection, paths->items[i], &annotations, error);
        annotations_free(&annotations);
    }
    ok = ok && tell_of_empty_files(&collection, false, error);
    collection_free(&collection);
    return ok;
}

/* ---- Files beside the audio ---- */

typedef struct {
    Collection collection;
    const Listing *listing;
    json_t *entries; /* the place of each listed recording, under its path */
    json_t *covered; /* has a key for the best recording of each name that has segments now */
    Unused orphans, outranked;
} Pairing;

/* One that is not listed still keeps its own subtitles from a recording with a shorter name. */
static void index_recordings(Pairing *pairing, const StringList *others) {
    const Listing *listing = pairing->listing;
    MediaIndex *media = &pairing->collection.media;
    for (int64_t i = 0; i < listing->count; i++)
        if (has_audio_extension(listing->names[i])) {
            const Phrase path = absolute(listing->root, listing->names[i]);
            index_recording(media, path.chars);
            json_object_set_new_nocheck(pairing->entries, path.chars, json_integer(i));
        }
    for (int64_t i = 0; i < others->count; i++)
        if (has_audio_extension(others->items[i])) {
            const Phrase path = absolute(listing->root, others->items[i]);
            if (!recording_like(media, path.chars))
                index_recording(media, path.chars);
        }
}

/* A named tier comes first, then a label that is there already, and then any other file. */
static bool wants_file(Pairing *pairing, const char *file, Medium medium) {
    const json_t *index = json_object_get(pairing->entries, medium.path);
    const Collection *collection = &pairing->collection;
    if (!index || (collection->request.tier && !is_subtitle_file(file)))
        return index != NULL;
    const char *rival = rival_for(collection, medium);
    if (collection->request.tier && rival && !is_subtitle_file(rival))
        return false;
    if (!has_label(listing_entry(pairing->listing, json_integer_value(index))))
        return true;
    Error reason;
    error_set(&reason, "%s gives way to another file of labels for %s", file, path_name(medium.path));
    leave_unused(&pairing->outranked, &reason);
    return false;
}

static void cover(Pairing *pairing, const char *recording) {
    if (recording)
        json_object_set_new_nocheck(pairing->covered, recording_like(&pairing->collection.media, recording),
                                    json_null());
}

/* Only ELAN's files must be opened to learn their recording. */
static bool take_beside(Pairing *pairing, const char *file, Annotations *annotations, Error *error) {
    Collection *collection = &pairing->collection;
    const Phrase path = absolute("", file);
    const bool has_links = is_elan_file(file),
               is_read = has_links && read_annotations(file, annotations, error);
    const Medium medium = is_read ? find_medium(&collection->media, path.chars, annotations)
                                  : medium_by_name(&collection->media, path.chars);
    if (!medium.path) {
        if (is_read || !has_links)
            say_no_audio(file, annotations, error);
        leave_unused(&pairing->orphans, error);
        return true;
    }
    if (!wants_file(pairing, file, medium))
        return true;
    bool is_empty;
    if (!(has_links ? is_read : read_annotations(file, annotations, error))) {
        if (collection->request.whole_texts) /* as for a bad text */
            log_warning("%s", error->message);
        return collection->request.whole_texts;
    }
    if (!choose(collection, file, annotations, &is_empty, error))
        return false;
    if (is_empty)
        return true;
    const char *rival = rival_for(collection, medium);
    if (rival)
        return FAIL(
            error,
            "%s and %s both belong to %s. Name those that you mean as the source, with a pattern such as "
            "'*%s'%s",
            rival, file, path_name(medium.path), strchr(path_name(file), '.'),
            choose_label_with(collection->request, "an extension").chars);
    cover(pairing, medium.path);
    for (int64_t i = 0; i < annotations->media.count; i++)
        cover(pairing, follow_link(&collection->media, path.chars, annotations->media.items[i]));
    return collect(collection, file, annotations, medium, error);
}

/* talk.mp4 goes along with talk.wav, so that no speech is there twice. */
static void drop_covered(Pairing *pairing, Listing *listing) {
    bool *is_dropped = NEW(bool, listing->count);
    int64_t twins = 0;
    const char *path, *twin = NULL;
    const json_t *index;
    json_object_foreach (pairing->entries, path, index) {
        const int64_t i = json_integer_value(index);
        const bool has_segments = json_object_get(pairing->collection.files, path) != NULL,
                   is_twin =
                       !has_segments &&
                       json_object_get(pairing->covered, recording_like(&pairing->collection.media, path));
        is_dropped[i] = has_segments || is_twin;
        twin = is_twin && twins++ == 0 ? listing->names[i] : twin;
    }
    if (twin)
        log_note("left out %s other form%s of annotated recordings, such as %s", with_commas(twins).chars,
                 plural(twins), twin);
    drop_entries(listing, is_dropped);
    free(is_dropped);
}

/* A column that is asked for is an extension, as for other files beside the audio. Tiers come first. */
static StringList files_to_try(const StringList *others, const char *root, const char *column) {
    StringList files = {0};
    for (int subtitles = 0; subtitles <= 1; subtitles++)
        for (int64_t i = 0; i < others->count; i++) {
            const char *name = others->items[i];
            if (is_annotation_file(name) && is_subtitle_file(name) == subtitles &&
                (!column || fnmatch(phrase("*.%s", column).chars, name, FNM_CASEFOLD) == 0))
                string_list_take(&files, path_join(root, name));
        }
    return files;
}

static bool pair_files(const StringList *files, const StringList *others, LabelRequest request,
                       Listing *listing, Error *error) {
    Listing segments = {copy_string(listing->root)};
    Pairing pairing = {{request, &segments, .files = json_object()}, listing, json_object(), json_object()};
    index_recordings(&pairing, others);
    bool ok = true;
    for (int64_t i = 0; ok && i < files->count; i++) {
        Annotations annotations = {0};
        ok = take_beside(&pairing, files->items[i], &annotations, error);
        annotations_free(&annotations);
    }
    ok = ok && tell_of_empty_files(&pairing.collection, !request.tier, error);
    if (ok) {
        tell_of_unused(&pairing.orphans, LOG_WARNING);
        tell_of_unused(&pairing.outranked, LOG_NOTE);
    }
    if (ok && segments.count > 0 && !labels_are_required(request) && !request.tier)
        log_note("only the annotated segments are taken of recordings with subtitles or tiers beside them, "
                 "such as %s; --segments takes them whole",
                 segments.names[0]);
    if (ok && segments.count > 0) {
        drop_covered(&pairing, listing);
        ok = merge_listing(listing, &segments, error);
    }
    collection_free(&pairing.collection);
    json_decref(pairing.entries);
    json_decref(pairing.covered);
    listing_free(&segments);
    return ok;
}

bool use_annotations_beside(const StringList *others, LabelRequest request, Listing *listing, Error *error) {
    StringList files = files_to_try(others, listing->root, request.column);
    const bool ok =
        files.count == 0 || listing->count == 0 || pair_files(&files, others, request, listing, error);
    string_list_free(&files);
    if (ok || labels_are_required(request) || request.tier)
        return ok;
    log_warning("the subtitles and tiers in %s are not used: %s", listing->root, error->message);
    return true;
}
