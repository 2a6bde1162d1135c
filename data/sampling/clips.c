#include "data/sampling/clips.h"

#include "base/alloc.h"
#include "base/keyed.h"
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

/* The clips in the fraction, and the lowest in any case, in order of identity. */
static Keyed *find_candidates(const ClipList *clips, Range run, double fraction, int64_t *count) {
    int64_t capacity = 1;
    Keyed *candidates = NEW(Keyed, capacity), lowest = {UINT64_MAX, run.begin};
    *count = 0;
    for (int64_t i = run.begin; i < run.end; i++) {
        const Keyed candidate = {clip_identity(clips, i), i};
        if (candidate.key < lowest.key)
            lowest = candidate;
        if ((double)candidate.key * 0x1p-64 < fraction) {
            RESERVE(candidates, capacity, *count + 1);
            candidates[(*count)++] = candidate;
        }
    }
    if (*count == 0)
        candidates[(*count)++] = lowest;
    sort_keyed(candidates, *count);
    return candidates;
}

/* Of one corpus's run of clips. Leaves a length of 0 in the place of each that it takes. */
static void hold_out_of(ClipList *clips, Range run, double fraction, int64_t max_samples, ClipList *held) {
    int64_t count, samples = 0;
    Keyed *candidates = find_candidates(clips, run, fraction, &count);
    for (int64_t i = 0; i < min64(count, run.end - run.begin - 1); i++) {
        Clip *clip = &clips->items[candidates[i].index];
        samples += clip->length;
        if (samples > max_samples)
            break;
        APPEND(held, *clip);
        clip->length = 0;
    }
    free(candidates);
}

ClipList hold_out(ClipList *clips, double fraction, int64_t max_samples) {
    ClipList held = {clips->recordings, clips->corpora, .labels = clips->labels,
                     .are_whole = clips->are_whole};
    for (Range run = {0, 0}; fraction > 0 && run.begin < clips->count; run.begin = run.end) {
        while (run.end < clips->count && clips->items[run.end].corpus == clips->items[run.begin].corpus)
            run.end++;
        hold_out_of(clips, run, fraction, max_samples / clips->corpora, &held);
    }
    drop_empty_clips(clips);
    return held;
}
