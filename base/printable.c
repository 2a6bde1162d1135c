#include "base/printable.h"

#include <stdio.h>
#include <utf8proc.h>

bool is_printable(int32_t character) {
    return character >= ' ' && !(character >= 0x7f && character <= 0x9f) &&
           !(character >= 0x2028 && character <= 0x202e) && /* separators, embeddings and overrides */
           !(character >= 0x2066 && character <= 0x206f);   /* isolates, and the old switches of shaping */
}

PrintedCharacter take_printed(const char **text, bool is_escaped) {
    int32_t character;
    const int64_t size = utf8proc_iterate((const uint8_t *)*text, -1, &character);
    PrintedCharacter printed = {""};
    for (int64_t i = 0; i == 0 || i < size; i++, ++*text)
        if (is_escaped)
            snprintf(printed.chars + ESCAPE_BYTES * i, ESCAPE_BYTES + 1, "\\x%02x", (unsigned char)**text);
        else
            printed.chars[i] = **text;
    return printed;
}

PrintedCharacter take_printable(const char **text) {
    int32_t character;
    utf8proc_iterate((const uint8_t *)*text, -1, &character);
    return take_printed(text, !is_printable(character));
}
