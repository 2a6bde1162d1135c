/* Time and arithmetic for each kind of op, measured with the device's events. */
#pragma once

#include "kernels/device.h"

typedef struct {
    const char *name;
    int64_t calls;
    double seconds;
    double flops; /* of the matrix products that the op's formula needs, without recomputation */
} OpRecord;

/* Starts timing every op of the device. */
void profile_start(Device *device);

/* Waits for the device, and stops. */
void profile_stop(Device *device, OpRecord records[OP_COUNT]);
