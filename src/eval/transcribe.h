/* `w2v-eval transcribe`: decoding a recogniser's scores, greedily or by a beam search. */
#pragma once

#include "src/eval/request.h"

/* Collective. */
ExitStatus print_transcripts(const Request *request, Error *error);
