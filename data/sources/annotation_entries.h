/* From the intervals of one file to entries of a listing. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/media_index.h"

/* Adds those of all its tiers, to a listing that has its root. */
bool add_annotation_entries(Listing *listing, const char *file, const Annotations *annotations, Medium medium,
                            LabelRequest request, Error *error);
