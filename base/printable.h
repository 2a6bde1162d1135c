/* Which characters may reach a terminal. The others are spelled \xNN, byte by byte. Nothing here allocates,
 * so that a job can say that it is out of memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False for control characters, the separators of lines and paragraphs, what changes the direction of the
 * text after it, and the −1 of a byte that is not UTF-8. Joiners and the marks of direction are ordinary
 * writing. */
bool is_printable(int32_t character);

enum { ESCAPE_BYTES = sizeof "\\xNN" - 1 };

typedef struct {
    char chars[4 * ESCAPE_BYTES + 1];
} PrintedCharacter;

/* These move past one character or bad byte. The first escapes it if it is not printable. */
PrintedCharacter take_printable(const char **text);
PrintedCharacter take_printed(const char **text, bool is_escaped);
