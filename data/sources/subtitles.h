/* SubRip and WebVTT, as one tier. */
#pragma once

#include "data/sources/tiers.h"

/* The text is UTF-8, and is overwritten. The path is for messages, and says which form to expect. */
bool parse_subtitles(const char *path, char *text, Annotations *annotations, Error *error);
