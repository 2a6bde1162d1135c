#include "data/sources/segments.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "data/audio/audio.h"

#include <math.h>

enum { SAMPLED_SEGMENTS = 32, FEWEST_SAMPLES = 400 /* one frame of the model */ };

#define OVERSHOOT 0.5 /* seconds by which a segment may pass its file's end, as in Kaldi */
#define ROUNDING 0.02

int64_t samples_in(double seconds) {
    return seconds > 0 && seconds <= EMPTY_SEGMENT ? 1 : (int64_t)(seconds * SAMPLE_RATE + 0.5);
}

static bool measure_file(const Listing *listing, int64_t index, AudioFacts *facts) {
    const ListedFile entry = listing_entry(listing, index);
    const Phrase path = file_of(listing, entry);
    Sighting seen = {0};
    Wait wait = {0};
    AudioProblem problem;
    do
        problem =
            audio_measure((AudioFile){path.chars, entry.member.offset, entry.member.size, &seen}, facts);
    while (should_retry(&wait, path.chars, problem ? seen.cause : 0));
    return problem == AUDIO_OK;
}

/* For each unit, how many of the sampled segments would then ... */
typedef struct {
    int64_t fit[UNIT_SAMPLES + 1];         /* lie inside their files */
    int64_t fill[UNIT_SAMPLES + 1];        /* be just as long as their files */
    int64_t as_duration[UNIT_SAMPLES + 1]; /* be as many seconds long as their duration says */
    int64_t count;
    int64_t misfit; /* an entry that does not lie inside its file as seconds */
} Evidence;

static void weigh_segment(Evidence *evidence, Segment segment, AudioFacts facts) {
    const double per_second[] = {[UNIT_SECONDS] = 1, [UNIT_MILLISECONDS] = 1000, [UNIT_SAMPLES] = facts.rate};
    const double file = (double)facts.frames / facts.rate;
    evidence->count++;
    for (TimeUnit unit = UNIT_SECONDS; unit <= UNIT_SAMPLES; unit++) {
        const double start = segment.start / per_second[unit], length = segment.length / per_second[unit];
        const bool fits = start < file && start + length <= file + OVERSHOOT;
        evidence->fit[unit] += fits;
        evidence->fill[unit] += fabs(length - file) <= 4 * ROUNDING; /* codecs pad the ends */
        evidence->as_duration[unit] += segment.duration > 0 && fabs(length - segment.duration) <= ROUNDING;
        if (unit == UNIT_SECONDS && !fits)
            evidence->misfit = segment.entry;
    }
}

/* From each part of the manifest, the segment that ends last. */
static Evidence gather_evidence(const Segments *segments, const Listing *listing) {
    const int64_t parts = min64(segments->count, SAMPLED_SEGMENTS);
    Evidence evidence = {.misfit = segments->items[0].entry};
    for (int64_t part = 0; part < parts; part++) {
        const Range range = share_of(segments->count, part, parts);
        Segment last = segments->items[range.begin];
        for (int64_t i = range.begin; i < range.end; i++)
            if (segments->items[i].start + segments->items[i].length > last.start + last.length)
                last = segments->items[i];
        AudioFacts facts;
        if (measure_file(listing, last.entry, &facts))
            weigh_segment(&evidence, last, facts);
    }
    return evidence;
}

static bool could_be_samples(const Segments *segments) {
    double longest = 0;
    for (int64_t i = 0; i < segments->count; i++)
        longest = fmax(longest, segments->items[i].length);
    return !segments->has_fractions && (longest >= FEWEST_SAMPLES || longest <= EMPTY_SEGMENT);
}

/* The unit in which most fit their files and are as long as their stated durations, if there is one. */
static TimeUnit unit_by_durations(const Evidence *evidence) {
    for (TimeUnit unit = UNIT_SECONDS; unit <= UNIT_SAMPLES; unit++)
        if (2 * evidence->fit[unit] > evidence->count && 2 * evidence->as_duration[unit] > evidence->count)
            return unit;
    return UNIT_UNSTATED;
}

/* Numbers that fit as seconds are seconds: in a smaller unit they would use a thousandth of each file. */
static TimeUnit unit_by_evidence(const Segments *segments, const Evidence *evidence) {
    const int64_t half = evidence->count / 2;
    if (unit_by_durations(evidence))
        return unit_by_durations(evidence);
    if (evidence->count == 0 || evidence->fit[UNIT_SECONDS] > half) /* indexing tells of missing files */
        return UNIT_SECONDS;
    const bool only_samples_fit =
        evidence->fit[UNIT_SAMPLES] > half && evidence->fit[UNIT_MILLISECONDS] <= half;
    return only_samples_fit && could_be_samples(segments) ? UNIT_SAMPLES : UNIT_UNSTATED;
}

/* Corpora of clips often keep the times at which each was cut from its recording. */
static bool are_cut_already(const Evidence *evidence) {
    for (TimeUnit unit = UNIT_SECONDS; unit <= UNIT_SAMPLES; unit++)
        if (evidence->fill[unit] == evidence->count && evidence->fit[unit] < evidence->count)
            return true;
    return false;
}

static bool apply_unit(const Segments *segments, Listing *listing, Error *error) {
    listing->in_frames = segments->unit == UNIT_SAMPLES;
    for (int64_t i = 0; listing->in_frames && i < listing->count; i++)
        listing->lengths[i] = 0; /* a row without a segment may have stated seconds */
    const double per_second = segments->unit == UNIT_MILLISECONDS ? 1000 : 1;
    for (const Segment *segment = segments->items; segment < segments->items + segments->count; segment++) {
        const double start = segment->start / per_second, length = segment->length / per_second;
        if (!listing->in_frames && start + length > 2 * MAX_SECONDS)
            return FAIL(error, "%s: the segment is beyond the limit of %.0f seconds",
                        written_at(listing, listing_entry(listing, segment->entry)).chars, MAX_SECONDS);
        if (start > 0 && !listing->starts)
            listing->starts = NEW(int64_t, listing->capacity);
        if (start > 0)
            listing->starts[segment->entry] = listing->in_frames ? (int64_t)start : samples_in(start);
        listing->lengths[segment->entry] = listing->in_frames ? (int64_t)ceil(length) : samples_in(length);
    }
    return true;
}

/* "start" and "stop" stay in samples wherever they can be, whatever their durations say. */
static bool settle_as_samples(Segments *segments, Listing *listing, Error *error) {
    const Evidence evidence =
        segments->items[0].duration > 0 ? gather_evidence(segments, listing) : (Evidence){0};
    const TimeUnit suggested = unit_by_durations(&evidence);
    if (suggested && suggested != UNIT_SAMPLES)
        log_warning(
            "%s: \"start\" and \"stop\" are read as samples, but the durations suggest another unit; if so, "
            "name them as in start_ms and stop_ms",
            listing->manifests.items[0]);
    segments->unit = UNIT_SAMPLES;
    return apply_unit(segments, listing, error);
}

bool settle_segments(Segments *segments, Listing *listing, Error *error) {
    if (segments->count == 0)
        return true;
    const char *name = segments->start_name.chars, *manifest = listing->manifests.items[0];
    const bool is_speechbrains = segments->convention == CONVENTION_SPEECHBRAIN;
    if (is_speechbrains && (segments->unit || could_be_samples(segments)))
        return settle_as_samples(segments, listing, error);
    const Evidence evidence = gather_evidence(segments, listing);
    if (are_cut_already(&evidence)) {
        log_warning(
            "%s: the files are as long as their segments, so they have been cut already. They are read "
            "whole, and \"%s\" is not used",
            manifest, name);
        segments->unit = UNIT_UNSTATED;
        return true;
    }
    if (!segments->unit)
        segments->unit = unit_by_evidence(segments, &evidence);
    if (!segments->unit)
        return FAIL(
            error,
            "%s: as seconds, the segment is beyond the end of its file, so the unit of \"%s\" is unclear. "
            "Give it in the names of the columns, as in start_ms, start_samples or start_seconds",
            written_at(listing, listing_entry(listing, evidence.misfit)).chars, name);
    if (is_speechbrains && segments->has_fractions && !segments->has_sure_fractions &&
        !unit_by_durations(&evidence))
        log_warning("%s: \"%s\" and \"stop\" are read as seconds; if they are samples in thousands, as in "
                    "16,000, write "
                    "them without the mark",
                    manifest, name);
    else if (is_speechbrains)
        log_note("%s: \"%s\" and \"stop\" cannot be counts of samples, so they are read as times", manifest,
                 name);
    return apply_unit(segments, listing, error);
}

bool check_channels_count_from_zero(const Listing *listing, Error *error) {
    int64_t first[3] = {-1, -1, -1}; /* the entries that pick the channels 0, 1 and 2 */
    for (int64_t i = listing->count - 1; listing->channels && i >= 0; i--)
        if (listing->channels[i] >= 1 && listing->channels[i] <= COUNT_OF(first))
            first[listing->channels[i] - 1] = i;
    AudioFacts facts;
    if (first[0] < 0 && first[1] >= 0 && first[2] >= 0 && measure_file(listing, first[2], &facts) &&
        facts.channels == 2)
        return FAIL(
            error,
            "%s: the file has no channel 2, so \"channel\" seems to count from 1; write 0 and 1, or A and B",
            written_at(listing, listing_entry(listing, first[2])).chars);
    return true;
}
