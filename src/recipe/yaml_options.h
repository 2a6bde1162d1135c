/* A recipe of fairseq as one JSON object of "group.key": "text". */
#pragma once

#include "base/json.h"

/* A list becomes its items with commas between, and "${group.key}" what it refers to. Options that are null
 * are left out. `overrides` are Hydra's: group.key=value, perhaps after a +. The caller releases the object.
 */
bool read_yaml_options(const char *path, char *const *overrides, int override_count, json_t **options,
                       Error *error);
