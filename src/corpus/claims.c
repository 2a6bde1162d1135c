#include "src/corpus/claims.h"

#include "base/log.h"
#include "base/numbers.h"

#include <math.h>

/* People round durations, even to whole seconds. Kaldi lets a segment run half a second over. */
#define FAR_SECONDS 0.5
#define FAR_SHARE 0.05

static void check_entry(const Listing *listing, int64_t index, AudioFacts facts, ClaimFindings *findings) {
    const ListedFile entry = listing_entry(listing, index);
    const double per_second = listing->in_frames ? facts.rate : SAMPLE_RATE,
                 file = (double)facts.frames / facts.rate;
    const double start = (double)entry.start / per_second, length = (double)entry.length / per_second;
    const bool is_far = listing->marks_segments
                            ? start + length > file + FAR_SECONDS || (start > 0 && start >= file)
                            : length > 0 && fabs(length - file) > fmax(FAR_SECONDS, FAR_SHARE * file);
    findings->checked++;
    if (!is_far || findings->count++ > 0)
        return;
    const Phrase claim = listing->marks_segments
                             ? phrase("the segment runs from %.2f to %.2f s", start, start + length)
                             : phrase("the stated duration is %.2f s", length);
    const char *outcome = listing->marks_segments                 ? "only the part inside it is used"
                          : listing->lengths_cut && length < file ? "only its beginning is used"
                                                                  : "it is used whole";
    findings->first = phrase("%s: %s, but %s is %.2f s long, so %s", written_at(listing, entry).chars,
                             claim.chars, entry.name, file, outcome);
}

ClaimFindings check_claims(const Listing *listing, const int64_t *entries, Measurements files,
                           bool is_sample) {
    ClaimFindings findings = {0};
    for (int64_t file = 0; listing->places && file < files.count; file++) {
        const int64_t end = is_sample                ? entries[file] + 1
                            : file + 1 < files.count ? entries[file + 1]
                                                     : listing->count;
        for (int64_t i = entries[file]; i < end && !measured_problem(files.items[file]); i++)
            check_entry(listing, i, files.items[file].facts, &findings);
    }
    return findings;
}

void warn_of_claims(const ClaimFindings *findings) {
    if (findings->count > 0)
        log_warning("%s (%s of the %s lines that were checked %s so far off)", findings->first.chars,
                    with_commas(findings->count).chars, with_commas(findings->checked).chars,
                    findings->count == 1 ? "is" : "are");
}
