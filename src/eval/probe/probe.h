/* `w2v-eval probe`: how much a linear head learns from each layer, beside the same from random weights. */
#pragma once

#include "src/eval/request.h"

/* Collective. */
bool print_probe(const Request *request, Error *error);
