#include "src/settings/settings.h"
#include "tests/fuzz/input.h"

#include <stdlib.h>
#include <string.h>

/* What is accepted is accepted again once it has been written out. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static Settings settings;
    Error error;
    if (!settings_load(&settings, input_file(bytes, size), NULL, 0, &error))
        return 0;
    char *text = settings_text(&settings);
    if (!settings_load(&settings, input_file((const uint8_t *)text, strlen(text)), NULL, 0, &error))
        fatal("%s", error.message);
    free(text);
    return 0;
}
