#include "data/sources/lhotse_recordings.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "data/audio/audio_file.h"
#include "data/sources/decoding_pipe.h"
#include "data/sources/manifest_paths.h"

#include <stdlib.h>

/* All audio is resampled anyway, so only a resampling that takes away from it counts. */
static bool check_transforms(const JsonNode *recording, Error *error) {
    FOR_EACH_CHILD (transform, child_named(recording, "transforms")) {
        const char *name = text_under(transform, "name");
        int64_t rate;
        if (strcmp(name, "Resample") != 0 ||
            !parse_integer(text_under(child_named(transform, "kwargs"), "target_sampling_rate"), &rate) ||
            rate < SAMPLE_RATE)
            return FAIL(
                error,
                "the recording \"%.100s\" is augmented with %.40s, which is not done here; give the cuts "
                "from before that, or write their audio with lhotse's save_audios()",
                text_under(recording, "id"), name);
    }
    return true;
}

/* The entry's name is kept, or shared with the last one, since the cuts of a recording follow one another. */
static bool find_file(const JsonNode *source, Listing *listing, ListedFile *file, Error *error) {
    const char *type = text_under(source, "type");
    const bool is_command = strcmp(type, "command") == 0;
    if (!is_command && strcmp(type, "file") != 0)
        return FAIL(
            error,
            "lhotse's sources of the type \"%.40s\" are not read; write their audio with its save_audios()",
            type);
    char *text = copy_string(text_under(source, "source"));
    Conversion conversion = {text};
    const bool ok = (!is_command || file_behind_command(text, &conversion, error)) &&
                    tidy_written_path(&conversion.file, error);
    *file = (ListedFile){conversion.file, .channel = conversion.channel};
    listing->mixes_two |= conversion.mixes_two;
    const char *last = listing->count > 0 ? listing->names[listing->count - 1] : "";
    if (ok)
        file->name = strcmp(file->name, last) == 0 ? last : keep_name(listing, file->name);
    free(text);
    return ok;
}

bool add_tracks(Tracks *tracks, const JsonNode *recording, Listing *listing, Error *error) {
    const int64_t before = tracks->count;
    FOR_EACH_CHILD (source, child_named(recording, "sources")) {
        ListedFile file;
        if (!find_file(source, listing, &file, error))
            return false;
        const JsonNode *ids = child_named(source, "channels");
        const int64_t count = ids->size - 1;
        for (int64_t i = 0; i < count; i++) {
            Track track = {0, file.name, count > 1 ? (uint8_t)(1 + i) : file.channel, count};
            if (count > MAX_CHANNELS || !parse_integer(ids[1 + i].text, &track.id))
                return FAIL(error, "\"channels\" must be a list of up to %d numbers", MAX_CHANNELS);
            APPEND(tracks, track);
        }
    }
    if (tracks->count == before)
        return FAIL(error, "expected a recording with \"sources\" and their \"channels\"; lhotse's features "
                           "alone are not audio");
    return check_transforms(recording, error);
}

static const Track *track_with_id(const Track *tracks, int64_t count, const char *text) {
    int64_t id;
    for (int64_t i = 0; i < count && parse_integer(text, &id); i++)
        if (tracks[i].id == id)
            return &tracks[i];
    return NULL;
}

bool pick_track(const Track *tracks, int64_t count, const JsonNode *channels, ListedFile *entry,
                Error *error) {
    const bool is_list = channels->size > 1;
    const int64_t picked = is_list ? channels->size - 1 : 1;
    for (int64_t i = 0; i < picked; i++) {
        const char *id = is_list ? channels[1 + i].text : channels->kind == NODE_NULL ? "0" : channels->text;
        const Track *track = track_with_id(tracks, count, id);
        if (!track)
            return FAIL(error, "the recording has no channel \"%.40s\"", id);
        if (picked > 1 && (picked != track->file_channels || (i > 0 && track->file != entry->name)))
            return FAIL(
                error,
                "these channels are neither one nor all of a file; give one, as lhotse's to_mono() does");
        entry->name = track->file;
        entry->channel = picked > 1 ? 0 : track->channel;
    }
    return true;
}
