/* This rank's part of its host's cores. */
#pragma once

#include <stdbool.h>

typedef struct {
    int allowed;  /* by its affinity mask */
    double share; /* of those, with each divided among the ranks that may use it */
    int on_host;
    bool pinned; /* by the launcher to one core, while others stand idle */
} Cores;

/* Collective. */
Cores count_cores(void);
