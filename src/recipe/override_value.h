/* What follows the = of an override, in Hydra's grammar. */
#pragma once

#include "base/json.h"

/* Sweeps and functions are refused. The caller releases the value, also after a failure. */
bool parse_override_value(const char *text, json_t **value, Error *error);
