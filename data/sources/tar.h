/* Uncompressed tar archives (ustar, GNU and pax), whose members are read where they lie. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

bool is_tar(const char *path);

/* In a way that no manifest may be: by anything but gzip. */
bool is_compressed(const char *path);

typedef struct {
    const char *path;
    int64_t number; /* for Member.archive */
    bool was_seen;  /* a scan of its folder has just found it */
} Tar;

/* Fills an empty listing with all of its audio members, and with the labels that lie beside them if those are
 * wanted. It waits for storage that fails. */
bool list_tar(Tar tar, LabelRequest request, Listing *listing, Error *error);
