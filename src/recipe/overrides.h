/* Hydra's overrides: key=value, +key=value to add, ++key=value to add or replace, and ~key to remove. */
#pragma once

#include "base/json.h"

/* `recipe` is the path of the tree's file. A folder beside it is a config group, whose files are not read. */
bool apply_override(json_t *tree, const char *recipe, const char *override, Error *error);
