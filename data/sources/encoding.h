/* Text that a spreadsheet saved in its own encoding. */
#pragma once

#include <stdbool.h>

bool is_utf8(const char *text);

/* The text as it is if that is UTF-8, or else read as Windows-1252, which spreadsheets save. NULL if it is
 * neither. */
char *as_utf8(const char *text);
