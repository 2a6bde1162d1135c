#include "base/encoding.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "base/option_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static char data_encoding[256] = "UTF-8";

static iconv_t open_converter(const char *to, const char *from) {
    iconv_t converter = iconv_open(to, from);
    return (intptr_t)converter == -1 ? NULL : converter;
}

bool use_encoding(const char *name, Error *error) {
    snprintf(data_encoding, sizeof data_encoding, "%s", *name ? name : "UTF-8");
    iconv_t converter = strchr(name, '/') ? NULL /* //IGNORE would drop letters in silence */
                                          : open_converter("UTF-8", data_encoding);
    return converter ? iconv_close(converter) == 0
                     : FAIL(error, "%s: \"%s\" is not an encoding that `iconv --list` has",
                            option_name("data.encoding").chars, name);
}

/* Appends what it can, and returns the errno that stopped it, or 0. With no bytes, it ends the text. */
static int convert(iconv_t converter, char **bytes, size_t *size, Text *text) {
    enum { MOST_GROWTH = 12 /* in TSCII, one byte may be four letters */, SPARE_BYTES = 64 };
    RESERVE(text->chars, text->capacity, text->length + MOST_GROWTH * (int64_t)*size + SPARE_BYTES);
    char *end = text->chars + text->length;
    size_t room = (size_t)(text->capacity - text->length - 1);
    const int cause = iconv(converter, bytes, size, &end, &room) == (size_t)-1 ? errno : 0;
    *end = '\0';
    text->length = end - text->chars;
    return cause;
}

static const char *encoding_of(const Text *bytes, TextKind kind) {
    static const struct {
        const char *mark;
        int64_t size;
        const char *encoding;
    } MARKS[] = {{"\xFF\xFE\0\0", 4, "UTF-32"},
                 {"\0\0\xFE\xFF", 4, "UTF-32"},
                 {"\xFF\xFE", 2, "UTF-16"},
                 {"\xFE\xFF", 2, "UTF-16"},
                 {UTF8_MARK, 3, "UTF-8"}};
    for (int64_t i = 0; i < COUNT_OF(MARKS); i++)
        if (bytes->length >= MARKS[i].size && memcmp(bytes->chars, MARKS[i].mark, (size_t)MARKS[i].size) == 0)
            return MARKS[i].encoding;
    return kind == DATA_TEXT ? data_encoding : "UTF-8";
}

/* Also after iconv, since glibc's takes numbers past Unicode's last for characters. */
static const char *end_of_utf8(const char *text, const char *end) {
    for (const char *next;; text = next) {
        while (text < end && !(*text & 0x80))
            text++;
        next = text;
        if (text == end || take_character(&next) < 0)
            return text;
    }
}

/* Without branches, so that it is vectorised. */
static void count_lines(TextDecoder *decoder, const char *text, const char *end) {
    if (text == end)
        return;
    uint32_t count = *text == '\r' || (*text == '\n' && decoder->last != '\r');
    for (text++; text < end; text++)
        count += (uint32_t)((*text == '\r') | ((*text == '\n') & (text[-1] != '\r')));
    decoder->line_ends += count;
    decoder->last = end[-1];
}

/* As convert(), from UTF-8 itself. It leaves a last character that may be cut short. */
static void copy_bytes(char **bytes, size_t *size, bool all, Text *text) {
    size_t taken = *size;
    while (!all && taken > 0 && *size - taken < 3 && ((*bytes)[taken - 1] & 0xC0) == 0x80)
        taken--;
    taken = !all && taken > 0 && ((*bytes)[taken - 1] & 0xC0) == 0xC0 ? taken - 1 : *size;
    RESERVE(text->chars, text->capacity, text->length + (int64_t)taken + 1);
    *(char *)mempcpy(text->chars + text->length, *bytes, taken) = '\0';
    text->length += (int64_t)taken;
    *bytes += taken, *size -= taken;
}

/* Where files were joined, a line starts with a mark. One that stands alone stays, since a list of tokens may
 * have it. `before` is the character before this place. */
static void drop_marks(Text *text, int64_t from, char before) {
    const size_t size = strlen(UTF8_MARK);
    char *rest = text->chars + from, *to = rest, *const end = text->chars + text->length;
    for (char *mark; (mark = strstr(rest, UTF8_MARK)); rest = mark + size) {
        if (mark > rest)
            before = mark[-1];
        const bool is_dropped =
            strchr("\r\n", before) && (mark + size == end || !strchr(" \t\r\n", mark[size]));
        const size_t kept = (size_t)(mark - rest) + (is_dropped ? 0 : size);
        to = (char *)memmove(to, rest, kept) + kept;
    }
    if (to != rest)
        memmove(to, rest, (size_t)(end - rest) + 1);
    text->length -= rest - to;
}

/* A file in UTF-8 may follow one in the named encoding. Returns how many bytes surely come before it. */
static size_t bytes_before_utf8(const char *bytes, size_t size, bool is_last, bool *has_mark) {
    static const char JOINT[] = "\n" UTF8_MARK;
    const char *joint = memmem(bytes, size, JOINT, strlen(JOINT));
    *has_mark = joint != NULL;
    for (size_t held = strlen(JOINT) - 1; !joint && !is_last && held > 0; held--)
        if (size >= held && memcmp(bytes + size - held, JOINT, held) == 0)
            return size - held;
    return joint ? (size_t)(joint + 1 - bytes) : size;
}

/* As convert(), in the decoder's encoding. */
static int decode_bytes(TextDecoder *decoder, char **bytes, size_t *size, bool is_last, Text *text) {
    if (decoder->converter) {
        bool has_mark = false;
        const char *end = *bytes + *size;
        if (decoder->encoding == data_encoding && strncasecmp(data_encoding, "UTF", strlen("UTF")) != 0)
            *size = bytes_before_utf8(*bytes, *size, is_last, &has_mark);
        int cause = convert(decoder->converter, bytes, size, text);
        if (!cause && is_last)
            cause = convert(decoder->converter, NULL, size, text);
        *size = (size_t)(end - *bytes);
        if (cause || !has_mark)
            return cause;
        text_decoder_close(decoder);
        decoder->encoding = "UTF-8";
    }
    copy_bytes(bytes, size, is_last, text);
    return 0;
}

bool decode_text_piece(TextDecoder *decoder, Text *bytes, bool is_last, Text *text, Error *error) {
    char *rest = bytes->chars;
    size_t size = (size_t)bytes->length;
    if (!decoder->encoding) {
        decoder->encoding = encoding_of(bytes, decoder->kind);
        if (size >= strlen(UTF8_MARK) && memcmp(rest, UTF8_MARK, strlen(UTF8_MARK)) == 0)
            rest += strlen(UTF8_MARK), size -= strlen(UTF8_MARK); /* iconv drops the other marks itself */
        if (strcmp(decoder->encoding, "UTF-8") != 0)
            decoder->converter = open_converter("UTF-8", decoder->encoding);
    }
    const int64_t start = text->length;
    const char before = decoder->last;
    const int cause = decode_bytes(decoder, &rest, &size, is_last, text);
    const char *end = text->chars + text->length,
               *valid = decoder->kind == RAW_TEXT ? end : end_of_utf8(text->chars + start, end);
    count_lines(decoder, text->chars + start, valid);
    if (valid == end && (!cause || (cause == EINVAL && !is_last))) {
        if (decoder->kind == DATA_TEXT)
            drop_marks(text, start, before);
        memmove(bytes->chars, rest, size);
        bytes->length = (int64_t)size;
        return true;
    }
    copy_bytes(&rest, &size, true, text);
    error_set(error, "%s:%" PRId64 ": the text is not %s; %s", decoder->path, decoder->line_ends + 1,
              decoder->encoding,
              decoder->encoding == data_encoding
                  ? phrase("name the file's encoding with %s, such as WINDOWS-1252",
                           option_name("data.encoding").chars)
                        .chars
                  : "save the file as UTF-8");
    error->cause = EILSEQ;
    return false;
}

void text_decoder_close(TextDecoder *decoder) {
    if (decoder->converter)
        iconv_close(decoder->converter);
    decoder->converter = NULL;
}

bool check_is_text(const TextDecoder *decoder, const Text *text, int64_t from, Error *error) {
    return text->length == from || !memchr(text->chars + from, '\0', (size_t)(text->length - from)) ||
           FAIL(error, "%s is not a text file (save it as UTF-8%s)", decoder->path,
                decoder->kind == DATA_TEXT
                    ? phrase(", or name its encoding with %s", option_name("data.encoding").chars).chars
                    : "");
}

bool decode_file(const char *path, Text *content, Error *error) {
    TextDecoder decoder = {path, DATA_TEXT};
    Text bytes = *content;
    *content = (Text){0};
    const bool ok = decode_text_piece(&decoder, &bytes, true, content, error);
    text_decoder_close(&decoder);
    free(bytes.chars);
    return check_is_text(&decoder, content, 0, error) && ok;
}

char *in_data_encoding(const char *text) {
    iconv_t converter = open_converter(data_encoding, "UTF-8");
    Text bytes = {0};
    char *rest = (char *)(uintptr_t)text;
    size_t size = strlen(text);
    const bool ok =
        converter && !convert(converter, &rest, &size, &bytes) && !convert(converter, NULL, &size, &bytes);
    if (converter)
        iconv_close(converter);
    if (ok && (int64_t)strlen(bytes.chars) == bytes.length)
        return bytes.chars;
    free(bytes.chars);
    return NULL;
}

bool is_utf8(const char *text) {
    const char *end = text + strlen(text);
    return end_of_utf8(text, end) == end;
}

void break_lines_at_marks(char *text, JointTest *is_joint, void *context) {
    const char *line = text, *seen = text;
    for (char *mark = text; (mark = strstr(mark, UTF8_MARK)); mark += strlen(UTF8_MARK)) {
        for (; seen < mark; seen++)
            line = *seen == '\n' || *seen == '\r' ? seen + 1 : line;
        if (is_joint(context, line, mark)) {
            memset(mark, ' ', strlen(UTF8_MARK));
            *mark = mark == line ? ' ' : '\n';
        }
    }
}
