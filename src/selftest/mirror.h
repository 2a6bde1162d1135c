/* Checks one device against another, op by op. Whatever the subject runs, the oracle runs on an fp32 copy of
 * the same inputs, and every tensor among the arguments is compared afterwards. So the cases are the model's
 * own calls, with their strides and aliasing, and an error shows in the op that made it. */
#pragma once

#include "kernels/device.h"
#include "kernels/op_errors.h"

typedef struct {
    int64_t calls;
    double error; /* the worst, by error_of_rows(); infinite for an unexpected NaN */
    const char *tensor;
} OpFinding;

typedef struct Mirror Mirror;

/* The oracle's memory is the host's. */
Mirror *mirror_start(Device *subject, Device *oracle);

/* Merges into `findings`, which start as zeros. */
void mirror_stop(Mirror *mirror, OpFinding findings[OP_COUNT]);
