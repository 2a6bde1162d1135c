#include "data/recordings/measure.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/numbers.h"
#include "base/outage.h"

#include <stdlib.h>

enum { ROUNDING = SAMPLE_RATE / 100 };      /* manifests give seconds to two places */
enum { LONGEST_OVERRUN = SAMPLE_RATE / 2 }; /* of a segment, as in Kaldi */
enum { ONE_MAY_DISAGREE_IN = 100 };

int64_t *first_entries(const Listing *listing, int64_t *files) {
    int64_t *entries = NEW(int64_t, listing->count);
    *files = 0;
    for (int64_t i = 0; i < listing->count; i++)
        if (i == 0 || !in_same_file(listing_entry(listing, i - 1), listing_entry(listing, i)))
            entries[(*files)++] = i;
    return entries;
}

typedef struct {
    const Listing *listing;
    int64_t entry;
    Measurements cache;
    Measurement *result;
    bool is_new; /* to the cache */
} Measuring;

static AudioProblem try_measuring(void *context, int *cause) {
    Measuring *measuring = context;
    const ListedFile entry = listing_entry(measuring->listing, measuring->entry);
    const Phrase path = file_of(measuring->listing, entry);
    Sighting seen = {0};
    const AudioFile file = audio_file_of(measuring->listing, entry, path.chars, &seen);
    const Measurement *cached = measuring->cache.count > 0 && stat(file.path, &seen.status) == 0
                                    ? cache_find(measuring->cache, cache_key(file, &seen.status))
                                    : NULL;
    if (cached) {
        *measuring->result = *cached;
    } else {
        AudioFacts facts;
        const AudioProblem problem = audio_measure(file, &facts);
        const uint64_t key = cache_key(file, &seen.status);
        *measuring->result =
            problem ? failed_measurement(key, problem) : (Measurement){key, facts, seen.signature};
    }
    activity_pulse();
    measuring->is_new = !cached && measuring->result->key != 0;
    *cause = seen.cause;
    return measured_problem(*measuring->result);
}

bool measure_entry(const Listing *listing, int64_t index, Measurements cache, Measurement *result) {
    Measuring measuring = {listing, index, cache, result};
    int cause;
    try_measuring(&measuring, &cause);
    return measuring.is_new;
}

/* ---- Files that did not open ---- */

/* Whether there is reason to think that the file is there. A manifest may name one that never was, and a link
 * in a folder may lead nowhere. */
static bool is_expected(const Listing *listing, int64_t index, Measurement measured) {
    const AudioProblem problem = measured_problem(measured);
    if (problem != AUDIO_MISSING)
        return problem != AUDIO_FORBIDDEN && problem != AUDIO_UNOPENABLE;
    const ListedFile entry = listing_entry(listing, index);
    if (entry.member.archive)
        return true;
    struct stat link;
    return listing->is_scanned && !entry.label /* or it may be a transcript alone */ &&
           (lstat(file_of(listing, entry).chars, &link) != 0 || !S_ISLNK(link.st_mode));
}

/* From each part of the files, the first that is expected, or that `has_opened`. */
static void choose_witnesses(Witnesses *witnesses, const Listing *listing, const int64_t *entries,
                             Measurements files, bool has_opened) {
    witnesses->count = 0;
    for (int64_t part = 0; part < MAX_WITNESSES; part++) {
        const Range run = share_of(files.count, part, MAX_WITNESSES);
        for (int64_t i = run.begin; i < run.end; i++)
            if (has_opened ? !is_transient(measured_problem(files.items[i]))
                           : is_expected(listing, entries[i], files.items[i])) {
                witnesses->entries[witnesses->count++] = entries[i];
                break;
            }
    }
}

static bool any_is_unsettled(Measurements files) {
    for (int64_t i = 0; i < files.count; i++)
        if (is_transient(measured_problem(files.items[i])))
            return true;
    return false;
}

/* A file that is not expected gets no time of its own, so that a manifest with gaps starts at once. But it
 * may have been tried during an outage, so it is tried again, until a round changes nothing and the rest
 * open. */
int64_t settle_measurements(const Listing *listing, const int64_t *entries, Measurements cache,
                            Measurements files) {
    Witnesses expected = {0}, opened = {0};
    bool *was_lost = NEW(bool, files.count);
    int64_t gained = 0;
    for (int64_t recovered = 1, round = 0; (recovered > 0 || round < 2) && any_is_unsettled(files); round++) {
        choose_witnesses(&expected, listing, entries, files, false);
        choose_witnesses(&opened, listing, entries, files, true);
        if (!wait_for_witnesses(listing, &opened))
            break;
        recovered = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : gained, recovered)
        for (int64_t i = 0; i < files.count; i++) {
            Error ignored;
            if (!is_transient(measured_problem(files.items[i])) || outage_given_up(&ignored))
                continue;
            Measuring measuring = {listing, entries[i], cache, &files.items[i]};
            const bool is_waited_for = !was_lost[i] && is_expected(listing, entries[i], files.items[i]);
            const bool failed = is_transient(attempt_patiently(listing, &expected, entries[i], !is_waited_for,
                                                               (Attempt){try_measuring, &measuring}));
            was_lost[i] |= failed && is_waited_for;
            recovered += !failed;
            gained += measuring.is_new;
        }
    }
    free(was_lost);
    return gained;
}

/* ---- Lengths ---- */

static int64_t claim_in_samples(const Listing *listing, int64_t claim, int64_t rate) {
    return listing->in_frames ? claim * SAMPLE_RATE / rate : claim;
}

/* From a start to the end of the file. */
static int64_t samples_left(AudioFacts facts, int64_t start) {
    return max64(facts.frames * SAMPLE_RATE / facts.rate - start, 0);
}

/* Puts an entry's start and length, which are still as the listing claimed them, in samples at 16 kHz. */
static void convert_claims(Recordings *recordings, int64_t index, int64_t rate) {
    const Listing *listing = &recordings->listing;
    recordings->lengths[index] = claim_in_samples(listing, recordings->lengths[index], rate);
    if (listing->starts)
        listing->starts[index] = claim_in_samples(listing, listing->starts[index], rate);
}

/* The only channel of a file needs no name. */
static void check_channel(Recordings *recordings, int64_t index, int64_t channels) {
    Listing *listing = &recordings->listing;
    const ListedFile entry = listing_entry(listing, index);
    if (channel_to_read(listing, entry) > channels)
        skip_recording(recordings, index, AUDIO_NO_CHANNEL);
    else if (entry.channel && channels == 1 && listing->usual_channel <= 1)
        listing->channels[index] = 0;
}

/* What is missing from a clip may be what its label says. */
static void check_wholeness(Recordings *recordings, int64_t index, bool is_cut, int64_t claimed,
                            int64_t left) {
    const Listing *listing = &recordings->listing;
    const bool is_segment = listing->lengths_cut && claimed > 0;
    if (!has_label(listing_entry(listing, index)))
        return;
    if (is_cut && (!is_segment || claimed > left))
        skip_recording(recordings, index, AUDIO_TRUNCATED);
    else if (is_segment && listing->starts && claimed > left + LONGEST_OVERRUN)
        skip_recording(recordings, index, AUDIO_SHORTER);
}

Recordings recordings_from_headers(Listing listing, const int64_t *entries, Measurements files) {
    Recordings recordings = recordings_create(listing);
    choose_witnesses(&recordings.watch->witnesses, &listing, entries, files, true);
    for (int64_t i = 0, file = 0; i < recordings.count; i++) {
        file += file + 1 < files.count && entries[file + 1] == i;
        const Measurement measured = files.items[file];
        if (measured_problem(measured)) {
            recordings.lengths[i] = 0;
            skip_recording(&recordings, i, measured_problem(measured));
            continue;
        }
        recordings.watch->signatures[i] = (uint32_t)measured.signature;
        convert_claims(&recordings, i, measured.facts.rate);
        const int64_t claimed = recordings.lengths[i],
                      left = samples_left(measured.facts, recording_start(&recordings, i));
        const bool is_part = listing.lengths_cut && claimed > 0 && claimed < left - ROUNDING;
        recordings.lengths[i] = is_part ? claimed : left;
        check_wholeness(&recordings, i, measured.facts.is_cut, claimed, left);
        check_channel(&recordings, i, measured.facts.channels);
    }
    return recordings;
}

bool claims_every_length(const Listing *listing) {
    for (int64_t i = 0; i < listing->count; i++)
        if (listing->lengths[i] == 0)
            return false;
    return true;
}

bool recordings_from_claims(Listing listing, const int64_t *entries, Measurements sample,
                            Recordings *recordings) {
    int64_t rate = 0, agreeing = 0, readable = 0;
    bool rounded_up = false;
    for (int64_t i = 0; i < sample.count; i++) {
        if (measured_problem(sample.items[i]))
            continue;
        const AudioFacts facts = sample.items[i].facts;
        if (listing.in_frames && rate && rate != facts.rate)
            return false;
        rate = facts.rate;
        const ListedFile entry = listing_entry(&listing, entries[i]);
        const int64_t over = claim_in_samples(&listing, entry.length, rate) -
                             samples_left(facts, claim_in_samples(&listing, entry.start, rate));
        const bool agrees = over <= ROUNDING && (listing.lengths_cut || over >= -ROUNDING);
        rounded_up |= agrees && over > 0;
        agreeing += agrees;
        readable++;
    }
    if (rate == 0 || readable <= sample.count / 2 || readable - agreeing > readable / ONE_MAY_DISAGREE_IN)
        return false;
    *recordings = recordings_create(listing);
    choose_witnesses(&recordings->watch->witnesses, &listing, entries, sample, true);
    for (int64_t i = 0; i < recordings->count; i++) {
        convert_claims(recordings, i, rate);
        if (rounded_up) /* or else every other clip would turn out short */
            recordings->lengths[i] = max64(recordings->lengths[i] - ROUNDING, 0);
    }
    return true;
}
