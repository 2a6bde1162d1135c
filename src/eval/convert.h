/* w2v-eval convert: any MODEL as a transformers folder. */
#pragma once

#include "src/eval/request.h"

/* Not collective: one rank calls it. */
ExitStatus convert_model(const Request *request, Error *error);
