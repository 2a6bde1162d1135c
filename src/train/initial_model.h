/* run.init: a model that gives a new run its architecture and weights. */
#pragma once

#include "model/parameters.h"
#include "src/settings/settings.h"

/* Collective. Completes the settings with the model's architecture, and refuses those that contradict it.
 * A run that resumes keeps its run.init unless one is given. Does nothing without either. */
bool adopt_initial_model(Settings *settings, Error *error);

/* Fills a flat buffer, and says what the run starts from. The model's head is ignored if it has another
 * objective, or a vocabulary that the run does not keep. */
bool read_initial_model(const Settings *settings, bool keeps_vocabulary, const Parameters *parameters,
                        float *flat, Error *error);
