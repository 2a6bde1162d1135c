/* The one way in to a source of audio, for training and for evaluation: a folder, a manifest, a tar archive,
 * subtitles or tiers, one audio file, or a pattern for many of these. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

#define MAX_FILES INT64_C(1000000000)

/* Entries come sorted by name, so that nothing depends on their order in the source. Labels come as they are
 * written, in UTF-8. Finding no audio at all is an error, and so is an outage that is given up. Free the
 * listing either way. */
bool list_source(const char *source, LabelRequest labels, Listing *listing, Error *error);

/* For what may be a source or a plain text. The first tells from the path alone, as for a folder, and the
 * second from the start of a file's text. */
bool is_surely_a_source(const char *path);
bool looks_like_manifest(const char *path, const char *start);

bool starts_with_record(const char *text); /* of JSON, and not with a tag such as [noise] */
