#include "src/eval/npy.h"

#include "base/files.h"

#include <inttypes.h>
#include <stdlib.h>

#define SHAPE_KEY "', 'fortran_order': False, 'shape': ("

enum { PREAMBLE = 10, DICTIONARY = NPY_HEADER_BYTES - PREAMBLE };

/* A magic word, the version, the length of the rest, and a dictionary padded to align the values. */
void npy_put_header(FileWriter *writer, const char *type, const int64_t *shape, int axes) {
    const uint8_t preamble[PREAMBLE] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, DICTIONARY, 0};
    Text dictionary = {0};
    text_append(&dictionary, "{'descr': '%s" SHAPE_KEY, type);
    for (int axis = 0; axis < axes; axis++)
        text_append(&dictionary, "%" PRId64 "%s", shape[axis], axis < axes - 1 ? ", " : "), }");
    text_append(&dictionary, "%*s", (int)(DICTIONARY - dictionary.length), "\n");
    writer_put(writer, preamble, PREAMBLE);
    writer_put(writer, dictionary.chars, DICTIONARY);
    free(dictionary.chars);
}

bool is_cut_npy(const char *path) {
    MappedFile file;
    Error ignored;
    if (!map_file(path, &file, &ignored))
        return false;
    char header[NPY_HEADER_BYTES + 1] = "";
    if (file.size >= NPY_HEADER_BYTES)
        memcpy(header, file.bytes, NPY_HEADER_BYTES);
    char *axis = strstr(header + PREAMBLE, "4" SHAPE_KEY);
    double bytes = axis ? NPY_VALUE_BYTES : 0;
    for (axis = axis ? strchr(axis, '(') : NULL; axis && (*axis == '(' || *axis == ',');)
        bytes *= strtod(axis + 1, &axis);
    const bool is_cut = bytes > 0 && (double)(file.size - NPY_HEADER_BYTES) < bytes;
    unmap_file(&file);
    return is_cut;
}
