/* Paths that start with something that stands for a folder: "~" or "~user", as in NeMo, or a placeholder, as
 * in SpeechBrain's "$data_root" and "{data_root}". */
#pragma once

#include "data/sources/listing.h"

/* NULL unless it starts with the home folder of a known user. The caller frees it. */
char *in_home_folder(const char *path);

/* Puts in the home folders, and takes off the placeholder, which then stands for the listing's root. A real
 * folder of such a name comes first. Fails if there are several placeholders. */
bool resolve_path_starts(Listing *listing, Error *error);
