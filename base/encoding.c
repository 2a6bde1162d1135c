#include "base/encoding.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define UTF8_MARK "\xEF\xBB\xBF"

static char data_encoding[256];
static const char *encoding_option;

static iconv_t open_converter(const char *to, const char *from) {
    iconv_t converter = iconv_open(to, from);
    return (intptr_t)converter == -1 ? NULL : converter;
}

bool use_encoding(const char *name, const char *option, Error *error) {
    iconv_t converter = open_converter("UTF-8", name);
    if (converter)
        iconv_close(converter);
    if (*name && (!converter || strchr(name, '/'))) /* //IGNORE would drop letters in silence */
        return FAIL(error, "%s: \"%s\" is not an encoding that `iconv --list` has", option, name);
    snprintf(data_encoding, sizeof data_encoding, "%s", name);
    encoding_option = option;
    return true;
}

static bool refuse_bytes(const char *encoding, TextKind kind, Error *error) {
    if (kind == DATA_TEXT && encoding_option)
        error_set(error, "the text is not %s; name the file's encoding with %s, such as WINDOWS-1252",
                  encoding, encoding_option);
    else
        error_set(error, "the text is not %s; save the file as UTF-8", encoding);
    error->cause = EILSEQ;
    return false;
}

/* Appends what it can, and returns the errno that stopped it, or 0. With no bytes, it ends the text. */
static int convert(iconv_t converter, char **bytes, size_t *size, Text *text) {
    enum { SPARE_BYTES = 64 };
    int cause;
    do {
        RESERVE(text->chars, text->capacity, text->length + 2 * (int64_t)*size + SPARE_BYTES);
        char *end = text->chars + text->length;
        size_t room = (size_t)(text->capacity - text->length - 1);
        cause = iconv(converter, bytes, size, &end, &room) == (size_t)-1 ? errno : 0;
        *end = '\0';
        text->length = end - text->chars;
    } while (cause == E2BIG);
    return cause;
}

/* Of LF, CRLF or CR. */
static int64_t count_line_ends(const char *text, const char *end, char *last) {
    int64_t count = 0;
    for (; text < end; *last = *text++)
        count += *text == '\r' || (*text == '\n' && *last != '\r');
    return count;
}

static void choose_encoding(TextDecoder *decoder, const Text *bytes) {
    static const struct {
        const char *mark;
        int64_t size;
        const char *encoding;
    } MARKS[] = {{UTF8_MARK, 3, ""},
                 {"\xFF\xFE\0\0", 4, "UTF-32"},
                 {"\0\0\xFE\xFF", 4, "UTF-32"},
                 {"\xFF\xFE", 2, "UTF-16"},
                 {"\xFE\xFF", 2, "UTF-16"}};
    for (int64_t i = 0; i < COUNT_OF(MARKS) && !decoder->encoding; i++)
        if (bytes->length >= MARKS[i].size && memcmp(bytes->chars, MARKS[i].mark, (size_t)MARKS[i].size) == 0)
            decoder->encoding = MARKS[i].encoding;
    if (!decoder->encoding)
        decoder->encoding = decoder->kind == DATA_TEXT ? data_encoding : "";
    decoder->converter = *decoder->encoding ? open_converter("UTF-8", decoder->encoding) : NULL;
}

static bool convert_piece(TextDecoder *decoder, Text *bytes, bool is_last, Text *text, Error *error) {
    char *rest = bytes->chars;
    size_t size = (size_t)bytes->length;
    const int64_t start = text->length;
    const int cause = convert(decoder->converter, &rest, &size, text);
    if (is_last && !cause)
        convert(decoder->converter, NULL, &size, text);
    memmove(bytes->chars, rest, size);
    bytes->length = (int64_t)size;
    decoder->line_ends += count_line_ends(text->chars + start, text->chars + text->length, &decoder->last);
    const TextKind kind =
        decoder->encoding == data_encoding ? DATA_TEXT : OWN_TEXT; /* no option beats a mark */
    return !cause || (cause == EINVAL && !is_last) || refuse_bytes(decoder->encoding, kind, error) ||
           FAIL_IN(error, "%s:%" PRId64, decoder->path, decoder->line_ends + 1);
}

bool decode_text_piece(TextDecoder *decoder, Text *bytes, bool is_last, Text *text, Error *error) {
    const bool is_first = !decoder->encoding;
    if (is_first)
        choose_encoding(decoder, bytes);
    const bool ok = !decoder->converter || convert_piece(decoder, bytes, is_last, text, error);
    if (!decoder->converter) {
        RESERVE(text->chars, text->capacity, text->length + bytes->length + 1);
        memcpy(text->chars + text->length, bytes->chars, (size_t)bytes->length);
        text->length += bytes->length;
        text->chars[text->length] = '\0';
        bytes->length = 0;
    }
    if (is_first && starts_with(text->chars, UTF8_MARK)) {
        text->length -= (int64_t)strlen(UTF8_MARK);
        memmove(text->chars, text->chars + strlen(UTF8_MARK), (size_t)text->length + 1);
    }
    return ok;
}

void text_decoder_close(TextDecoder *decoder) {
    if (decoder->converter)
        iconv_close(decoder->converter);
    decoder->converter = NULL;
}

bool check_no_zero(const char *path, const Text *text, int64_t from, Error *error) {
    return !memchr(text->chars + from, '\0', (size_t)(text->length - from)) ||
           FAIL(error, "%s is not a text file (save it as UTF-8)", path);
}

bool decode_file(const char *path, TextKind kind, Text *content, Error *error) {
    TextDecoder decoder = {path, kind};
    Text bytes = *content;
    *content = (Text){0};
    const bool ok = decode_text_piece(&decoder, &bytes, true, content, error);
    text_decoder_close(&decoder);
    free(bytes.chars);
    return ok && check_no_zero(path, content, 0, error);
}

char *in_data_encoding(const char *text) {
    iconv_t converter = *data_encoding ? open_converter(data_encoding, "UTF-8") : NULL;
    if (!converter)
        return NULL;
    Text bytes = {0};
    char *rest = (char *)(uintptr_t)text;
    size_t size = strlen(text);
    const bool ok = !convert(converter, &rest, &size, &bytes) && !convert(converter, NULL, &size, &bytes);
    iconv_close(converter);
    if (ok && (int64_t)strlen(bytes.chars) == bytes.length)
        return bytes.chars;
    free(bytes.chars);
    return NULL;
}

static const char *end_of_utf8(const char *text) {
    utf8proc_int32_t code;
    for (utf8proc_ssize_t size; *text; text += size)
        if ((size = *text & 0x80 ? utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code) : 1) < 0)
            break;
    return text;
}

bool is_utf8(const char *text) {
    return !*end_of_utf8(text);
}

bool check_utf8(const char *text, TextKind kind, Error *error) {
    return is_utf8(text) || refuse_bytes("UTF-8", kind, error);
}

bool check_utf8_file(const char *path, const char *text, TextKind kind, Error *error) {
    return check_utf8(text, kind, error) ||
           FAIL_IN(error, "%s:%" PRId64, path, 1 + count_line_ends(text, end_of_utf8(text), &(char){0}));
}
