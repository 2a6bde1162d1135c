#include "src/recipe/conversion.h"
#include "src/recipe/yaml_options.h"
#include "tests/fuzz/input.h"

#include <stdlib.h>
#include <string.h>

/* A recipe of fairseq, from its YAML to the text of our config. Each form feed starts an override. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static Conversion conversion;
    enum { MAX_OVERRIDES = 8 };
    char *text = NEW(char, (int64_t)size + 1), *rest = memcpy(text, bytes, size), *overrides[MAX_OVERRIDES];
    const size_t yaml_size = strlen(strsep(&rest, "\f"));
    int count = 0;
    while (rest && count < MAX_OVERRIDES)
        overrides[count++] = strsep(&rest, "\f");
    json_t *options;
    Error error;
    if (read_yaml_options(input_file(bytes, yaml_size), overrides, count, &options, &error)) {
        if (convert_recipe(options, &conversion, &error))
            free(given_settings_text(&conversion.settings));
        conversion_free(&conversion);
    }
    json_decref(options);
    free(text);
    return 0;
}
