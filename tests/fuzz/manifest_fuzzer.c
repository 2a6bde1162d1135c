#include "data/sources/manifest.h"
#include "tests/fuzz/input.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Listing listing = {0};
    Error error;
    if (read_manifest(input_file(bytes, size), &listing, &error) && listing.count > 0) {
        sort_listing(&listing);
        for (int64_t i = 0; i < listing.count; i++) {
            const ListedFile file = listing_entry(&listing, i);
            REQUIRE((int64_t)strlen(file.name) >= listing.shared && file.start >= 0 && file.length >= 0);
            REQUIRE(i == 0 || strcmp(listing.names[i - 1], file.name) <= 0);
        }
    }
    listing_free(&listing);
    return 0;
}
