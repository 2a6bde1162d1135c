/* What a dry run says of the memory, disk, arithmetic and loader threads that a run needs. Each report adds
 * its figures to `json`. Without a dataset, it is for clips of data.max_seconds. */
#pragma once

#include "src/corpus/dataset.h"
#include "src/engine/hardware.h"

/* GPUs that need not be here. */
typedef struct {
    int64_t count;
    double gibibytes; /* of each */
} Cards;

/* These two return whether the run fits, and else say why. The first is collective; see Shapes for
 * `joined_before`. */
bool report_memory_here(const Settings *settings, const Dataset *dataset, const Hardware *hardware,
                        int64_t joined_before, json_t *json, Error *error);
bool report_memory_on_cards(const Settings *settings, const Dataset *dataset, Cards cards, json_t *json,
                            Error *error);

void report_disk(const Settings *settings, int64_t stored_values, json_t *json);

typedef struct {
    double flops, forward_flops, audio_seconds;
} Work;

/* The mean micro-batch, with no layer dropped and none recomputed. */
Work work_of_batch(const Settings *settings, const Dataset *dataset);

/* With `times_loader`, also loads a few batches, to tell how many threads a GPU needs. */
void report_arithmetic(const Settings *settings, const Dataset *dataset, bool times_loader, json_t *json);
