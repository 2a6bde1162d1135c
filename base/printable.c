#include "base/printable.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { ESCAPE_BYTES = sizeof "\\xNN" - 1 };

bool is_printable(int32_t character) {
    return character >= ' ' && !(character >= 0x7f && character <= 0x9f) &&
           !(character >= 0x2028 && character <= 0x202e) && /* separators, embeddings and overrides */
           !(character >= 0x2066 && character <= 0x206f);   /* isolates, and the old switches of shaping */
}

static Label take_spelled(const char **text, bool is_escaped) {
    const char *start = *text;
    take_character(text);
    Label label = {""};
    for (int64_t i = 0; start + i < *text; i++)
        if (is_escaped)
            snprintf(label.chars + ESCAPE_BYTES * i, ESCAPE_BYTES + 1, "\\x%02x", (unsigned char)start[i]);
        else
            label.chars[i] = start[i];
    return label;
}

Label take_printable(const char **text) {
    return take_spelled(text, !is_printable(first_character(*text)));
}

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
        const Label next =
            take_spelled(&text, !stays(first_character(text)) || strchr(also, *text) || starts_escape(text));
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
