#include "data/sources/source.h"

#include "base/files.h"
#include "base/log.h"
#include "base/patient_files.h"
#include "data/sources/annotated.h"
#include "data/sources/annotation_files.h"
#include "data/sources/archives.h"
#include "data/sources/folder.h"
#include "data/sources/folder_scan.h"
#include "data/sources/kaldi.h"
#include "data/sources/manifest.h"
#include "data/sources/media_names.h"
#include "data/sources/neighbours.h"
#include "data/sources/patterns.h"
#include "data/sources/supervisions.h"
#include "data/sources/tar.h"

static void list_one_file(const char *path, Listing *listing) {
    listing->root = path_parent(path);
    listing_add(listing, (ListedFile){keep_name(listing, path_name(path))});
}

/* Whoever names a recording to have it transcribed means all of it, whatever lies beside it. */
static bool label_named_recordings(LabelRequest request, Listing *listing, Error *error) {
    const bool looks = labels_are_required(request) || (wants_labels(request) && request.tier);
    return !looks || find_labels_beside(request, listing, error);
}

/* An archive is one entry so far. Transcripts that are optional are not looked for in a pipe. */
static bool read_path(const char *path, LabelRequest request, Listing *listing, Error *error) {
    if (finds_folder(path))
        return read_folder(path, request, listing, error);
    const bool is_file = finds_regular_file(path);
    if (is_file && (has_audio_extension(path) || is_tar(path))) {
        list_one_file(path, listing);
        return !has_audio_extension(path) || label_named_recordings(request, listing, error);
    }
    if (is_file && is_annotation_file(path)) {
        StringList paths = {0};
        string_list_take(&paths, copy_string(path));
        listing->root = path_parent(path);
        const bool ok = list_annotation_files(&paths, request, listing, error);
        string_list_free(&paths);
        return ok;
    }
    if (is_file && is_compressed(path))
        return FAIL(error, "%s is compressed, and audio is read in place; unpack it, or make it a plain tar",
                    path);
    if (!is_file && !labels_are_required(request))
        request = (LabelRequest){LABELS_NONE};
    return read_manifest(path, request, listing, error);
}

/* Annotations that the pattern matches too count as lying beside them, so that no speech is there twice. */
static bool label_matched_recordings(const StringList *annotation_files, LabelRequest request,
                                     Listing *listing, Error *error) {
    if (annotation_files->count == 0)
        return label_named_recordings(request, listing, error);
    StringList others = {0};
    for (int64_t i = 0; i < annotation_files->count; i++)
        string_list_take(&others, path_absolute(annotation_files->items[i]));
    const bool ok = !wants_labels(request) || add_labels_beside(&others, request, listing, error);
    string_list_free(&others);
    return ok;
}

/* Recordings and annotations are taken all at once, so that each folder is searched only once. */
static bool read_pattern(const char *pattern, LabelRequest request, Listing *listing, Error *error) {
    StringList paths = {0}, annotation_files = {0};
    listing->root = pattern_root(pattern);
    Listing recordings = {copy_string(listing->root)};
    bool ok = expand_pattern(pattern, &paths, error);
    for (int64_t i = 0; ok && i < paths.count; i++) {
        const char *path = paths.items[i];
        if (is_annotation_file(path)) {
            string_list_take(&annotation_files, copy_string(path));
            continue;
        }
        Listing part = {0};
        const bool is_audio = has_audio_extension(path);
        if (is_audio || has_extension(path, "tar"))
            list_one_file(path, &part);
        else
            ok = read_path(path, request, &part, error);
        ok = ok &&
             (merge_listing(is_audio ? &recordings : listing, &part, error) || FAIL_IN(error, "%s", path));
        listing_free(&part);
    }
    if (recordings.count == 0)
        ok = ok && list_annotation_files(&annotation_files, request, listing, error);
    else
        ok = ok && label_matched_recordings(&annotation_files, request, &recordings, error) &&
             merge_listing(listing, &recordings, error);
    listing_free(&recordings);
    string_list_free(&annotation_files);
    string_list_free(&paths);
    return ok;
}

static void say_why_no_labels(const char *source, const Listing *listing, Error *error) {
    if (listing->archives.count > 0)
        error_set(error,
                  "%s has no labels: in a tar archive, they are in a .txt or .json beside each recording",
                  source);
    else if (finds_regular_file(source) && has_audio_extension(source))
        error_set(error,
                  "%s has no labels beside it: a .txt, subtitles, a TextGrid or an .eaf of the same name",
                  source);
    else if (finds_regular_file(source) && listing->count > 0)
        error_set(error, "%s is not a text file of labels", source);
    else
        error_set(error,
                  "%s holds no audio with LibriSpeech's *.trans.txt, a metadata.jsonl, or a .txt, subtitles "
                  "or tiers beside it; "
                  "give a CSV or TSV of labels",
                  source);
}

static bool list_entries(const char *source, LabelRequest request, Listing *listing, Error *error) {
    struct stat status;
    const bool is_one = !is_pattern(source) || patient_stat(source, &status) == 0;
    if (!(is_one ? read_path(source, request, listing, error)
                 : read_pattern(source, request, listing, error)))
        return false;
    if (!open_archives(listing, finds_regular_file(source) && is_tar(source), request, error))
        return false;
    if (listing->count == 0 && listing->manifests.count > 0)
        return FAIL(error, "%s lists no audio files", source);
    if (listing->labels.count == 0 && labels_are_required(request)) {
        say_why_no_labels(source, listing, error);
        return go_without_labels(request, error);
    }
    if (listing->count == 0)
        return FAIL(error, "%s holds no audio files (.wav, .flac, .ogg, .opus, .mp3, .sph and the like)",
                    source);
    if (listing->count > MAX_FILES)
        return FAIL(error, "%s holds more than the limit of %s files", source, with_commas(MAX_FILES).chars);
    join_supervisions(listing);
    sort_listing(listing);
    return true;
}

/* Of a sorted listing. A row may be repeated to give it more weight. But whole files that come with one
 * transcript after another are the sign of segments that were not understood. */
static bool check_repeats(const Listing *listing, LabelRequest labels, Error *error) {
    const bool are_whole = !listing->marks_segments,
               has_transcripts = listing->labels.count > 0 && labels.kind != LABELS_CLASSES;
    int64_t count = 0, first = 0, differing = 0, first_differing = 0;
    for (int64_t i = 1; listing->places && i < listing->count; i++) {
        const ListedFile a = listing_entry(listing, i - 1), b = listing_entry(listing, i);
        if (a.start != b.start || a.channel != b.channel || (!are_whole && a.length != b.length) ||
            !in_same_file(a, b))
            continue;
        first = count++ == 0 ? i : first;
        if (are_whole && has_transcripts && strcmp(a.label, b.label) != 0)
            first_differing = differing++ == 0 ? i : first_differing;
    }
    if (reads_audio(labels) && is_common(differing, listing->count))
        return FAIL(
            error,
            "%s: %s comes again with another transcript, so the rows may mean parts of it. Give them the "
            "columns \"start\" and \"end\", or for whole files an \"offset\" of 0",
            written_at(listing, listing_entry(listing, first_differing)).chars,
            listing->names[first_differing]);
    if (count == 0)
        return true;
    const ListedFile entry = listing_entry(listing, first);
    log_warning("%s: %s is listed%s again, as on line %u; in all, %s line%s",
                written_at(listing, entry).chars, entry.name,
                listing->marks_segments ? " with the same segment" : " whole",
                listing->places[first - 1].line, with_commas(count).chars,
                count == 1 ? " repeats another" : "s repeat others");
    return true;
}

bool list_source(const char *source, LabelRequest labels, Listing *listing, Error *error) {
    *listing = (Listing){0};
    const bool ok = list_entries(source, labels, listing, error) &&
                    (labels.only_text || check_repeats(listing, labels, error));
    return !outage_given_up(error) && ok;
}

bool is_surely_a_source(const char *path) {
    struct stat status;
    if (patient_stat(path, &status) != 0)
        return is_pattern(path);
    return S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && (has_audio_extension(path) ||
                                                                   is_annotation_file(path) || is_tar(path)));
}

static bool names_audio(char *line) {
    static const char SEPARATORS[] = "\t,;|\"";
    char *rest;
    if (!strpbrk(line, SEPARATORS))
        return false;
    for (const char *field = strtok_r(line, SEPARATORS, &rest); field;
         field = strtok_r(NULL, SEPARATORS, &rest))
        if (has_audio_extension(field))
            return true;
    return false;
}

bool starts_with_record(const char *text) {
    text += strspn(text, " \t\r\n");
    return (*text == '[' || *text == '{') && text[strspn(text, "[{ \t\r\n")] == '"';
}

/* A title and a header may stand above the rows, and JSON may have a line for each key. */
bool looks_like_manifest(const char *path, const char *start) {
    enum { EARLY_LINES = 8 };
    Phrase early = phrase("%s", start);
    int lines = 0, rows = 0;
    for (char *cursor = early.chars, *line; lines < EARLY_LINES && (line = next_line(&cursor));) {
        lines += *line != '\0';
        rows += names_audio(line);
    }
    return is_kaldi_file(path, start) || (rows > 0 && (2 * rows >= lines - 1 || starts_with_record(start)));
}
