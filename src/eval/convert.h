/* w2v-eval convert: any MODEL as a transformers folder. */
#pragma once

#include "base/error.h"

/* Not collective: one rank calls it. */
bool convert_model(const char *model, const char *out, Error *error);
