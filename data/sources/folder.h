/* A folder as a source: through the manifest that makes it a toolkit's data folder, or else file by file. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

/* Fills an empty listing, in which a tar archive is one entry. */
bool read_folder(const char *folder, LabelRequest request, Listing *listing, Error *error);

/* The same list of sources, with its valid.tsv for each of fairseq's data folders. The caller frees it. */
char *sources_for_validation(const char *sources);

/* Splits the list. Such a folder whose train.tsv has transcripts stands for its valid.tsv, and must have one.
 * Free the paths either way. */
bool sources_to_score(const char *sources, LabelRequest labels, StringList *paths, Error *error);
