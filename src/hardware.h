/* The device and the threads that this rank works with. */
#pragma once

#include "dist/cores.h"
#include "kernels/device.h"
#include "src/settings/settings.h"

typedef struct {
    Device *device;
    Cores cores;
    int64_t threads, workers;
} Hardware;

/* Collective. */
bool hardware_open(Hardware *hardware, const Settings *settings, Error *error);
void hardware_close(Hardware *hardware);

const char *precision_name(const Device *device);
