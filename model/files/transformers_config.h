/* The two JSON files that make a folder of weights a transformers model. */
#pragma once

#include "model/config.h"

#define MODEL_CONFIG_FILE "config.json"
#define PREPROCESSOR_CONFIG_FILE "preprocessor_config.json"

bool write_transformers_configs(const char *folder, const ModelConfig *config, bool normalize, Error *error);
