/* Uncompressed tar archives (ustar, GNU and pax), whose members are read where they lie. */
#pragma once

#include "data/sources/listing.h"

bool is_tar(const char *path);
bool is_compressed(const char *path);

/* Adds the audio members of the listing's last archive. */
bool list_tar(Listing *listing, Error *error);
