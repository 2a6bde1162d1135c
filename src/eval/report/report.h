/* w2v-eval report: one HTML page for one or several run folders. */
#pragma once

#include "base/error.h"

/* Needs no device and does not talk to other ranks, so only one rank should call it. */
ExitStatus write_report(char *const *runs, int run_count, const char *out, bool overwrite, Error *error);
