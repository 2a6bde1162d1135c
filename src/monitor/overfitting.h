/* Notices a validation loss that climbs while the training loss falls. */
#pragma once

#include "src/store/running_figures.h"

void overfitting_add_update(Overfitting *watch, const Score *train);

/* After a validation. Returns true once in a run, with the figures in words. */
bool overfitting_has_begun(Overfitting *watch, int64_t update, const Score *valid, Phrase *evidence);
