#include "src/eval/npy.h"

#include <inttypes.h>
#include <stdio.h>

/* A magic word, the version, the length of the rest, and a dictionary padded to align the values. */
FileWriter npy_open(const char *path, int64_t rows, int64_t cols) {
    enum { PREAMBLE = 10, DICTIONARY = 128 - PREAMBLE };
    const uint8_t preamble[PREAMBLE] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, DICTIONARY, 0};
    char text[DICTIONARY], padded[DICTIONARY + 1];
    snprintf(text, sizeof text,
             "{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRId64 ", %" PRId64 "), }", rows, cols);
    snprintf(padded, sizeof padded, "%-*s\n", DICTIONARY - 1, text);
    FileWriter writer = writer_open(path);
    writer_put(&writer, preamble, PREAMBLE);
    writer_put(&writer, padded, DICTIONARY);
    return writer;
}
