#include "base/alloc.h"
#include "data/sources/tar.h"
#include "tests/fuzz/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 512, CHECKSUM = 148, MAGIC = 257 };

/* Otherwise nearly every mutation of a header would end at its checksum. */
static void mend_checksum(uint8_t *header) {
    memset(header + CHECKSUM, ' ', 8);
    unsigned sum = 0;
    for (int i = 0; i < BLOCK; i++)
        sum += header[i];
    snprintf((char *)header + CHECKSUM, 8, "%06o", sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    uint8_t *mended = memcpy(NEW(uint8_t, size), bytes, size);
    for (size_t at = 0; at + BLOCK <= size; at += BLOCK)
        if (mended[at + MAGIC] == 'u')
            mend_checksum(mended + at);
    Listing listing = {0};
    Error error;
    list_tar((Tar){input_file(mended, size), 1}, (LabelRequest){LABELS_TRANSCRIPTS}, &listing, &error);
    for (int64_t i = 0; i < listing.count; i++)
        REQUIRE(listing.members[i].offset >= BLOCK && listing.members[i].offset <= (int64_t)size);
    listing_free(&listing);
    free(mended);
    return 0;
}
