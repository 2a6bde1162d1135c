/* The groups of a recipe, and those options that are known to leave training alone. */
#pragma once

#include <stdbool.h>

bool is_group_of_fairseq(const char *name);
bool bears_on_training(const char *group);
bool resembles_a_group(const char *name); /* as if it were misspelt */

/* `name` is group.key, or a top-level key whose content w2v does not read. */
bool is_harmless(const char *name, const char *value);
