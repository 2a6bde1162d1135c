/* Warnings of data and settings that work together, but are unlikely to give what the user wants. */
#pragma once

#include "src/corpus/dataset.h"

void advise_on_dataset(const Dataset *dataset, const Settings *settings, int64_t ranks);
