/* No GPU is used before it has passed the quick self-test, with its driver, its libraries and this build of
 * w2v. The verdict is kept for the machine. */
#pragma once

#include "src/engine/hardware.h"

/* Collective, as hardware_open(). Goes on without any part of cuDNN that fails, and refuses a GPU that fails
 * without cuDNN too. */
bool open_checked_hardware(Hardware *hardware, const Settings *settings, Error *error);

/* The same. It also refuses to leave a GPU idle, and checks the sums between the ranks. */
bool open_for_training(Hardware *hardware, const Settings *settings, Error *error);

/* After a self-test that the user asked for. If that failed, the next use finds out which parts are sound. */
void replace_verdict(const Device *gpu, GpuOptions options, bool has_passed);
