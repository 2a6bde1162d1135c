/* Names and text from outside as one field of a line, in a form that a program can read back. */
#pragma once

#include "base/printable.h"
#include "base/text.h"

/* These also escape a backslash that would be read as an escape, so unescape_bytes() gives the text back. */
void append_visible(Text *line, const char *text, const char *also); /* escapes the ASCII in `also` too */
void append_as_utf8(Text *line, const char *text); /* escapes only bytes that are not UTF-8 */

/* Escapes every backslash, so that `printf %b` also gives the path back. */
void append_path_field(Text *line, const char *path);

/* In place. Returns `text`. */
char *unescape_bytes(char *text);
