/* Names and text from outside, made fit for one line of a terminal or one field of a table. What is not fit
 * is spelled \xNN, byte by byte. */
#pragma once

#include "base/text.h"

/* False for control characters, the separators of lines and paragraphs, what changes the direction of the
 * text after it, and take_character()'s −1. Joiners and the marks of direction are part of ordinary writing.
 */
bool is_printable(int32_t character);

/* Moves past one character, and gives it or its escapes. Allocates nothing. */
Label take_printable(const char **text);

/* These also escape a backslash that would be read as an escape, so unescape_bytes() gives the text back. */
void append_visible(Text *line, const char *text, const char *also); /* and the ASCII characters in `also` */
void append_as_utf8(Text *line, const char *text); /* escapes only bytes that are not UTF-8 */

/* Escapes every backslash, so that `printf %b` also gives the path back. */
void append_path_field(Text *line, const char *path);

/* In place. Returns `text`. */
char *unescape_bytes(char *text);
