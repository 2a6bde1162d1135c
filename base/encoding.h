/* How the bytes of a file become UTF-8: by its byte-order mark, or by the encoding that the user has named.
 * With neither they stay as they are, since a path may be any bytes; a reader then checks what must be text.
 */
#pragma once

#include "base/text.h"

#include <iconv.h>

/* The named encoding is that of data alone. Configs, and the files of models and runs, are their own. */
typedef enum { OWN_TEXT, DATA_TEXT } TextKind;

/* For the data that is read from now on: one of iconv's names, or "". Messages point to the option. */
bool use_encoding(const char *name, const char *option, Error *error);

/* Start from {path, kind}. */
typedef struct {
    const char *path;
    TextKind kind;
    const char *encoding; /* NULL before the first piece */
    iconv_t converter;    /* NULL if the bytes stay */
    int64_t line_ends;    /* in what has been converted */
    char last;            /* likewise */
} TextDecoder;

/* Moves the bytes to the end of the text, but for a character that the next piece completes. The first piece
 * must be the whole file, or longer than a mark. On failure the text ends before the fault, the error has its
 * line, and the cause is EILSEQ. */
bool decode_text_piece(TextDecoder *decoder, Text *bytes, bool is_last, Text *text, Error *error);
void text_decoder_close(TextDecoder *decoder);

/* The same for a whole file, in place. A zero byte is an error too. */
bool decode_file(const char *path, TextKind kind, Text *content, Error *error);
bool check_no_zero(const char *path, const Text *text, int64_t from, Error *error);

/* Text as the named encoding has it, or NULL. The caller frees it. */
char *in_data_encoding(const char *text);

bool is_utf8(const char *text);

/* These fail likewise. The first is for a part of a line, whose place the caller adds. */
bool check_utf8(const char *text, TextKind kind, Error *error);
bool check_utf8_file(const char *path, const char *text, TextKind kind, Error *error);
