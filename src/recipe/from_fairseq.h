/* --from-fairseq: prints a recipe as a config, and names what could not be carried over. */
#pragma once

#include "base/error.h"

ExitStatus print_fairseq_recipe(const char *path, char *const *overrides, int override_count, Error *error);
