/* The names in a run's checkpoints/ folder: each checkpoint's update, and the shortcuts `last` and `best`. A
 * shortcut is a symbolic link, or where there are none, a text file that holds the name. */
#pragma once

#include "base/files.h"

#define LAST_SHORTCUT "last"
#define BEST_SHORTCUT "best"

enum { NO_CHECKPOINT = -1 };

PathText checkpoint_path(const char *checkpoints, int64_t update);

typedef struct {
    int64_t *items; /* newest first */
    int64_t count;
} Updates;

/* Those whose name has this suffix. The caller frees the items, even if this fails. */
bool list_checkpoints(const char *checkpoints, const char *suffix, Updates *updates, Error *error);

/* In one step. NO_CHECKPOINT removes it. */
bool set_shortcut(const char *checkpoints, const char *name, int64_t update, Error *error);

/* NO_CHECKPOINT if it is not a shortcut. */
int64_t follow_shortcut(const char *checkpoints, const char *name);

/* Also if `last` is missing or leads nowhere. NO_CHECKPOINT if there is none. */
int64_t last_checkpoint(const char *checkpoints);
