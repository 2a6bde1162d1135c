/* Values for the settings that are `auto` and FITTED. They follow from the data and the model alone, so every
 * rank and every machine chooses the same. docs/fine-tuning.md gives the rules, and docs/figures.md their
 * evidence. */
#pragma once

#include "src/settings/settings.h"

/* The steps, in the order in which the data allow them. A run chooses once, so the first gives a
 * resumed one what it had `before`, and also its data.valid if that is left out. max_update is then AUTO if
 * it is yet to be found. */
void fit_before_data(Settings *settings, const Settings *before);

typedef struct {
    double seconds;       /* of the training audio */
    bool head_must_learn; /* it is new, or much of it is */
} Labelled;

void fit_to_labels(Settings *settings, Labelled labels);
void fit_to_epoch(Settings *settings, Labelled labels, double updates_per_epoch);

/* In place of all three, for a plan or a benchmark that has no corpus. */
void fit_without_data(Settings *settings);

/* Prints those that were AUTO in `asked`, and returns them by name. The caller releases that. */
json_t *describe_choices(const Settings *asked, const Settings *fitted);
