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

/* The device's peak rate of arithmetic, or failing that a large product's; and the rate of a plain copy. Both
 * on random values: a GPU multiplies zeros faster, since they draw less power. */
bool measure_ceilings(Device *device, Ceilings *ceilings, Error *error);

/* Times every op of the device between a start and a stop. A start makes twice the events that the last round
 * took, so a round after the first times the ops alone. */
typedef struct Profile Profile;

Profile *profile_create(Device *device);
void profile_start(Profile *profile);
void profile_stop(Profile *profile, Ceilings ceilings, OpRecord records[OP_COUNT]); /* waits for the device */

/* The calls of one shape of matrix multiplication, c [rows, cols] = a·b. */
typedef struct {
    OpRecord record;
    char shape[64]; /* "rows x cols x depth", with which factors are stored transposed */
} ProductRecord;

/* After a stop. The caller frees them. */
ProductRecord *profile_products(const Profile *profile, Ceilings ceilings, int64_t *count);
void profile_destroy(Profile *profile);
