/* Exchanges among all ranks, of tensors in a device's memory. They run beside the compute stream, in order.
 */
#pragma once

#include "kernels/device.h"

typedef struct Collective Collective;

/* One call. The events mark when it ran. */
typedef struct {
    ExchangeKind kind;
    Tensor tensor;
    Event *start, *end;
} Exchange;

struct Collective {
    const char *name;

    /* In place, after what is on the compute stream now. */
    void (*start)(Collective *collective, Exchange exchange);

    /* Holds the compute stream until all that were started are done. */
    void (*wait)(Collective *collective);

    void (*close)(Collective *collective);
};

/* Over whatever suits the device. Every rank must call it. NULL on failure. */
Collective *open_collective(Device *device, Error *error);

/* Its choice for a device whose memory is the host's. */
Collective *open_mpi_collective(Device *device);
