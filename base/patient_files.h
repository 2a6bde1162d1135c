/* Questions to the file system whose answers decide what is read. A read error answers none of them,
 * so each waits the outage out. If the wait is given up, the answer is no, and outage_given_up() says why. */
#pragma once

#include "base/outage.h"

#include <sys/stat.h>

/* After a try that gave this errno, or 0. It waits before it says yes, and ends the wait if it says no. */
bool should_retry(Wait *wait, const char *path, int cause);

/* stat(), returning an errno or 0. */
int patient_stat(const char *path, struct stat *status);

bool finds_folder(const char *path);
bool finds_regular_file(const char *path);
