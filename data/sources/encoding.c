#include "data/sources/encoding.h"

#include "base/alloc.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

bool is_utf8(const char *text) {
    return utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

char *as_utf8(const char *text) {
    char *copy = copy_string(text);
    if (is_utf8(text))
        return copy;
    size_t in_left = strlen(text), out_left = 3 * in_left;
    char *converted = NEW(char, (int64_t)out_left + 1), *in = copy, *out = converted;
    iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
    const bool known = (intptr_t)converter != -1;
    if (!known || iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1) {
        free(converted);
        converted = NULL;
    }
    if (known)
        iconv_close(converter);
    free(copy);
    return converted;
}
