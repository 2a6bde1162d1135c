#include "base/escapes.h"

#include <ctype.h>
#include <stdlib.h>

static bool starts_escape(const char *text) {
    return starts_with(text, "\\x") && isxdigit((unsigned char)text[2]) && isxdigit((unsigned char)text[3]) &&
           !starts_with(text, "\\x00");
}

static bool is_character(int32_t character) {
    return character >= 0;
}

static void append_spelled(Text *line, const char *text, bool (*stays)(int32_t), const char *also) {
    text_put(line, "", 0);
    while (*text) {
        const PrintedCharacter next =
            take_printed(&text, !stays(first_character(text)) || strchr(also, *text) || starts_escape(text));
        text_put(line, next.chars, (int64_t)strlen(next.chars));
    }
}

void append_visible(Text *line, const char *text, const char *also) {
    append_spelled(line, text, is_printable, also);
}

void append_as_utf8(Text *line, const char *text) {
    append_spelled(line, text, is_character, "");
}

void append_path_field(Text *line, const char *path) {
    append_visible(line, path, "\\");
}

char *unescape_bytes(char *text) {
    char *to = text;
    for (const char *from = text; *from; to++)
        if (starts_escape(from)) {
            *to = (char)strtol((char[]){from[2], from[3], '\0'}, NULL, 16);
            from += ESCAPE_BYTES;
        } else {
            *to = *from++;
        }
    *to = '\0';
    return text;
}
