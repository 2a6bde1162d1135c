/* Which checkpoint a path stands for. */
#pragma once

#include "base/error.h"

bool is_run_folder(const char *path);

/* A run stands for its last checkpoint. As a model, a fine-tuned one stands for its best. */
typedef enum { AS_MODEL, TO_RESUME } RunMeaning;

/* The checkpoint that a user means by a path: the folder itself, a run's, or what a shortcut stands for.
 * The caller frees it. */
bool find_model_folder(const char *path, RunMeaning meaning, char **folder, Error *error);

/* The same, just now, for a run or a shortcut; NULL for any other path. */
char *resolve_checkpoint(const char *path, RunMeaning meaning);
