/* One manifest of any form, with labels or without. docs/data.md lists the forms. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

/* Fills an empty listing, in the manifest's own order. */
bool read_manifest(const char *path, LabelRequest request, Listing *listing, Error *error);

/* Whether its name says that it is Parquet or Arrow, and the refusal of such a file, which returns false. */
bool is_columnar_file(const char *path);
bool refuse_columnar_file(const char *path, Error *error);
