/* `w2v-eval lm`: an n-gram model of a text, in a recogniser's own spelling. */
#pragma once

#include "src/eval/request.h"

ExitStatus estimate_language_model(const Request *request, Error *error);
