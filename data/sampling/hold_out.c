#include "data/sampling/hold_out.h"

#include "base/alloc.h"
#include "base/key_index.h"
#include "base/keyed.h"
#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const ClipList *clips;
    Range run; /* of one corpus */
    double fraction;
    int64_t max_samples;
} Choice;

typedef struct {
    Keyed *items;
    int64_t count, capacity;
} Candidates;

static bool is_within(uint64_t identity, double fraction) {
    return (double)identity * 0x1p-64 < fraction;
}

/* ---- Single clips ---- */

/* Those in the fraction, and the lowest in any case, in order of identity. */
static Candidates candidate_clips(const Choice *choice) {
    Candidates candidates = {0};
    Keyed lowest = {UINT64_MAX, choice->run.begin};
    for (int64_t i = choice->run.begin; i < choice->run.end; i++) {
        const Keyed candidate = {clip_identity(choice->clips, i), i};
        if (candidate.key < lowest.key)
            lowest = candidate;
        if (is_within(candidate.key, choice->fraction))
            APPEND(&candidates, candidate);
    }
    if (candidates.count == 0)
        APPEND(&candidates, lowest);
    sort_keyed(candidates.items, candidates.count);
    return candidates;
}

static void take_clips(const Choice *choice, ClipList *held) {
    const Candidates candidates = candidate_clips(choice);
    const int64_t most = min64(candidates.count, choice->run.end - choice->run.begin - 1);
    for (int64_t i = 0, samples = 0; i < most; i++) {
        const Clip clip = choice->clips->items[candidates.items[i].index];
        samples += clip.length;
        if (samples > choice->max_samples)
            break;
        APPEND(held, clip);
    }
    free(candidates.items);
}

/* ---- Whole files ---- */

/* A file, and those that seem to be its copies. */
typedef struct {
    int64_t first_clip, samples;
} File;

typedef struct {
    File *items;
    int64_t count, capacity;
    Candidates order;
    int64_t all_samples; /* of the corpus */
} Files;

static bool starts_file(const Choice *choice, int64_t i) {
    return i == choice->run.begin ||
           !are_of_one_file(choice->clips, choice->clips->items[i - 1], choice->clips->items[i]);
}

/* Enough of the lowest to choose from. */
static Files candidate_files(const Choice *choice) {
    enum { SPARE_FILES = 64, NO_CANDIDATE = -2 };
    int64_t count = 0;
    for (int64_t i = choice->run.begin; i < choice->run.end; i++)
        count += starts_file(choice, i);
    const double share = 2 * choice->fraction + SPARE_FILES / (double)count;
    Files files = {0};
    RESERVE(files.items, files.capacity, SPARE_FILES);
    KeyIndex by_signature = {0};
    int32_t own = NOT_INDEXED, *place = &own;
    for (int64_t i = choice->run.begin; i < choice->run.end; i++) {
        const Clip clip = choice->clips->items[i];
        if (starts_file(choice, i)) {
            const uint32_t signature =
                recording_signature(recordings_of(choice->clips, clip), clip.recording);
            own = NOT_INDEXED;
            place = signature ? key_index_entry(&by_signature, extend_key(0, signature)) : &own;
        }
        if (*place == NOT_INDEXED) {
            const Keyed candidate = {clip_identity(choice->clips, i), files.count};
            *place = is_within(candidate.key, share) ? (int32_t)files.count : NO_CANDIDATE;
            if (*place >= 0) {
                APPEND(&files.order, candidate);
                APPEND(&files, (File){i});
            }
        }
        if (*place >= 0)
            files.items[*place].samples += clip.length;
        files.all_samples += clip.length;
    }
    key_index_free(&by_signature);
    if (files.count > 0)
        sort_keyed(files.order.items, files.count);
    return files;
}

/* Long files differ much in length, so the amount is kept between half and twice what is asked for, or else
 * one file more. A corpus has too few files if that cannot be done without a large part of it. */
static bool take_files(const Choice *choice, ClipList *held) {
    const double large_part = 0.15;
    const Files files = candidate_files(choice);
    const double all = (double)files.all_samples, largest = all * fmax(large_part, choice->fraction / 2),
                 wanted = fmin(all * choice->fraction, (double)choice->max_samples);
    const int64_t before = held->count;
    int64_t samples = 0;
    for (const Keyed *next = files.order.items; next && next < files.order.items + files.count; next++) {
        const File file = files.items[next->index];
        if ((double)samples >= (is_within(next->key, choice->fraction) ? 2 * wanted : wanted / 2))
            break;
        if ((double)file.samples <= largest &&
            samples + file.samples <= min64(choice->max_samples, files.all_samples - 1)) {
            APPEND(held, choice->clips->items[file.first_clip]);
            samples += file.samples;
        }
    }
    const bool are_enough = (double)samples >= wanted / 2;
    if (!are_enough)
        held->count = before;
    free(files.items);
    free(files.order.items);
    return are_enough;
}

static HoldOut choose(const ClipList *clips, double fraction, int64_t max_samples, bool tries_files) {
    HoldOut held = {clip_list_like(clips), clip_list_like(clips)};
    for (int64_t first = 0; fraction > 0 && first < clips->count;) {
        const Choice choice = {clips, run_of_corpus(clips, first), fraction, max_samples / clips->corpora};
        if (!tries_files || !take_files(&choice, &held.files))
            take_clips(&choice, &held.clips);
        first = choice.run.end;
    }
    return held;
}

HoldOut choose_hold_out(const ClipList *clips, double fraction, int64_t max_samples) {
    return choose(clips, fraction, max_samples, true);
}

HoldOut choose_single_clips(const ClipList *clips, double fraction, int64_t max_samples) {
    return choose(clips, fraction, max_samples, false);
}
