/* What a run and a dry run say of the transcripts. */
#pragma once

#include "src/corpus/dataset.h"

/* The summary's lines on the vocabulary and the spelling. */
void describe_vocabulary(const Dataset *dataset, const Settings *settings);

/* Of validation clips that give no loss. Of
 * many such clips it names only the first, unless `names_all`. */
void warn_of_transcripts(const Dataset *dataset, bool names_all);

/* What spelling changed; the alphabet with its counts, and the digits and rare characters in it. Adds the
 * same to the object. */
void report_alphabet(const Dataset *dataset, json_t *json);
