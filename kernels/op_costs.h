/* What an op's formula needs, whatever the back end. `op` points to the arguments of that kind. */
#pragma once

#include "kernels/device.h"

/* Of its matrix products, without recomputation. */
double op_flops(OpKind kind, const void *op);

/* Its large tensors, each read or written once. */
double op_bytes(OpKind kind, const void *op);
