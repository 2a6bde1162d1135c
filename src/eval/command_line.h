/* Reads the command line of w2v-eval. */
#pragma once

#include "src/eval/request.h"

/* Keeps pointers into argv, and reorders it. */
bool parse_request(int argc, char **argv, Request *request, Error *error);
