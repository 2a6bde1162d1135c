/* The settings that do what a recipe of fairseq does. */
#pragma once

#include "src/recipe/recipe.h"

/* `options` is from read_yaml_options(). */
bool convert_recipe(json_t *options, Conversion *conversion, Error *error);
void conversion_free(Conversion *conversion);
