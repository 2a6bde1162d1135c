/* How long a run would take on this machine. A model of at most two of its layers trains on noise for a
 * moment, and that pace is scaled by the arithmetic and the weights of the whole run. */
#pragma once

#include "src/corpus/dataset.h"
#include "src/engine/hardware.h"

/* Collective. Of the updates after `updates_done`, with their validations. Adds its figure to `json`. */
void report_duration(const Settings *settings, const Dataset *dataset, const Hardware *hardware,
                     int64_t updates_done, json_t *json);
