/* Finding a setting by the name that a user gave, and guessing what was meant by a wrong one. */
#pragma once

#include "src/settings/definitions.h"

/* `name` is section.key, in any case. */
bool find_setting(const char *name, const Setting **setting, Error *error);

/* If an unknown flag such as --max-tokens stands for a setting, replaces the error with one that says so. */
void explain_unknown_flag(const char *flag, Error *error);
