#include "src/settings/architecture.h"

#include "src/settings/definitions.h"

#include <stdlib.h>
#include <string.h>

/* A run chooses its own objective, and takes the shape of that objective's head alone. */
static bool is_architecture(const Setting *setting, const Settings *run) {
    return is_in_model_config(setting) && setting->flags & FIXED && is_used_with(setting, &run->model) &&
           strcmp(setting->name, "objective.type") != 0;
}

void settings_inherit(Settings *settings, const ModelConfig *config, bool normalize) {
    const Settings model = {.model = *config, .data.normalize = normalize};
    Error error;
    for (int64_t i = 0; i < SETTING_COUNT; i++) {
        const Setting *setting = &SETTINGS[i];
        if (!settings->given[i] &&
            (is_architecture(setting, settings) || strcmp(setting->name, "data.normalize") == 0))
            REQUIRE(copy_value(setting, settings, &model, &error));
    }
}

/* latent_dim has two spellings, and follows final_dim, which has its own complaint. */
static bool is_same_latent_dim(const ObjectiveConfig *ours, const ObjectiveConfig *theirs) {
    return (ours->latent_dim ? ours->latent_dim : theirs->final_dim) == quantized_dim(theirs);
}

bool settings_fit_model(const Settings *settings, const ModelConfig *config, bool has_head, Error *error) {
    const Settings model = {.model = *config};
    const bool has_our_head = has_head && config->objective.type == settings->model.objective.type;
    Text refused = {0};
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        if (!is_architecture(setting, settings) ||
            (!has_our_head && starts_with(setting->name, "objective.")) ||
            (strcmp(setting->name, "objective.latent_dim") == 0 &&
             is_same_latent_dim(&settings->model.objective, &config->objective)))
            continue;
        char *ours = format_value(setting, settings), *theirs = format_value(setting, &model);
        if (strcmp(ours, theirs) != 0)
            text_append(&refused, "%s%s is %s, but the model has %s", refused.length ? "; " : "",
                        setting->name, ours, theirs);
        free(ours);
        free(theirs);
    }
    if (refused.length)
        error_set(error, "%s. Leave such keys out, as configs/continue.ini does", refused.chars);
    free(refused.chars);
    return refused.length == 0;
}
