/* The sections [model] and [objective] by themselves, for a model that comes from a file. */
#pragma once

#include "base/json.h"
#include "model/config.h"

ModelConfig default_model_config(void);

/* From an object of "section.key": "value". A key that it lacks has the value of a checkpoint without it. */
bool model_config_from_json(ModelConfig *config, const json_t *json, Error *error);

/* Checks a config that was filled from another program's file, and gives it our spelling. */
bool accept_model_config(ModelConfig *config, Error *error);
