#include "data/sampling/clips.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>

void cut_into_clips(ClipList *clips, LengthLimits limits) {
    const int32_t corpus = (int32_t)clips->corpora++;
    const Recordings *recordings = &clips->recordings[corpus];
    const int64_t overshoot = limits.max_samples / 4;
    for (int64_t i = 0; i < recordings->count; i++) {
        const int64_t length = usable_length(recordings, i);
        const int64_t wanted = ceil_div(max64(length - overshoot, 1), limits.max_samples);
        const int64_t windows = min64(wanted, length / limits.min_samples); /* none if it is too short */
        for (int64_t window = 0; window < windows; window++) {
            const Range samples = share_of(length, window, windows);
            APPEND(clips, (Clip){samples.begin, (int32_t)(samples.end - samples.begin), corpus, (int32_t)i,
                                 (int32_t)window});
        }
    }
}

void take_whole_clips(ClipList *clips) {
    const int32_t corpus = (int32_t)clips->corpora++;
    const Recordings *recordings = &clips->recordings[corpus];
    clips->are_whole = true;
    for (int32_t i = 0; i < recordings->count; i++)
        if (is_in_use(recordings, i))
            APPEND(clips, (Clip){0, (int32_t)recordings->lengths[i], corpus, i});
}

void drop_empty_clips(ClipList *clips) {
    int64_t kept = 0;
    for (int64_t i = 0; i < clips->count; i++)
        if (clips->items[i].length > 0)
            clips->items[kept++] = clips->items[i];
    clips->count = kept;
}

void drop_skipped_clips(ClipList *clips) {
    int64_t kept = 0;
    for (int64_t i = 0; i < clips->count; i++)
        if (is_in_use(recordings_of(clips, clips->items[i]), clips->items[i].recording))
            clips->items[kept++] = clips->items[i];
    clips->count = kept;
}

void clip_list_free(ClipList *clips) {
    free(clips->items);
    *clips = (ClipList){0};
}

int64_t total_samples(const ClipList *clips) {
    int64_t samples = 0;
    for (int64_t i = 0; i < clips->count; i++)
        samples += clips->items[i].length;
    return samples;
}

uint64_t clip_identity(const ClipList *clips, int64_t index) {
    const Clip clip = clips->items[index];
    return recording_identity(recordings_of(clips, clip), clip.recording, clip.window);
}

void keep_clips(ClipList *clips, const bool *marks, bool wanted) {
    int64_t kept = 0;
    for (int64_t i = 0; i < clips->count; i++)
        if (marks[i] == wanted)
            clips->items[kept++] = clips->items[i];
    clips->count = kept;
}

Range run_of_corpus(const ClipList *clips, int64_t first) {
    Range run = {first, first};
    while (run.end < clips->count && clips->items[run.end].corpus == clips->items[first].corpus)
        run.end++;
    return run;
}

bool are_of_one_file(const ClipList *clips, Clip a, Clip b) {
    const Listing *listing = &recordings_of(clips, a)->listing;
    return a.corpus == b.corpus &&
           (a.recording == b.recording ||
            in_same_file(listing_entry(listing, a.recording), listing_entry(listing, b.recording)));
}
