#pragma once

#include "src/settings/settings.h"

/* Times updates on generated audio. Prints a table of the ops, then one line of JSON. */
ExitStatus bench(const Settings *settings, Error *error);
