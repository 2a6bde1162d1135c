/* The one table of settings. It drives parsing, checks, --help-config and the comparison on resume. */
#pragma once

#include "src/settings/sections.h"
#include "src/settings/values.h"

extern const Setting SETTINGS[];
extern const int64_t SETTING_COUNT;

/* Whether that model's objective reads it. */
bool is_used_with(const Setting *setting, const ModelConfig *config);

bool has_default_value(const Setting *setting, const Settings *settings);

static inline bool is_left_to_fit(const Setting *setting, const Settings *settings) {
    return (setting->flags & FITTED) == FITTED && is_auto(setting, settings);
}

/* With what the objectives have to say of it. */
Phrase describe_meaning(const Setting *setting);

/* Those of [model] and [objective], but for a file's name. */
bool is_in_model_config(const Setting *setting);

/* Such a setting, with its offset counted in a ModelConfig. */
Setting within_model_config(const Setting *setting);

/* One that is known to exist. */
const Setting *setting_named(const char *name);
