/* YAML as OmegaConf loads it: typed values, with aliases and merge keys expanded. */
#pragma once

#include "base/json.h"

enum { MAX_NESTING = 16 };

/* A mapping, in which no part is shared. The caller releases it. NULL on failure. */
json_t *parse_yaml_tree(const char *text, Error *error);
