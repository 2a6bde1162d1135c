#include "data/sources/lhotse.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "data/sources/lhotse_recordings.h"
#include "data/sources/manifest_paths.h"
#include "data/sources/segments.h"
#include "data/sources/supervisions.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDING 1e-3 /* seconds */
#define OVERHANG 0.05 /* by which a supervision may pass an end of its recording, and lose no word */

typedef enum { NOT_LHOTSE, CUT, RECORDING, SUPERVISION, FEATURES } RecordKind;

static bool has(const JsonNode *record, const char *key) {
    return child_named(record, key)->kind != NODE_NULL;
}

static RecordKind kind_of(const JsonNode *record) {
    if (strstr(text_under(record, "type"), "Cut") || has(record, "supervisions"))
        return CUT;
    if (has(record, "storage_type"))
        return FEATURES;
    if (has(record, "sources"))
        return RECORDING;
    return has(record, "recording_id") && has(record, "duration") ? SUPERVISION : NOT_LHOTSE;
}

bool is_lhotse_record(const JsonNode *record) {
    return kind_of(record) != NOT_LHOTSE;
}

typedef struct {
    Listing *listing;
    LabelRequest request;
    bool has_labels;
    Tracks tracks; /* of the cut at hand, or of all recordings */
    json_t *ids;   /* each recording's first track and their count */
    int64_t line;
} Lhotse;

/* ---- One record ---- */

static bool read_seconds(const JsonNode *record, const char *key, double *seconds, Error *error) {
    return (parse_real(text_under(record, key), seconds) && fabs(*seconds) <= MAX_SECONDS) ||
           FAIL(error, "\"%s\" must be a number of seconds", key);
}

static const char *label_of(Lhotse *lhotse, const JsonNode *record) {
    if (!wants_labels(lhotse->request))
        return NULL;
    const LabelNames names = label_names(lhotse->request);
    for (const char *const *name = names.items; *name; name++) {
        const JsonNode *label =
            child_named(has(record, *name) ? record : child_named(record, "custom"), *name);
        if (label->kind == NODE_NULL)
            continue;
        if (!lhotse->has_labels)
            explain_column(lhotse->listing, label->key, "label");
        lhotse->has_labels = true;
        return label->text;
    }
    return NO_LABEL;
}

/* In seconds. */
typedef struct {
    double start, duration;
} Interval;

static bool read_interval(const JsonNode *record, Interval *interval, Error *error) {
    return read_seconds(record, "start", &interval->start, error) &&
           read_seconds(record, "duration", &interval->duration, error) &&
           (interval->duration >= 0 ||
            FAIL(error, "\"%.100s\" has a negative duration", text_under(record, "id")));
}

/* The entry has its file and its label. */
static void add_interval(Lhotse *lhotse, Interval interval, ListedFile entry) {
    entry.start = samples_in(fmax(interval.start, 0));
    entry.length = samples_in(fmax(interval.duration, EMPTY_SEGMENT));
    entry.place.line = (uint32_t)lhotse->line;
    listing_add(lhotse->listing, entry);
}

/* A cut, or a supervision by itself. The entry has its file. */
static bool add_span(Lhotse *lhotse, const JsonNode *record, ListedFile entry, Error *error) {
    Interval interval;
    if (!read_interval(record, &interval, error))
        return false;
    if (interval.start < -ROUNDING)
        return FAIL(error, "\"%.100s\" starts before its recording", text_under(record, "id"));
    entry.label = label_of(lhotse, record);
    add_interval(lhotse, interval, entry);
    return true;
}

/* It may reach outside the cut, and then the rest of its audio is in the recording. */
static bool add_supervision_of_cut(Lhotse *lhotse, const JsonNode *supervision, const JsonNode *cut,
                                   ListedFile entry, Error *error) {
    Interval own, of_cut;
    if (!read_interval(cut, &of_cut, error) || !read_interval(supervision, &own, error))
        return false;
    const bool fills = fabs(own.start) <= ROUNDING && fabs(own.duration - of_cut.duration) <= ROUNDING;
    own.start += of_cut.start;
    double recorded;
    const bool leaves = own.start < -OVERHANG ||
                        (parse_real(text_under(child_named(cut, "recording"), "duration"), &recorded) &&
                         own.start + own.duration > recorded + OVERHANG);
    entry.label = label_of(lhotse, supervision);
    entry.supervision = supervision_key(text_under(supervision, "id"), entry.label,
                                        leaves  ? LEAVES_RECORDING
                                        : fills ? FILLS_CUT
                                                : SHARES_CUT);
    add_interval(lhotse, own, entry);
    return true;
}

static bool add_cut(Lhotse *lhotse, const JsonNode *cut, Error *error) {
    const char *type = text_under(cut, "type");
    if (*type && strcmp(type, "MonoCut") != 0 && strcmp(type, "MultiCut") != 0 && strcmp(type, "Cut") != 0)
        return FAIL(error,
                    "\"%.100s\" is a %.40s, and lhotse's mixed or padded cuts are not read; give the cuts "
                    "from before "
                    "that, or write their audio with its save_audios()",
                    text_under(cut, "id"), type);
    Tracks *tracks = &lhotse->tracks;
    tracks->count = 0;
    ListedFile entry = {0};
    const JsonNode *supervisions = child_named(cut, "supervisions"), *channels = child_named(cut, "channel");
    if (!add_tracks(tracks, child_named(cut, "recording"), lhotse->listing, error))
        return false;
    if (!wants_labels(lhotse->request) || supervisions->size == 1)
        return pick_track(tracks->items, tracks->count, channels, &entry, error) &&
               add_span(lhotse, cut, entry, error);
    FOR_EACH_CHILD (supervision, supervisions) {
        const bool may_choose = channels->size > 2 && has(supervision, "channel");
        if (!pick_track(tracks->items, tracks->count,
                        may_choose ? child_named(supervision, "channel") : channels, &entry, error) ||
            !add_supervision_of_cut(lhotse, supervision, cut, entry, error))
            return false;
    }
    return true;
}

static bool keep_recording(Lhotse *lhotse, const JsonNode *recording, Error *error) {
    const int64_t first = lhotse->tracks.count;
    const char *id = text_under(recording, "id");
    if (json_object_get(lhotse->ids, id))
        return FAIL(error, "the id \"%.100s\" is on an earlier line too", id);
    if (!add_tracks(&lhotse->tracks, recording, lhotse->listing, error))
        return false;
    json_object_set_new_nocheck(
        lhotse->ids, id, json_pack("[I, I]", (json_int_t)first, (json_int_t)(lhotse->tracks.count - first)));
    return true;
}

static bool add_supervision(Lhotse *lhotse, const JsonNode *supervision, Error *error) {
    const char *id = text_under(supervision, "recording_id");
    const json_t *span = json_object_get(lhotse->ids, id);
    if (!span)
        return FAIL(error, "lhotse's recordings beside this file have none with the id \"%.100s\"", id);
    ListedFile entry = {0};
    return pick_track(lhotse->tracks.items + json_integer_value(json_array_get(span, 0)),
                      json_integer_value(json_array_get(span, 1)), child_named(supervision, "channel"),
                      &entry, error) &&
           add_span(lhotse, supervision, entry, error);
}

/* Each of its files, whole. */
static bool add_recording(Lhotse *lhotse, const JsonNode *recording, Error *error) {
    Tracks *tracks = &lhotse->tracks;
    tracks->count = 0;
    double duration;
    if (!add_tracks(tracks, recording, lhotse->listing, error) ||
        !read_seconds(recording, "duration", &duration, error))
        return false;
    for (const Track *track = tracks->items; track < tracks->items + tracks->count;
         track += track->file_channels)
        listing_add(lhotse->listing, (ListedFile){track->file, .length = samples_in(fmax(duration, 0)),
                                                  .channel = track->file_channels > 1 ? 0 : track->channel,
                                                  .place = {0, (uint32_t)lhotse->line}});
    return true;
}

/* ---- Files ---- */

typedef bool RecordHandler(Lhotse *lhotse, const JsonNode *record, Error *error);

static bool read_rest(Lhotse *lhotse, JsonRecords *records, const JsonNode *record, RecordHandler *handle,
                      Error *error) {
    while (record) {
        lhotse->line = records->line;
        if (!handle(lhotse, record, error))
            return fail_in_record(records, error);
        if (!next_record(records, &record, error))
            return false;
    }
    return true;
}

static bool read_file(Lhotse *lhotse, const char *path, RecordHandler *handle, Error *error) {
    TextStream text;
    JsonRecords records = {&text};
    const JsonNode *first;
    const bool ok = manifest_text_open(&text, path, error) && next_record(&records, &first, error) &&
                    read_rest(lhotse, &records, first, handle, error);
    json_records_free(&records);
    text_stream_close(&text);
    return ok;
}

/* The file whose name has the other word, gzipped or not. NULL if there is none. */
static char *partner_of(const char *path, const char *word, const char *other_word) {
    const char *found = strstr(path_name(path), word);
    if (!found)
        return NULL;
    Phrase partner = phrase("%.*s%s%s", (int)(found - path), path, other_word, found + strlen(word));
    if (finds_regular_file(partner.chars))
        return copy_string(partner.chars);
    if (has_extension(partner.chars, "gz"))
        *strrchr(partner.chars, '.') = '\0';
    else
        partner = phrase("%s.gz", partner.chars);
    return finds_regular_file(partner.chars) ? copy_string(partner.chars) : NULL;
}

static bool read_from_supervisions(Lhotse *lhotse, JsonRecords *records, const JsonNode *first,
                                   Error *error) {
    char *recordings = partner_of(records->text->path, "supervisions", "recordings");
    if (!recordings)
        return FAIL(error,
                    "%s holds lhotse's supervisions, whose audio is in a file of the same name with "
                    "\"recordings\" for \"supervisions\", and there is none",
                    records->text->path);
    const bool ok = read_file(lhotse, recordings, keep_recording, error) &&
                    read_rest(lhotse, records, first, add_supervision, error);
    free(recordings);
    return ok;
}

static bool read_from_recordings(Lhotse *lhotse, JsonRecords *records, const JsonNode *first, Error *error) {
    Listing *listing = lhotse->listing;
    char *supervisions = partner_of(records->text->path, "recordings", "supervisions");
    if (!supervisions) {
        listing->form = "lhotse's recordings";
        listing->lengths_cut = listing->marks_segments = false;
        return read_rest(lhotse, records, first, add_recording, error);
    }
    log_note("the segments of %s are read from %s", records->text->path, supervisions);
    free(listing->manifests.items[0]);
    listing->manifests.items[0] = supervisions;
    return read_rest(lhotse, records, first, keep_recording, error) &&
           read_file(lhotse, supervisions, add_supervision, error);
}

bool read_lhotse(JsonRecords *records, const JsonNode *first, LabelRequest request, Listing *listing,
                 Error *error) {
    const RecordKind kind = kind_of(first);
    if (kind == FEATURES)
        return FAIL(error, "%s holds lhotse's features, which are not audio; name its cuts or its recordings",
                    records->text->path);
    Lhotse lhotse = {listing, request, .ids = json_object()};
    listing->form = kind == CUT ? "lhotse's cuts" : "lhotse's supervisions";
    listing->lengths_cut = listing->marks_segments = true;
    const bool ok = kind == CUT         ? read_rest(&lhotse, records, first, add_cut, error)
                    : kind == RECORDING ? read_from_recordings(&lhotse, records, first, error)
                                        : read_from_supervisions(&lhotse, records, first, error);
    free(lhotse.tracks.items);
    json_decref(lhotse.ids);
    return ok && locate_files(listing, RECIPE_DEPTH, NULL, error) &&
           (lhotse.has_labels || do_without_key(listing, request, error));
}
