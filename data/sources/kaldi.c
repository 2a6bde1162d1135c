#include "data/sources/kaldi.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "base/patient_files.h"
#include "data/audio/audio_file.h"
#include "data/sources/decoding_pipe.h"
#include "data/sources/manifest_paths.h"
#include "data/sources/segments.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define BLANKS " \t"

/* ---- Its files ---- */

static bool is_called(const char *path, const char *name) {
    return strcmp(path_name(path), name) == 0 || strcmp(path_name(path), phrase("%s.gz", name).chars) == 0;
}

/* Plain or gzipped; NULL if there is none. A link that leads nowhere counts, so that it is reported. */
static char *file_beside(const char *path, const char *name) {
    for (int is_packed = 0; is_packed <= 1; is_packed++) {
        char *other =
            format_string("%.*s%s%s", (int)(path_name(path) - path), path, name, is_packed ? ".gz" : "");
        struct stat status;
        if (patient_stat(other, &status) == 0 || lstat(other, &status) == 0)
            return other;
        free(other);
    }
    return NULL;
}

/* HTK's lists of paths are called .scp too. */
static bool is_scp(const char *path, const char *start) {
    start += strspn(start, BLANKS "\r\n");
    const char *blank = start + strcspn(start, BLANKS "\r\n"), *second = blank + strspn(blank, BLANKS);
    const bool is_id = !memchr(start, '/', (size_t)(blank - start));
    if (strchr("\r\n", *second))
        return is_called(path, "wav.scp") && is_id && !memchr(start, '.', (size_t)(blank - start));
    return strstr(path_name(path), ".scp") && (is_called(path, "wav.scp") || is_id);
}

bool is_kaldi_file(const char *path, const char *start) {
    char *scp = is_called(path, "segments") || is_called(path, "text") ? file_beside(path, "wav.scp") : NULL;
    const bool is_beside_scp = scp != NULL;
    free(scp);
    return is_beside_scp || is_scp(path, start);
}

static char *next_field(char **cursor) {
    char *field = *cursor + strspn(*cursor, BLANKS), *end = field + strcspn(field, BLANKS);
    *cursor = end + (*end != '\0');
    *end = '\0';
    return field;
}

typedef struct {
    Listing *listing;
    Listing recordings;                    /* of wav.scp, once there are segments */
    json_t *recording_ids, *utterance_ids; /* each id's entry; an utterance's is null once it has its label */
    json_t *mono_ids;                      /* has a key for each recording whose command gives one channel */
    int64_t stray_labels, first_stray_line;
} Kaldi;

typedef struct {
    const char *id;
    char *rest;
    int64_t number;
} Line;

typedef bool LineHandler(Kaldi *kaldi, Line line, Error *error);

/* A transcript may have a stray mark inside it, but hardly before the id of an utterance. */
static bool starts_line(void *context, const char *line, const char *mark) {
    const json_t *ids = context;
    const char *id = mark + strlen(UTF8_MARK);
    return mark == line || !ids || json_object_getn(ids, id, strcspn(id, BLANKS "\r\n"));
}

/* Frees the text, which is NULL if it could not be read. */
static bool read_lines(Kaldi *kaldi, const char *path, char *text, LineHandler *handle, Error *error) {
    bool ok = text != NULL;
    char *cursor = text, *rest;
    if (ok)
        break_lines_at_marks(text, starts_line,
                             kaldi->listing->labels.count > 0 ? kaldi->utterance_ids : NULL);
    for (int64_t number = 1; ok && (rest = next_line(&cursor)); number++) {
        const char *id = next_field(&rest);
        if (*id && !handle(kaldi, (Line){id, trim(rest), number}, error))
            ok = FAIL_IN(error, "%s:%" PRId64, path, number);
    }
    free(text);
    return ok;
}

/* ---- Their lines ---- */

static bool add_id(json_t *ids, const char *id, int64_t entry, Error *error) {
    const size_t before = json_object_size(ids);
    json_object_set_new_nocheck(ids, id, json_integer(entry));
    return json_object_size(ids) > before || FAIL(error, "the id \"%.100s\" is on an earlier line too", id);
}

static bool is_place_in_ark(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon && colon[1] && strspn(colon + 1, "0123456789") == strlen(colon + 1);
}

static bool add_recording(Kaldi *kaldi, Line line, Error *error) {
    ListedFile entry = {line.rest};
    const size_t size = strlen(line.rest);
    if (size == 0)
        return FAIL(error, "expected the id of a recording and its path, as in Kaldi's wav.scp");
    if (line.rest[size - 1] == '|') {
        Conversion conversion;
        if (!file_behind_command(line.rest, &conversion, error))
            return false;
        entry = (ListedFile){conversion.file, .channel = conversion.channel};
        kaldi->listing->mixes_two |= conversion.mixes_two;
        if (conversion.is_mono)
            json_object_set_new_nocheck(kaldi->mono_ids, line.id, json_null());
    } else if (is_place_in_ark(line.rest)) {
        return FAIL(error,
                    "%.200s is a place in a Kaldi archive, which is not read; name the audio file itself",
                    line.rest);
    }
    entry.place.line = (uint32_t)line.number;
    return add_id(kaldi->recording_ids, line.id, kaldi->listing->count, error) &&
           add_written_entry(kaldi->listing, entry, error);
}

static bool read_segment_channel(const char *text, bool is_mono, ListedFile *entry, Error *error) {
    int64_t channel;
    if (!*text)
        return true;
    if (!parse_integer(text, &channel) || channel < 0 || channel >= (is_mono ? 1 : MAX_CHANNELS))
        return FAIL(error, "the recording has no channel \"%.40s\"; they count from 0", text);
    entry->channel = is_mono ? entry->channel : (uint8_t)(1 + channel);
    return true;
}

/* An end of −1 is the recording's. */
static bool add_segment(Kaldi *kaldi, Line line, Error *error) {
    const char *recording = next_field(&line.rest);
    double start, end;
    if (!parse_real(next_field(&line.rest), &start) || !parse_real(next_field(&line.rest), &end) ||
        start < 0 || fmax(start, end) > MAX_SECONDS || (end < start && end != -1))
        return FAIL(error, "expected an utterance, its recording, its start and a later end in seconds, as "
                           "in Kaldi's segments");
    const json_t *index = json_object_get(kaldi->recording_ids, recording);
    if (!index)
        return FAIL(error, "wav.scp has no recording \"%.100s\"", recording);
    ListedFile entry = listing_entry(&kaldi->recordings, json_integer_value(index));
    entry.start = samples_in(start);
    entry.length = end < 0 ? 0 : samples_in(fmax(end - start, EMPTY_SEGMENT));
    entry.place.line = (uint32_t)line.number;
    if (!read_segment_channel(line.rest, json_object_get(kaldi->mono_ids, recording), &entry, error) ||
        !add_id(kaldi->utterance_ids, line.id, kaldi->listing->count, error))
        return false;
    listing_add(kaldi->listing, entry);
    return true;
}

static bool add_label(Kaldi *kaldi, Line line, Error *error) {
    const json_t *index = json_object_get(kaldi->utterance_ids, line.id);
    if (json_is_null(index))
        return FAIL(error, "the id \"%.100s\" is on an earlier line too", line.id);
    if (!index) {
        if (kaldi->stray_labels++ == 0)
            kaldi->first_stray_line = line.number;
        return true;
    }
    char **label = &kaldi->listing->labels.items[json_integer_value(index)];
    free(*label);
    *label = copy_string(line.rest);
    json_object_set_new_nocheck(kaldi->utterance_ids, line.id, json_null());
    return true;
}

/* ---- The folder ---- */

/* The segments take the place of the recordings, and share their names. */
static bool read_segments(Kaldi *kaldi, const char *path, Error *error) {
    Listing *listing = kaldi->listing;
    kaldi->recordings = *listing;
    *listing = (Listing){.root = listing->root,
                         .blocks = listing->blocks,
                         .lengths_cut = true,
                         .marks_segments = true,
                         .placeholder = listing->placeholder,
                         .mixes_two = listing->mixes_two};
    kaldi->recordings.root = NULL;
    kaldi->recordings.blocks = (StringList){0};
    string_list_take(&listing->manifests, copy_string(path));
    return read_lines(kaldi, path, read_text(path, DATA_TEXT, MAX_MANIFEST_BYTES, error), add_segment, error);
}

static bool read_labels(Kaldi *kaldi, const char *scp, LabelRequest labels, Error *error) {
    Listing *listing = kaldi->listing;
    const char *name = labels.column ? labels.column : "text";
    char *path = is_called(scp, "wav.scp") ? file_beside(scp, name) : NULL;
    if (!path) {
        error_set(error, "Kaldi's labels are in a file \"%s\" beside a wav.scp, and %s has none%s", name, scp,
                  choose_label_with(labels, "another file").chars);
        return go_without_labels(labels, error);
    }
    while (listing->labels.count < listing->count)
        string_list_take(&listing->labels, copy_string(NO_LABEL));
    const bool ok =
        read_lines(kaldi, path, read_text(path, DATA_TEXT, MAX_MANIFEST_BYTES, error), add_label, error);
    if (ok && kaldi->stray_labels > 0)
        log_warning("%s:%" PRId64 ": no utterance has this id; %s such line%s not used", path,
                    kaldi->first_stray_line, with_commas(kaldi->stray_labels).chars,
                    kaldi->stray_labels == 1 ? " is" : "s are");
    explain_column(listing, name, "label");
    free(path);
    return ok;
}

bool read_kaldi(TextStream *text, LabelRequest request, Listing *listing, Error *error) {
    const bool is_opened = is_scp(text->path, text->window.chars);
    char *scp = is_opened ? copy_string(text->path) : file_beside(text->path, "wav.scp");
    if (!scp)
        return FAIL(error, "the wav.scp beside %s has gone", text->path);
    char *segments = file_beside(scp, "segments");
    const bool has_segments = segments && is_called(scp, "wav.scp");
    free(listing->manifests.items[0]);
    listing->manifests.items[0] = copy_string(scp);

    Kaldi kaldi = {listing, .recording_ids = json_object(), .mono_ids = json_object()};
    kaldi.utterance_ids = has_segments ? json_object() : json_incref(kaldi.recording_ids);
    bool ok = read_lines(&kaldi, scp,
                         is_opened ? text_stream_take_all(text, error)
                                   : read_text(scp, DATA_TEXT, MAX_MANIFEST_BYTES, error),
                         add_recording, error);
    if (ok && segments && !has_segments && reads_audio(request))
        ok = FAIL(error,
                  "%s may belong to %s. If so, name that wav.scp; to read its recordings whole, put it in "
                  "another folder",
                  segments, scp);
    ok = ok && locate_files(listing, RECIPE_DEPTH, NULL, error);
    ok = ok && (!has_segments || read_segments(&kaldi, segments, error));
    listing->form = "Kaldi's data folder";
    explain_column(listing, path_name(scp), "path");
    if (has_segments)
        explain_column(listing, "segments", "start and end in seconds");
    ok = ok && (!wants_labels(request) || read_labels(&kaldi, scp, request, error));
    listing_free(&kaldi.recordings);
    json_decref(kaldi.recording_ids);
    json_decref(kaldi.mono_ids);
    json_decref(kaldi.utterance_ids);
    free(segments);
    free(scp);
    return ok;
}
