/* The settings of a command: those of a config or of a run folder, and then the overrides. */
#pragma once

#include "src/settings/settings.h"

/* A run folder gives its own config.ini, and is itself run.dir, wherever it now lies. */
bool load_run_settings(Settings *settings, const char *config_or_run, char *const *overrides,
                       int override_count, Error *error);

/* Once the console is set up: warns of a config.ini that lies in one run folder and names another,
 * or that has been edited and is not read. */
void warn_of_stray_config(const Settings *settings, const char *config_or_run);

bool require_corpus(const Settings *settings, Error *error);

/* Raises run.keep_checkpoints to that of the run's checkpoint, unless the user has lowered it on purpose. */
void keep_kept_checkpoints(Settings *settings, const Settings *before);
