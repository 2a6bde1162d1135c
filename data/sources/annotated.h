/* Subtitles, TextGrids and ELAN's files as sources: each interval with text is a segment of their recording.
 */
#pragma once

#include "data/sources/forms.h"

/* Adds to a listing that has its root. */
bool list_annotation_files(const StringList *paths, LabelRequest request, Listing *listing, Error *error);

/* In a listing of whole files, each one that has such a file among the `others` gives way to its segments.
 * One that has a label keeps it, unless a tier is named. Names are below the root, and the others may include
 * recordings that are not listed. */
bool use_annotations_beside(const StringList *others, LabelRequest request, Listing *listing, Error *error);
