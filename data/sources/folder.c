#include "data/sources/folder.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "data/sources/annotation_files.h"
#include "data/sources/fairseq_labels.h"
#include "data/sources/folder_scan.h"
#include "data/sources/forms.h"
#include "data/sources/librispeech.h"
#include "data/sources/manifest.h"
#include "data/sources/neighbours.h"
#include "data/sources/source_names.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

/* ---- Data folders ---- */

/* Whether any of the manifest's first lines that are not blank has this text. */
static bool early_line_has(const char *path, int lines, const char *wanted) {
    TextStream text;
    Error error; /* then it is just another file, unless only its encoding is wrong */
    char *cursor =
             manifest_text_open(&text, path, &error) || error.cause == EILSEQ ? text.window.chars : NULL,
         *line;
    bool has = false;
    while (cursor && !has && lines > 0 && (line = next_line(&cursor))) {
        line = trim(line);
        lines -= *line != '\0';
        has = *line && strcasestr(line, wanted);
    }
    text_stream_close(&text);
    return has;
}

/* Its first line is the root, where Common Voice's is a header. */
static bool is_fairseq_manifest(const char *path) {
    return finds_regular_file(path) && early_line_has(path, 1, "") && !early_line_has(path, 1, "\t");
}

static bool has_training_labels(const char *folder, LabelRequest labels) {
    const PathText train = in_folder(folder, "train.tsv");
    char *path = wants_labels(labels) && is_fairseq_manifest(train.chars)
                     ? fairseq_labels_of(train.chars, labels)
                     : NULL;
    const bool has = path && finds_regular_file(path);
    free(path);
    return has;
}

char *sources_for_validation(const char *sources) {
    StringList names = split_sources(sources);
    Text text = {0};
    text_append(&text, "%s", "");
    for (int64_t i = 0; i < names.count; i++) {
        const PathText valid = in_folder(names.items[i], "valid.tsv");
        const bool has_valid = is_fairseq_manifest(valid.chars);
        text_append(&text, "%s%s", i ? ", " : "", has_valid ? valid.chars : names.items[i]);
    }
    string_list_free(&names);
    return text.chars;
}

bool sources_to_score(const char *sources, LabelRequest labels, StringList *paths, Error *error) {
    *paths = split_sources(sources);
    for (int64_t i = 0; i < paths->count; i++) {
        char *folder = paths->items[i];
        if (!has_training_labels(folder, labels))
            continue;
        if (!is_fairseq_manifest(in_folder(folder, "valid.tsv").chars))
            return FAIL(
                error,
                "%s is a data folder of fairseq with no valid.tsv, and its train.tsv would give too good a "
                "score. Name the manifest that you mean, as in %s",
                folder, in_folder(folder, "test.tsv").chars);
        log_note("%s is read through its valid.tsv", folder);
        paths->items[i] = path_join(folder, "valid.tsv");
        free(folder);
    }
    return true;
}

/* Of the files that are not audio, the first at the top of the folder that matches, if it is the only one. */
static const char *only_match(const FolderFiles *files, const char *pattern) {
    const char *found = NULL;
    for (int64_t i = 0; i < files->others.count && !strchr(files->others.items[i], '/'); i++)
        if (fnmatch(pattern, files->others.items[i], FNM_EXTMATCH) == 0) {
            if (found)
                return NULL;
            found = files->others.items[i];
        }
    return found;
}

/* The manifest that stands for the folder, or NULL. Beside audio, only a name that leaves no doubt counts. */
static const char *own_manifest(const char *folder, const FolderFiles *files) {
    static const struct {
        const char *pattern;
        bool counts_beside_audio;
    } NAMES[] = {{"wav.scp", true},
                 {"wav.scp.gz", true},
                 {"cuts.json?(l)?(.gz)", true},
                 {"supervisions.json?(l)?(.gz)", true},
                 {"train.tsv", false},
                 {"*cuts*.json?(l)?(.gz)", false},
                 {"*supervisions*.json?(l)?(.gz)", false},
                 {"recordings.json?(l)?(.gz)", false}};
    const bool has_audio = files->audio.count > 0;
    for (int64_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *name = only_match(files, NAMES[i].pattern);
        if (name && (!has_audio || NAMES[i].counts_beside_audio ||
                     (has_extension(name, "tsv") && is_fairseq_manifest(in_folder(folder, name).chars))))
            return name;
    }
    return only_match(files, "tarred_audio_manifest.json");
}

/* ---- Hugging Face's audio folders ---- */

static bool is_metadata(const char *folder, const char *name) {
    enum { EARLY_LINES = 8 }; /* a title may stand above the header */
    return fnmatch("metadata.@(csv|jsonl)?(.gz)", path_name(name), FNM_EXTMATCH) == 0 &&
           early_line_has(in_folder(folder, name).chars, EARLY_LINES, "file_name");
}

static void add_unlisted_files(const StringList *audio, Listing *listing) {
    json_t *listed = json_object();
    for (int64_t i = 0; i < listing->count; i++)
        json_object_set_new_nocheck(listed, listing->names[i], json_null());
    const int64_t before = listing->count;
    const char *label = listing->labels.count > 0 ? NO_LABEL : NULL;
    for (int64_t i = 0; i < audio->count; i++)
        if (!json_object_get(listed, audio->items[i]))
            listing_add(listing, (ListedFile){keep_name(listing, audio->items[i]), .label = label});
    if (listing->count > before)
        log_warning("the metadata of %s has no line for %s of its files, such as %s; they are read whole, "
                    "with no label",
                    listing->root, with_commas(listing->count - before).chars, listing->names[before]);
    json_decref(listed);
}

/* Leaves the listing empty if the folder has none. */
static bool read_metadata(const FolderFiles *files, LabelRequest request, Listing *listing, Error *error) {
    bool ok = true;
    for (int64_t i = 0; ok && i < files->others.count; i++)
        if (is_metadata(listing->root, files->others.items[i])) {
            Listing part = {0};
            ok = read_manifest(in_folder(listing->root, files->others.items[i]).chars, request, &part,
                               error) &&
                 merge_listing(listing, &part, error);
            listing_free(&part);
        }
    if (ok && listing->count > 0) {
        listing->form = "Hugging Face's audio folder";
        add_unlisted_files(&files->audio, listing);
    }
    return ok;
}

/* ---- File by file ---- */

static bool add_labels(const FolderFiles *files, LabelRequest labels, Listing *listing, Error *error) {
    return add_librispeech_transcripts(listing, &files->transcripts, error) &&
           (listing->labels.count > 0 || add_labels_beside(&files->others, labels, listing, error));
}

/* What may hold audio, or say where it is, is not passed over in silence. */
static bool tell_of_other_files(const char *folder, const FolderFiles *files, Error *error) {
    const char *packed = NULL, *manifest = NULL;
    int64_t count = 0;
    for (int64_t i = 0; i < files->others.count; i++) {
        const char *name = files->others.items[i];
        if (is_columnar_file(name) ||
            fnmatch("*.@(zip|tgz|7z|rar|tar.*)", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            packed = count++ == 0 ? name : packed;
        else if (!manifest && (is_annotation_file(name) ||
                               fnmatch("@(wav.scp|*.tsv|*.jsonl?(.gz))", path_name(name), FNM_EXTMATCH) == 0))
            manifest = name;
    }
    if (files->audio.count == 0 && packed && is_columnar_file(packed))
        return refuse_columnar_file(in_folder(folder, packed).chars, error);
    if (files->audio.count == 0 && manifest)
        return FAIL(error, "%s holds no audio files; to read a manifest in it, name that, as in %s", folder,
                    in_folder(folder, manifest).chars);
    if (packed)
        log_note("left out %s compressed archive%s or table%s in %s, such as %s", with_commas(count).chars,
                 plural(count), plural(count), folder, packed);
    return true;
}

static bool read_files(const char *folder, FolderFiles *files, LabelRequest request, Listing *listing,
                       Error *error) {
    listing->root = copy_string(folder);
    if (!read_metadata(files, request, listing, error))
        return false;
    if (listing->count > 0)
        return true;
    if (!tell_of_other_files(folder, files, error))
        return false;
    listing->is_scanned = true;
    listing->blocks = files->audio; /* each name is a block of its own */
    files->audio = (StringList){0};
    for (int64_t i = 0; i < listing->blocks.count; i++)
        listing_add(listing, (ListedFile){listing->blocks.items[i]});
    return !wants_labels(request) || add_labels(files, request, listing, error);
}

bool read_folder(const char *folder, LabelRequest request, Listing *listing, Error *error) {
    FolderFiles files = {0};
    bool ok = scan_folder(folder, &files, error);
    const char *manifest = ok ? own_manifest(folder, &files) : NULL;
    if (manifest && files.audio.count > 0)
        log_note("%s is read through its %s, so of its %s audio file%s only what that lists is used", folder,
                 manifest, with_commas(files.audio.count).chars, plural(files.audio.count));
    else if (manifest && has_extension(manifest, "tsv"))
        log_note("%s is read through its %s", folder, manifest);
    ok = ok && (manifest ? read_manifest(in_folder(folder, manifest).chars, request, listing, error)
                         : read_files(folder, &files, request, listing, error));
    string_list_free(&files.audio);
    string_list_free(&files.transcripts);
    string_list_free(&files.others);
    return ok;
}
