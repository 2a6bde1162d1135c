#include "base/text_file.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/numbers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool read_stream(const char *path, int64_t limit, Text *content, Error *error) {
    enum { CHUNK = 1 << 16 };
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL_ERRNO(error, errno, "cannot read %s", path);
    size_t got;
    do {
        activity_pulse();
        RESERVE(content->chars, content->capacity, content->length + CHUNK + 1);
        got = fread(content->chars + content->length, 1, CHUNK, stream);
        content->length += (int64_t)got;
    } while (got == CHUNK && content->length <= limit);
    const int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    content->chars[content->length] = '\0';
    if (cause)
        return FAIL_ERRNO(error, cause, "cannot read %s", path);
    if (content->length > limit)
        return FAIL(error, "%s is larger than the limit of %.0f MiB", path, (double)limit / MIB);
    return true;
}

void append_printable(Text *line, const char *text, const char *also) {
    const char *plain = text;
    while (*text) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !strchr(also, *text)) {
            text += size;
        } else {
            text_append(line, "%.*s\\x%02x", (int)(text - plain), plain, (unsigned char)*text);
            plain = ++text;
        }
    }
    text_append(line, "%s", plain);
}

bool read_text_of_kind(const char *path, TextKind kind, int64_t limit, char **text, Error *error) {
    Text content = {0};
    const bool ok = read_stream(path, limit, &content, error) && decode_file(path, kind, &content, error);
    if (!ok)
        free(content.chars);
    *text = ok ? content.chars : NULL;
    return ok;
}
