/* No GPU is used before it has passed the quick self-test, with its driver, its libraries and this build of
 * w2v. The verdict is kept for the machine. */
#pragma once

#include "src/engine/hardware.h"

/* Collective, for open hardware. Goes on without any part of cuDNN that fails, and refuses a GPU that fails
 * without cuDNN too. */
bool check_first_use(Hardware *hardware, const Settings *settings, Error *error);

/* hardware_open(), and then that. */
bool open_checked_hardware(Hardware *hardware, const Settings *settings, Error *error);

/* The same. It also refuses to leave a GPU idle, and checks the sums between the ranks. */
bool open_for_training(Hardware *hardware, const Settings *settings, Error *error);

/* After a self-test that the user asked for. If that failed, the next use finds out which parts are sound. */
void replace_verdict(const Device *gpu, GpuOptions options, bool has_passed);
