#include "src/recipe/from_fairseq.h"

#include "base/escapes.h"
#include "base/log.h"
#include "src/recipe/conversion.h"
#include "src/recipe/yaml_options.h"

#include <stdio.h>
#include <stdlib.h>

/* In the config as comments, and on the console, since the config goes to a file. */
static void add_remarks(Text *config, const char *heading, LogLevel level, const StringList *remarks) {
    if (remarks->count > 0)
        text_append(config, "\n; %s:\n", heading);
    for (int64_t i = 0; i < remarks->count; i++) {
        text_append(config, ";   ");
        append_visible(config, remarks->items[i], "");
        text_append(config, "\n");
        log_at(level, "%s: %s", heading, remarks->items[i]);
    }
}

static void print_config(const char *path, const Conversion *conversion) {
    Text config = {0};
    char *settings = given_settings_text(&conversion->settings);
    text_append(&config, "; Converted from the fairseq recipe ");
    append_visible(&config, path, "");
    text_append(&config, "\n\n%s", settings);
    add_remarks(&config, "no counterpart", LOG_NOTE, &conversion->left_out);
    add_remarks(&config, "no counterpart, so training will differ", LOG_WARNING, &conversion->differences);
    add_remarks(&config, "to fill in", LOG_NOTE, &conversion->to_fill_in);
    fputs(config.chars, stdout);
    free(config.chars);
    free(settings);
}

ExitStatus print_fairseq_recipe(const char *path, char *const *overrides, int override_count, Error *error) {
    json_t *options;
    Conversion conversion = {0};
    const bool ok = read_yaml_options(path, overrides, override_count, &options, error) &&
                    (convert_recipe(options, &conversion, error) || FAIL_IN(error, "%s", path));
    if (ok)
        print_config(path, &conversion);
    conversion_free(&conversion);
    json_decref(options);
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}
