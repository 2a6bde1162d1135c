/* The settings that do what a recipe of fairseq does. */
#pragma once

#include "src/settings/settings.h"

typedef struct {
    Settings settings;
    StringList to_fill_in;  /* settings that the recipe leaves open */
    StringList differences; /* options by which fairseq would train something else */
    StringList left_out;    /* other options that have no counterpart */
} Conversion;

/* `options` is from read_yaml_options(). */
bool convert_recipe(json_t *options, Conversion *conversion, Error *error);
void conversion_free(Conversion *conversion);
