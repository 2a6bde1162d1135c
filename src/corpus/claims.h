/* Holds what a manifest says of its files against their headers. */
#pragma once

#include "data/recordings/header_cache.h"
#include "data/sources/listing.h"

typedef struct {
    int64_t lines, files;
} ClaimCount;

typedef struct {
    ClaimCount checked;
    int64_t far_lines;  /* with a duration that is far from its file's, or a segment that runs past its end */
    ClaimCount harmful; /* of those, the ones that may have been meant for other audio than they get */
    ClaimCount outside; /* of those, the segments that start past the end */
    Phrase first, first_harmful; /* with their file and line */
    bool finds_files;
    int64_t wide_mix; /* an entry that mixes more channels than its command may have; or −1 */
} ClaimFindings;

/* `files` are the measurements of `entries`: a sample, or else the first entry of every file. */
ClaimFindings check_claims(const Listing *listing, const int64_t *entries, Measurements files,
                           bool is_sample);

/* Of the findings on every file. Fails if they show that the manifest was misread, and not only that some of
 * its lines are wrong or some recordings cut short. */
bool believe_claims(const Listing *listing, const ClaimFindings *findings, Error *error);
void warn_of_claims(const ClaimFindings *findings);
