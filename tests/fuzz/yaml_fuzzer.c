#include "src/recipe/conversion.h"
#include "src/recipe/yaml_options.h"
#include "tests/fuzz/input.h"

#include <stdlib.h>

/* A recipe of fairseq, from its YAML to the text of our config. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static Conversion conversion;
    json_t *options;
    Error error;
    if (read_yaml_options(input_file(bytes, size), NULL, 0, &options, &error)) {
        if (convert_recipe(options, &conversion, &error))
            free(given_settings_text(&conversion.settings));
        conversion_free(&conversion);
    }
    json_decref(options);
    return 0;
}
