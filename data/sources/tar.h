/* Uncompressed tar archives (ustar, GNU and pax), whose members are read where they lie. */
#pragma once

#include "data/sources/listing.h"

bool is_tar(const char *path);
bool is_compressed(const char *path);

/* Adds its audio members, as those of archive number 1. */
bool list_tar(const char *path, Listing *listing, Error *error);
