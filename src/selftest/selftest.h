#pragma once

#include "src/settings/settings.h"

/* Checks the GPU back end against the CPU's, and prints a report. `quick` leaves out the full-size case. */
ExitStatus selftest(const Settings *settings, bool quick, Error *error);
