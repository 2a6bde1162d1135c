/* The form in which labels are compared. Returned strings are the caller's to free. */
#pragma once

#include <stdbool.h>

bool is_utf8(const char *text);

/* The text as it is if that is UTF-8, or else read as Windows-1252, which spreadsheets save. NULL if it is
 * neither. */
char *as_utf8(const char *text);

/* Composes accents, and leaves one space between words. Unless `verbatim`, it also folds case and variant
 * forms, turns dashes and slashes into spaces, and drops other punctuation but for apostrophes. The text is
 * UTF-8. */
char *tidy_text(const char *text, bool verbatim);
