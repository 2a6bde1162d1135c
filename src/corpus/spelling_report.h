/* What a run and a dry run say of the changes that spelling made in the training transcripts. */
#pragma once

#include "src/corpus/dataset.h"

/* One line of the summary, and a warning if letters are taught as others. */
void sum_up_spelling(const Dataset *dataset);

/* Each change with its count and an example. Returns the same as a list. */
json_t *report_spelling(const Dataset *dataset);
