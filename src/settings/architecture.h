/* The settings that a model's weights decide: the keys of [model] and [objective] that cannot change on
 * resume. */
#pragma once

#include "src/settings/settings.h"

/* Takes a model's architecture and data.normalize, but for the keys that were given. */
void settings_inherit(Settings *settings, const ModelConfig *config, bool normalize);

/* Names every key that contradicts a model. One without the objective's weights leaves [objective] free. */
bool settings_fit_model(const Settings *settings, const ModelConfig *config, bool has_head, Error *error);
