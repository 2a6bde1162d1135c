#pragma once

#include "src/engine/trainer.h"

/* Times updates on generated audio. Prints a table of the ops, then one line of JSON. */
ExitStatus bench(const Settings *settings, Error *error);

/* Gives a trainer random weights, and a loader of noise in that shape. */
void prepare_for_noise(Trainer *trainer, const Settings *settings, BatchShape shape, int64_t workers);
