/* `w2v-eval transcribe`: greedy decoding with a model's own CTC head. */
#pragma once

#include "src/eval/request.h"

/* Collective. */
bool print_transcripts(const Request *request, Error *error);
