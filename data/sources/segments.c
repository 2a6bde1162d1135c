#include "data/sources/segments.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/file_facts.h"

#include <math.h>

enum { FEWEST_SAMPLES = 400 /* one frame of the model */ };

#define OVERSHOOT 0.5 /* seconds by which a segment may pass its file's end, as in Kaldi */
#define ROUNDING 0.02

int64_t samples_in(double seconds) {
    return seconds > 0 && seconds <= EMPTY_SEGMENT ? 1 : (int64_t)(seconds * SAMPLE_RATE + 0.5);
}

/* For each unit, how many of the sampled segments would then ... */
typedef struct {
    int64_t fit[UNIT_SAMPLES + 1];         /* lie inside their files */
    int64_t fill[UNIT_SAMPLES + 1];        /* be just as long as their files */
    int64_t as_duration[UNIT_SAMPLES + 1]; /* be as many seconds long as their duration says */
    int64_t count;
    int64_t contradicted; /* as samples, by a duration that is not the whole file's either */
    int64_t outside;      /* as samples, they start past the end */
    int64_t misfit;       /* an entry that does not lie inside its file as seconds */
} Evidence;

/* Durations are often rounded to a tenth, or to whole seconds. */
static bool is_as_long(double seconds, double duration) {
    return duration > 0 && fabs(seconds - duration) <= (duration == floor(duration) ? 0.5 : 0.05) + ROUNDING;
}

/* A duration proves a unit even if the file has been cut short. But one in the same numbers as its segment,
 * or that of the whole file, may agree by chance. */
static void weigh_segment(Evidence *evidence, Segment segment, AudioFacts facts) {
    const double per_second[] = {[UNIT_SECONDS] = 1, [UNIT_MILLISECONDS] = 1000, [UNIT_SAMPLES] = facts.rate};
    const double file = seconds_of_file(facts);
    const bool is_files = is_as_long(file, segment.duration);
    evidence->count++;
    for (TimeUnit unit = UNIT_SECONDS; unit <= UNIT_SAMPLES; unit++) {
        const double start = segment.start / per_second[unit], length = segment.length / per_second[unit];
        const bool fits = start < file && start + length <= file + OVERSHOOT,
                   agrees = is_as_long(length, segment.duration);
        evidence->fit[unit] += fits;
        evidence->fill[unit] += fills_file(length, facts);
        evidence->as_duration[unit] += agrees && (fits || (unit != UNIT_SECONDS && !is_files));
        if (unit == UNIT_SECONDS && !fits)
            evidence->misfit = segment.entry;
    }
    const bool may_be_segments =
        segment.length > 0 && segment.duration > 0 && segment.duration < file && !is_files;
    evidence->contradicted += may_be_segments && !is_as_long(segment.length / facts.rate, segment.duration);
    evidence->outside += segment.start >= (double)facts.frames;
}

/* From each part of the manifest, the segment that ends last. */
static Evidence gather_evidence(const Segments *segments, const Listing *listing) {
    const int64_t parts = min64(segments->count, SAMPLED_FILES);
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

static double longest_of(const Segments *segments) {
    double longest = 0;
    for (int64_t i = 0; i < segments->count; i++)
        longest = fmax(longest, segments->items[i].length);
    return longest;
}

static bool could_be_samples(const Segments *segments) {
    const double longest = longest_of(segments);
    return !segments->has_fractions && (longest >= FEWEST_SAMPLES || longest <= EMPTY_SEGMENT);
}

static bool is_most(int64_t count, const Evidence *evidence) {
    return 2 * count > evidence->count;
}

static bool refuse_unit(const Segments *segments, const char *place, const char *reason, Error *error) {
    return FAIL(
        error,
        "%s: %s, so the unit of \"%s\" is unclear. Give it in the names of the columns, as in start_ms, "
        "start_samples or start_seconds",
        place, reason, segments->start_name.chars);
}

/* SpeechBrain's "start" and "stop" are samples, unless something speaks against that. */
static bool settle_as_samples(Segments *segments, const Evidence *evidence, const char *manifest,
                              Error *error) {
    segments->unit = UNIT_SAMPLES;
    if (is_most(evidence->contradicted, evidence))
        return refuse_unit(segments, manifest,
                           "as samples of these files, the segments do not have the stated durations", error);
    if (is_most(evidence->outside, evidence))
        return refuse_unit(segments, manifest,
                           "as samples at their files' rate, most segments start past the end", error);
    const double longest = longest_of(segments);
    if (evidence->count > 0 && evidence->fit[UNIT_MILLISECONDS] == evidence->count &&
        longest >= FEWEST_SAMPLES && longest < SAMPLE_RATE)
        return refuse_unit(segments, manifest,
                           "the segments would be very short as samples, and fit their files as milliseconds",
                           error);
    return true;
}

/* Numbers that fit as seconds are seconds: in a smaller unit they would use a thousandth of each file.
 * Missing files, and segments that do not fit, are left to indexing. */
static bool settle_unit(Segments *segments, const Evidence *evidence, const Listing *listing, Error *error) {
    const char *manifest = listing->manifests.items[0];
    for (segments->unit = UNIT_SECONDS; segments->unit <= UNIT_SAMPLES; segments->unit++)
        if (is_most(evidence->as_duration[segments->unit], evidence))
            return true;
    const bool is_speechbrains = segments->convention == CONVENTION_SPEECHBRAIN;
    if (is_speechbrains && could_be_samples(segments))
        return settle_as_samples(segments, evidence, manifest, error);
    if (is_speechbrains && segments->has_fractions && !segments->has_sure_fractions)
        return refuse_unit(segments, manifest,
                           "the numbers may be seconds, or samples in thousands as in 16,000", error);
    segments->unit = UNIT_SECONDS;
    const bool some_fit = segments->has_sure_fractions && evidence->fit[UNIT_SECONDS] > 0;
    if (evidence->count == 0 || some_fit || is_most(evidence->fit[UNIT_SECONDS], evidence))
        return true;
    segments->unit = UNIT_SAMPLES;
    const bool only_samples_fit = is_most(evidence->fit[UNIT_SAMPLES], evidence) &&
                                  !is_most(evidence->fit[UNIT_MILLISECONDS], evidence);
    return (only_samples_fit && could_be_samples(segments)) ||
           refuse_unit(segments, written_at(listing, listing_entry(listing, evidence->misfit)).chars,
                       "as seconds, the segment is beyond the end of its file", error);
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

bool settle_segments(Segments *segments, Listing *listing, Error *error) {
    if (segments->count == 0)
        return true;
    const Evidence evidence = gather_evidence(segments, listing);
    if (are_cut_already(&evidence)) {
        log_note("%s: the files are as long as their segments, so they have been cut already. They are read "
                 "whole, and \"%s\" is not used",
                 listing->manifests.items[0], segments->start_name.chars);
        segments->unit = UNIT_UNSTATED;
        return true;
    }
    return (segments->unit || settle_unit(segments, &evidence, listing, error)) &&
           apply_unit(segments, listing, error);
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
