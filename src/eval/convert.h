/* w2v-eval convert: any MODEL as a transformers folder. */
#pragma once

#include "src/eval/request.h"

/* Not collective: one rank calls it. */
bool convert_model(const Request *request, Error *error);
