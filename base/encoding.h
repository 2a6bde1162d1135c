/* How the bytes of a file become UTF-8: by iconv, unless they are that already. A byte-order mark decides
 * first. */
#pragma once

#include "base/text.h"

#include <iconv.h>

#define UTF8_MARK "\xEF\xBB\xBF"

/* What they are without a mark. */
typedef enum {
    RAW_TEXT,  /* not checked: configs and a run's own files, whose paths may be any bytes */
    UTF8_TEXT, /* the files of a model */
    DATA_TEXT, /* in the encoding that the user has named, or else UTF-8 */
} TextKind;

/* For the data that is read from now on: one of iconv's names, or "". */
bool use_encoding(const char *name, Error *error);

/* Start from {path, kind}. */
typedef struct {
    const char *path;
    TextKind kind;
    const char *encoding; /* NULL before the first piece */
    iconv_t converter;    /* NULL if that is UTF-8 */
    int64_t line_ends;    /* so far: LF, CRLF or CR */
    char last;
} TextDecoder;

/* Moves the bytes to the end of the text, but for a character that the next piece completes. On failure the
 * rest is moved as it is, the error has the line of the fault, and the cause is EILSEQ. */
bool decode_text_piece(TextDecoder *decoder, Text *bytes, bool is_last, Text *text, Error *error);
void text_decoder_close(TextDecoder *decoder);

/* That it has no zero byte from this place on. */
bool check_is_text(const TextDecoder *decoder, const Text *text, int64_t from, Error *error);

/* Both, for a whole file of data, in place. */
bool decode_file(const char *path, Text *content, Error *error);

/* Text as the named encoding has it, or NULL. The caller frees it. */
char *in_data_encoding(const char *text);

bool is_utf8(const char *text);

/* Of a mark, and the start of its line. */
typedef bool JointTest(void *context, const char *line, const char *mark);

/* Decoding drops the mark at the start of a line. But the first of two joined files may lack its last line
 * break, and only the form of the lines tells that from a stray mark. This puts the break in, in place. */
void break_lines_at_marks(char *text, JointTest *is_joint, void *context);
