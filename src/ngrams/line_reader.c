#include "src/ngrams/line_reader.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_LINE_BYTES = 1 << 18 };

bool read_line(LineReader *reader, char **line, Error *error) {
    TextStream *text = &reader->text;
    const Text *window = &text->window;
    *line = NULL;
    char *start = window->chars + reader->begin, *stop = strchrnul(start, '\n');
    while (stop == window->chars + window->length && !text->has_ended && stop - start <= MAX_LINE_BYTES) {
        text_stream_drop(text, reader->begin);
        reader->begin = 0;
        if (!text_stream_read(text, error))
            return false;
        start = window->chars;
        stop = strchrnul(start, '\n');
    }
    if (reader->begin == window->length)
        return true;
    reader->number++;
    if (!*stop && stop < window->chars + window->length)
        return FAIL(error,
                    "%s:%" PRId64 ": a zero byte, so this is not text, or it is damaged; copy it again",
                    text->path, reader->number);
    if (stop - start > MAX_LINE_BYTES)
        return FAIL(error, "%s:%" PRId64 ": the line is longer than the limit of %d bytes", text->path,
                    reader->number, MAX_LINE_BYTES);
    reader->begin = stop - window->chars + (*stop == '\n');
    *stop = '\0';
    *line = start;
    return true;
}
