/* Kaldi and lhotse may give a shell command in the place of a file. No command is ever run. One that only
 * converts a file stands for that file. */
#pragma once

#include "base/error.h"
#include "data/sources/converters.h"

/* Says which file and channel the command gives, or fails. It is taken apart in place. */
bool file_behind_command(char *command, Conversion *conversion, Error *error);
