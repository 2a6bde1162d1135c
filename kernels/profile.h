/* Time and arithmetic for each kind of op, measured with the device's events. */
#pragma once

#include "kernels/device.h"

#define DECLARE_OP(name, Arguments) OP_##name,
typedef enum { FOR_EACH_OP(DECLARE_OP) OP_COUNT } OpKind;
#undef DECLARE_OP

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

/* Around each op; `op` points to the arguments of that kind. */
void profile_begin(Profile *profile);
void profile_end(Profile *profile, OpKind kind, const void *op);
