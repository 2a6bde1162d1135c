/* A TextStream, line by line. */
#pragma once

#include "base/text_file.h"

/* Start from a stream that has read its first piece. */
typedef struct {
    TextStream text;
    int64_t number; /* of the line last read */
    int64_t begin;  /* of what is unread in the window */
} LineReader;

/* The line is without its LF, may be changed, and is valid until the next call. It is NULL after the last. */
bool read_line(LineReader *reader, char **line, Error *error);
