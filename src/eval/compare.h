/* `w2v-eval compare`: the error rates of saved transcripts, and whether two systems differ. */
#pragma once

#include "src/eval/request.h"

/* Collective. */
bool compare_answers(const Request *request, Error *error);
