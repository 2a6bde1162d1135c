/* ELAN's annotation format, EAF. */
#pragma once

#include "data/sources/tiers.h"

/* The text is UTF-8, and the path is for messages. Annotations that only divide a stretch of time among them,
 * with no times of their own, come as one interval. */
bool parse_elan(const char *path, const char *text, Annotations *annotations, Error *error);
