/* A folder of files that belong together, such as a model's. They are written to a hidden folder inside it,
 * and moved up once all are whole. So a failure leaves it as it was, and a retry works. */
#pragma once

#include "base/files.h"

/* Fails if it has anything but what an unfinished attempt has left. */
bool check_is_empty(const char *folder, Error *error);

PathText staging_of(const char *folder);
bool staging_start(const char *folder, Error *error);
void staging_abandon(const char *folder);

/* Removes the `stale` names, which end with NULL, and moves the files up. A folder that has `last` is whole.
 */
bool staging_commit(const char *folder, const char *const *stale, const char *last, Error *error);
