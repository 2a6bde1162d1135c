#include "src/corpus/claims.h"

#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/file_facts.h"

#include <math.h>

/* People round durations, even to whole seconds. Kaldi lets a segment run half a second over. */
#define FAR_SECONDS 0.5
#define FAR_SHARE 0.05
#define WHOLE_SECOND 1.0

/* In seconds. */
typedef struct {
    double start, length, file;
} Claim;

static Phrase describe_claim(const Listing *listing, ListedFile entry, Claim claim) {
    const Phrase stated = listing->marks_segments ? phrase("the segment runs from %.2f to %.2f s",
                                                           claim.start, claim.start + claim.length)
                                                  : phrase("the stated duration is %.2f s", claim.length);
    return phrase("%s: %s, but %s is %.2f s long", written_at(listing, entry).chars, stated.chars, entry.name,
                  claim.file);
}

/* A duration that is short of its file may be a segment's. NeMo's is one, and a count of samples never is. */
static bool is_harmful(const Listing *listing, Claim claim) {
    return listing->marks_segments ||
           (!listing->lengths_cut && !listing->in_frames && claim.length < claim.file - WHOLE_SECOND);
}

static void check_entry(const Listing *listing, int64_t index, AudioFacts facts, ClaimFindings *findings) {
    const ListedFile entry = listing_entry(listing, index);
    const double per_second = listing->in_frames ? facts.rate : SAMPLE_RATE;
    const Claim claim = {(double)entry.start / per_second, (double)entry.length / per_second,
                         seconds_of_file(facts)};
    const bool is_outside = claim.start > 0 && claim.start >= claim.file;
    const bool is_far =
        listing->marks_segments
            ? claim.start + claim.length > claim.file + FAR_SECONDS || is_outside
            : claim.length > 0 && fabs(claim.length - claim.file) > fmax(FAR_SECONDS, FAR_SHARE * claim.file);
    findings->checked.lines++;
    if (listing->mixes_two && !entry.channel && facts.channels > 2)
        findings->wide_mix = index;
    if (!is_far)
        return;
    findings->outside.lines += is_outside;
    if (is_harmful(listing, claim) && findings->harmful.lines++ == 0)
        findings->first_harmful = describe_claim(listing, entry, claim);
    const char *outcome = listing->marks_segments ? ""
                          : listing->lengths_cut && claim.length < claim.file
                              ? ", so only its beginning is used"
                              : ", so it is used whole";
    if (findings->far_lines++ == 0)
        findings->first = phrase("%s%s", describe_claim(listing, entry, claim).chars, outcome);
}

ClaimFindings check_claims(const Listing *listing, const int64_t *entries, Measurements files,
                           bool is_sample) {
    ClaimFindings findings = {.wide_mix = -1};
    for (int64_t file = 0; listing->places && file < files.count; file++) {
        const int64_t end = is_sample                ? entries[file] + 1
                            : file + 1 < files.count ? entries[file + 1]
                                                     : listing->count;
        const AudioProblem problem = measured_problem(files.items[file]);
        findings.finds_files |= problem != AUDIO_MISSING;
        if (problem)
            continue;
        const int64_t harmful = findings.harmful.lines, outside = findings.outside.lines;
        for (int64_t i = entries[file]; i < end; i++)
            check_entry(listing, i, files.items[file].facts, &findings);
        findings.checked.files++;
        findings.harmful.files += findings.harmful.lines > harmful;
        findings.outside.files += findings.outside.lines > outside;
    }
    return findings;
}

/* A wrong unit shows in most files. One recording may have been cut short anywhere, so it counts only if
 * hardly a line fits it. */
static bool is_misread(const ClaimFindings *findings) {
    const ClaimCount all = findings->checked, harmful = findings->harmful;
    if (2 * harmful.files <= all.files)
        return false;
    if (harmful.files == 1)
        return harmful.lines > 1 && 10 * harmful.lines >= 9 * all.lines;
    return 2 * harmful.lines > all.lines || 2 * findings->outside.files > all.files;
}

/* Their names and what they were taken for. */
static Phrase columns_of_times(const Listing *listing) {
    Phrase names = {""};
    const char *name;
    const json_t *meaning;
    json_object_foreach (listing->columns, name, meaning) {
        const char *text = json_string_value(meaning);
        if (starts_with(text, "start") || starts_with(text, "end") || starts_with(text, "duration"))
            names = phrase("%s%s\"%.40s\" (%s)", names.chars, *names.chars ? " and " : "", name, text);
    }
    return *names.chars
               ? names
               : phrase("%s", listing->marks_segments ? "\"start\" and \"duration\"" : "\"duration\"");
}

bool believe_claims(const Listing *listing, const ClaimFindings *findings, Error *error) {
    if (*listing->placeholder.chars && !findings->finds_files)
        return FAIL(error,
                    "%s: its paths start with the placeholder %s, and no file was found below the manifest's "
                    "folder, those "
                    "above it or the current one. Write the folder in its place",
                    listing->manifests.items[0], listing->placeholder.chars);
    if (findings->wide_mix >= 0)
        return FAIL(error,
                    "%s: the file has more than the two channels that `remix` mixes; pick one, or mix all "
                    "with `remix -`",
                    written_at(listing, listing_entry(listing, findings->wide_mix)).chars);
    if (!is_misread(findings))
        return true;
    return FAIL(error, "%s. %s of the %s lines are so far off, so %s may be misread. %s",
                findings->first_harmful.chars, with_commas(findings->harmful.lines).chars,
                with_commas(findings->checked.lines).chars, columns_of_times(listing).chars,
                listing->marks_segments
                    ? "Times count from the start of each file, in seconds unless a column's name ends in "
                      "_ms or _samples. If the files have been cut already, remove the times"
                    : "If the lines are segments, add a \"start\"; if they are whole files, correct or "
                      "remove the durations");
}

void warn_of_claims(const ClaimFindings *findings) {
    if (findings->far_lines > 0)
        log_warning("%s (%s of the %s lines that were checked %s so far off)", findings->first.chars,
                    with_commas(findings->far_lines).chars, with_commas(findings->checked.lines).chars,
                    findings->far_lines == 1 ? "is" : "are");
}
