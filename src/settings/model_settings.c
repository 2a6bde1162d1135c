#include "src/settings/model_settings.h"

#include "model/objectives/registry.h"
#include "src/settings/definitions.h"

ModelConfig default_model_config(void) {
    ModelConfig config;
    Error error;
    REQUIRE(model_config_from_json(&config, NULL, &error));
    return config;
}

bool model_config_from_json(ModelConfig *config, const json_t *json, Error *error) {
    *config = (ModelConfig){0};
    for (int64_t i = 0; i < SETTING_COUNT; i++) {
        if (!is_in_model_config(&SETTINGS[i]))
            continue;
        const Setting setting = within_model_config(&SETTINGS[i]);
        const char *given = json_string_value(json_object_get(json, setting.name));
        given = given || !json ? given : setting.if_not_stored;
        if (!parse_value(&setting, given ? given : setting.default_value, config, error))
            return false;
    }
    return model_config_check(config, error);
}

bool accept_model_config(ModelConfig *config, Error *error) {
    for (int64_t i = 0; i < SETTING_COUNT; i++) {
        if (!is_in_model_config(&SETTINGS[i]))
            continue;
        const Setting setting = within_model_config(&SETTINGS[i]);
        if (!copy_value(&setting, config, config, error))
            return false;
    }
    if (config->objective.latent_dim == config->objective.final_dim)
        config->objective.latent_dim = 0;
    return model_config_check(config, error);
}
