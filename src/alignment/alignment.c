#include "src/alignment/alignment.h"

#include <stdlib.h>

void aligned_lines_free(AlignedLines *lines) {
    for (int64_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (AlignedLines){0};
}
