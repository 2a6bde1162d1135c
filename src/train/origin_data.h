/* A job's audio, in the light of its checkpoint or its initial model. These are all collective. */
#pragma once

#include "src/train/origin.h"

/* A run that is resumed keeps its vocabulary. A new one may take that of run.init. The settings then learn
 * the size of a recogniser's head and its main error rate, and are fitted and put right. Close the dataset
 * either way. */
bool origin_open_dataset(const Origin *origin, Settings *settings, Dataset *dataset, Error *error);

/* Refuses another corpus than the run's, and one that loses too much. Then see resume_dataset(). */
bool origin_match_corpus(Origin *origin, const Settings *settings, Dataset *dataset, Error *error);

/* For a run that has nothing to do: the first of those refusals, and whether that is worth opening the data
 * for. */
bool origin_check_corpus(const Origin *origin, const Settings *settings, const Dataset *dataset,
                         Error *error);
bool origin_doubts_corpus(const Origin *origin, const Settings *settings);

/* Notices that validation no longer measures what it did. */
void origin_match_validation(Origin *origin, const Settings *settings, const Dataset *dataset);
