/* Finds the files that a manifest means, from a sample of its names. */
#pragma once

#include "data/sources/listing.h"

/* Drops "./", and checks the length. */
bool tidy_written_path(const char **name, Error *error);

/* Adds an entry whose name is as a manifest writes it. */
bool add_written_entry(Listing *listing, ListedFile entry, Error *error);

/* Kaldi, ESPnet and lhotse write paths from the recipe's folder, as far as this above the manifest's. */
enum { RECIPE_DEPTH = 4 };

/* Sets the root, if the manifest named none, and spells the names as the disk does. It also tries `depth`
 * folders above the manifest's. `found_any` is optional. */
bool locate_files(Listing *listing, int depth, bool *found_any, Error *error);

/* The folder that a manifest's first line names: from the current folder, as in fairseq, or else from its
 * own. */
char *root_named(const char *name, const char *manifest);
