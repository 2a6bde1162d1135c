/* The two JSON files that make a folder of weights a transformers model. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "model/config.h"

#define MODEL_CONFIG_FILE "config.json"
#define PREPROCESSOR_CONFIG_FILE "preprocessor_config.json"

Phrase transformers_class(const ModelConfig *config, bool has_head);

/* What config.json holds. */
json_t *transformers_model_json(const ModelConfig *config);

/* Writes both files, and releases `model`. */
bool write_transformers_configs(const char *folder, json_t *model, const ModelConfig *config, bool normalize,
                                Error *error);

/* Leaves alone the fields of which transformers knows nothing. */
bool read_transformers_config(const char *folder, ModelConfig *config, Error *error);

/* A folder that does not say has transformers' default, which is to normalise. */
bool read_transformers_preprocessor(const char *folder, bool *normalize, bool *is_assumed, Error *error);

/* A folder's JSON file, or NULL and no error if there is none. */
bool read_optional_json(const char *folder, const char *name, json_t **json, Error *error);
