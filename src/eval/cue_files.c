#include "src/eval/cue_files.h"

#include "base/files.h"
#include "base/log.h"
#include "data/sources/file_facts.h"
#include "src/eval/output_names.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static const char *const EXTENSIONS[NOT_CUES] = {"srt", "vtt", "TextGrid"};
static const Naming BY_TRACK = {"srt", .joins_segments = true};

CueFormat cue_format_of(const char *path) {
    CueFormat format = 0;
    while (format < NOT_CUES && !has_extension(path, EXTENSIONS[format]))
        format++;
    return format;
}

static bool share_file(const Recordings *recordings, int64_t index, int64_t other) {
    return in_same_file(listing_entry(&recordings->listing, index),
                        listing_entry(&recordings->listing, other));
}

static bool share_track(const Recordings *recordings, int64_t index, int64_t other) {
    return share_file(recordings, index, other) &&
           recording_channel(recordings, index) == recording_channel(recordings, other);
}

static int64_t next_in_use(const Recordings *recordings, int64_t index) {
    while (++index < recordings->count && !is_in_use(recordings, index))
        continue;
    return index;
}

static bool has_one_track(const Corpus *corpus) {
    const Recordings *recordings = corpus->recordings;
    const int64_t first = next_in_use(recordings, -1);
    for (int64_t i = first; i < recordings->count; i = next_in_use(recordings, i))
        if (!share_track(recordings, first, i))
            return false;
    return corpus->count == 1;
}

bool cue_files_open(CueFiles *files, const char *path, Corpus *corpus, bool overwrite, Error *error) {
    if (cue_format_of(path) == NOT_CUES || is_folder(path)) {
        *files = (CueFiles){output_folder(path, overwrite), CUES_SUBRIP, corpus};
        return check_output_names(corpus, BY_TRACK, error) && make_folders(path, error);
    }
    *files = (CueFiles){output_file(path, overwrite), cue_format_of(path), corpus};
    if (!has_one_track(corpus))
        return FAIL(error,
                    "%s is one file, but there are several recordings or channels; name a folder with "
                    "transcribe --srt, or a table with --out",
                    path);
    return prepare_output_file(&files->outputs, error);
}

static void drop_tracks(CueFiles *files) {
    for (int64_t i = 0; i < files->count; i++) {
        cues_free(&files->items[i].cues);
        cues_free(&files->items[i].words);
    }
    files->count = 0;
}

void cue_files_close(CueFiles *files) {
    drop_tracks(files);
    free(files->items);
    outputs_free(&files->outputs);
}

Track *track_for(CueFiles *files, int64_t source, int64_t index) {
    const Recordings *recordings = &files->corpus->recordings[source];
    int64_t i = 0;
    while (i < files->count && !share_track(recordings, files->items[i].index, index))
        i++;
    if (i == files->count)
        APPEND(files, (Track){source, index});
    const int64_t end = recording_start(recordings, index) + recordings->lengths[index];
    files->items[i].duration = fmax(files->items[i].duration, (double)end / SAMPLE_RATE);
    return &files->items[i];
}

/* Subtitles that someone has corrected are better than new ones, so keeping them is no failure. */
static bool write_track(CueFiles *files, Track *track, Error *error) {
    Outputs *outputs = &files->outputs;
    const PathText below =
        in_folder(outputs->path, output_name(files->corpus, track->source, track->index, BY_TRACK).chars);
    AudioFacts facts;
    if (files->format == CUES_TEXTGRID &&
        measure_file(&files->corpus->recordings[track->source].listing, track->index, &facts))
        track->duration = fmax(track->duration, seconds_of_file(facts));
    sort_cues(&track->cues);
    sort_cues(&track->words);
    char *text = files->format == CUES_TEXTGRID
                     ? as_textgrid(&track->cues, &track->words, track->duration)
                     : (files->format == CUES_WEBVTT ? as_webvtt : as_subrip)(&track->cues);
    const bool ok = write_output_text(outputs, outputs->is_folder ? below.chars : outputs->path, text, error);
    free(text);
    if (ok || !outputs->is_folder || !concerns_one_file(error))
        return ok;
    log_warning("%s", error->message);
    files->unwritten += error->cause != EEXIST;
    return true;
}

bool cue_files_pass(CueFiles *files, int64_t source, int64_t index, Error *error) {
    const Recordings *recordings = &files->corpus->recordings[source];
    const int64_t next = next_in_use(recordings, index);
    if (next < recordings->count && share_file(recordings, index, next))
        return true;
    bool ok = true;
    for (int64_t i = 0; ok && i < files->count; i++)
        ok = write_track(files, &files->items[i], error);
    drop_tracks(files);
    return ok;
}
