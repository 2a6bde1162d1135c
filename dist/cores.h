/* This rank's part of its host's cores. */
#pragma once

#include <stdbool.h>

typedef struct {
    int allowed;  /* by its affinity mask */
    double share; /* of those, with each divided among the ranks that may use it */
    int on_host;
    bool pinned; /* by the launcher to one core, while others stand idle */
    bool common; /* all of the host's ranks have the same mask */
} Cores;

/* Collective. */
Cores count_cores(void);

/* Where the ranks' threads exactly fill the cores that they have in common, keeps this thread, and those that
 * it starts, to this rank's part. Otherwise the scheduler often leaves two ranks on one core after a sum has
 * woken them. */
void keep_to_own_cores(Cores cores, int threads);
