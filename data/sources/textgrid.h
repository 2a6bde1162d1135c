/* Praat's TextGrid, in its long, short and chronological text forms. */
#pragma once

#include "data/sources/tiers.h"

/* The text is UTF-8, and the path is for messages. A tier of points comes with no intervals. */
bool parse_textgrid(const char *path, const char *text, Annotations *annotations, Error *error);
