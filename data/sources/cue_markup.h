/* The tags and character references in a line of SubRip or WebVTT. Files mix those of both forms. */
#pragma once

#include "base/text.h"

/* The line as a viewer reads it. The caller frees it. A named reference that is not known stays, and the
 * first such goes into `unknown`. */
char *without_markup(const char *line, Label *unknown);
