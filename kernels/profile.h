/* Time and arithmetic for each kind of op, measured with the device's events. */
#pragma once

#include "kernels/device.h"

typedef struct {
    const char *name;
    int64_t calls;
    double seconds;
    double flops;         /* of the matrix products that the op's formula needs, without recomputation */
    double bytes;         /* that it must read and write */
    double floor_seconds; /* each call's flops or bytes at the ceilings, whichever takes longer */
} OpRecord;

typedef struct {
    double flops, bytes; /* a second */
} Ceilings;

/* The device's peak rate of arithmetic, or failing that a large product's; and the rate of a pass that reads
 * and rewrites a large tensor. */
bool measure_ceilings(Device *device, Ceilings *ceilings, Error *error);

/* Starts timing every op of the device. */
void profile_start(Device *device);

/* Waits for the device, and stops. */
void profile_stop(Device *device, Ceilings ceilings, OpRecord records[OP_COUNT]);
