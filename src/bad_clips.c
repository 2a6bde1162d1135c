#include "src/bad_clips.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/log.h"
#include "dist/world.h"

#include <stdlib.h>

enum { UNKNOWN, NOTED, REPORTED };

BadClips bad_clips_create(const ClipList *clips, const char *list_path) {
    return (BadClips){.clips = clips, .list_path = list_path, .known = NEW(uint8_t, clips->count)};
}

void bad_clips_destroy(BadClips *bad) {
    free(bad->known);
    free(bad->fresh);
    *bad = (BadClips){0};
}

void bad_clips_note(BadClips *bad, const HostBatch *batch) {
    for (int64_t i = 0; i < batch->bad_count; i++)
        if (bad->known[batch->bad[i].clip] == UNKNOWN) {
            bad->known[batch->bad[i].clip] = NOTED;
            RESERVE(bad->fresh, bad->fresh_capacity, bad->fresh_count + 1);
            bad->fresh[bad->fresh_count++] = batch->bad[i];
        }
}

void append_skipped_line(Text *list, const Recordings *recordings, int64_t index, AudioProblem problem) {
    char *path = recording_path(recordings, index);
    text_append(list, "%s\t%s\n", problem_name(problem), path);
    free(path);
}

/* Silence is ordinary in long recordings, so it is counted and listed but not warned of. */
static void report(BadClips *bad, BadClip found, Text *list) {
    const Clip clip = bad->clips->items[found.clip];
    append_skipped_line(list, bad->clips->recordings, clip.recording, found.problem);
    if (found.problem == AUDIO_SILENT) {
        bad->silent++;
        return;
    }
    bad->damaged++;
    char *path = recording_path(bad->clips->recordings, clip.recording);
    log_warning("skipping %s (%.1f to %.1f s): %s%s", path, (double)clip.start / SAMPLE_RATE,
                (double)(clip.start + clip.length) / SAMPLE_RATE, problem_name(found.problem),
                problem_advice(found.problem));
    free(path);
}

void bad_clips_exchange(BadClips *bad) {
    int64_t count;
    BadClip *all = world_concatenate(bad->fresh, bad->fresh_count, sizeof *all, &count);
    Text list = {0};
    for (int64_t i = 0; i < count; i++) {
        if (bad->known[all[i].clip] != REPORTED)
            report(bad, all[i], &list);
        bad->known[all[i].clip] = REPORTED;
    }
    Error error;
    if (list.length && bad->list_path && is_leader() && !append_text(bad->list_path, list.chars, &error))
        log_warning("%s", error.message);
    bad->fresh_count = 0;
    free(list.chars);
    free(all);
}
