/* What both programs do on starting and ending. */
#pragma once

#include "base/error.h"

/* Prints the usage for --help or -h, or the version for --version, and says whether it did. */
bool answer_help(int argc, char **argv, const char *name, const char *usage);

/* Joins the other ranks, and sets up the console. With `json`, standard output is kept for JSON. */
void program_start(bool json);

/* Prints the error of a failure, once for the job, and returns the status. */
int program_finish(ExitStatus status, const Error *error);
