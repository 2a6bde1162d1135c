/* The values of a recipe, held as JSON: how they are written, and how OmegaConf converts them. A number that
 * JSON cannot hold stays a text. The caller releases or frees what these return. */
#pragma once

#include "base/json.h"
#include "src/settings/fairseq_options.h"

#define LEFT_OPEN "?\?\?" /* Hydra's mark for a value that the command line must give */

/* What a word without quotes means. The two differ: in YAML, 010 is 8 and off is false. */
json_t *yaml_scalar(const char *text);
json_t *override_scalar(const char *text);

bool is_text(const json_t *value, const char *text);

/* The value in the type of its option, or NULL if OmegaConf would refuse it. */
json_t *converted_to(OptionType type, json_t *value);
const char *describe_type(OptionType type);

/* As Python's str(), for a single value or a list of numbers. Else NULL. */
char *python_text(const json_t *value);

/* As in a config of ours, where a list is its items with commas between. */
char *option_text(const json_t *value);
