#include "tests/support/npy.h"

#include "base/alloc.h"
#include "base/files.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Matrix read_npy(const char *path) {
    MappedFile file;
    Error error;
    cr_assert(map_file(path, &file, &error), "%s", error.message);
    cr_assert(file.size > 10 && memcmp(file.bytes, "\x93NUMPY\1\0", 8) == 0, "%s", path);
    const int start = 10 + file.bytes[8] + 256 * file.bytes[9];
    cr_assert(start % 64 == 0 && start <= file.size && file.bytes[start - 1] == '\n', "%s", path);
    char *header = format_string("%.*s", start - 10, (const char *)file.bytes + 10), *end = header;
    const char *const opening = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
    cr_assert(strncmp(header, opening, strlen(opening)) == 0, "%s: %s", path, header);
    Matrix matrix = {strtoll(header + strlen(opening), &end, 10)};
    matrix.cols = strtoll(end + 1, &end, 10);
    cr_assert(*end == ')' && file.size == start + 4 * matrix.rows * matrix.cols, "%s: %s", path, header);
    matrix.values = memcpy(NEW(char, file.size), file.bytes + start, file.size - start);
    free(header);
    unmap_file(&file);
    return matrix;
}

double npy_distance(const char *a, int64_t a_first, const char *b, int64_t b_first, int64_t count) {
    const Matrix left = read_npy(a), right = read_npy(b);
    cr_assert(left.cols == right.cols && (count > 0 || left.rows == right.rows), "%s and %s", a, b);
    cr_assert(a_first + count <= left.rows && b_first + count <= right.rows, "%s and %s", a, b);
    double apart = 0, size = 0;
    for (int64_t i = 0; i < (count ? count : left.rows) * left.cols; i++) {
        const double expected = right.values[b_first * left.cols + i];
        apart = hypot(apart, left.values[a_first * left.cols + i] - expected);
        size = hypot(size, expected);
    }
    free(left.values);
    free(right.values);
    return apart / size;
}
