/* The forms of annotations, by the names of their files. */
#pragma once

#include "data/sources/tiers.h"

bool is_subtitle_file(const char *path);
bool is_elan_file(const char *path);
bool is_annotation_file(const char *path); /* either of those, or a TextGrid */

/* Free the annotations either way. */
bool read_annotations(const char *path, Annotations *annotations, Error *error);
