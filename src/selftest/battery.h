/* All checks of the self-test, judged against their limits. */
#pragma once

#include "src/engine/hardware.h"

typedef enum {
    AT_FIRST_USE, /* as QUICK, but silent, and only as far as the first failure */
    QUICK,        /* small shapes */
    FULL,
} Thoroughness;

/* Start from {thoroughness, deterministic}. */
typedef struct {
    Thoroughness thoroughness;
    bool deterministic; /* is asked of the GPU */
    int64_t failures;
    char first_failure[256];
    Device *gpu, *cpu; /* while it runs */
} Report;

/* Of one GPU against the CPU. It leaves the GPU's plans unfit for a run. */
void check_gpu(Report *report, Device *gpu, const Hardware *hardware);

/* Collective. False, with the cause, if the ranks cannot be connected. */
bool check_collectives(Report *report, Device *gpu, Error *error);
