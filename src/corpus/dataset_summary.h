/* The summary's lines on data. */
#pragma once

#include "src/corpus/dataset.h"

/* With notes on how it suits the settings and the ranks. A dry run names every clip that it warns of. */
void describe_dataset(const Dataset *dataset, const Settings *settings, int64_t ranks, bool is_dry_run);
