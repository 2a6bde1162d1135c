#include "kernels/device.h"

#include "base/alloc.h"
#include "base/bf16.h"

#include <stdlib.h>

#define NAME_OP(name, Arguments) #name,
const char *const OP_NAMES[OP_COUNT] = {FOR_EACH_OP(NAME_OP)};

#define DEFINE_OP(name, Arguments)                                     \
    void op_##name(Device *device, const Arguments *op) {              \
        if (device->planning) {                                        \
            if (device->plans.name)                                    \
                device->plans.name(device, op);                        \
        } else if (device->observer) {                                 \
            device->observer->before(device->observer, OP_##name, op); \
            device->ops.name(device, op);                              \
            device->observer->after(device->observer, OP_##name, op);  \
        } else {                                                       \
            device->ops.name(device, op);                              \
        }                                                              \
    }
FOR_EACH_OP(DEFINE_OP)

bool tensor_allocate(Device *device, DataType type, int64_t rows, int64_t cols, Tensor *tensor,
                     Error *error) {
    *tensor = tensor_at(NULL, type, rows, cols);
    tensor->data = device->runtime.allocate(device, tensor_bytes(*tensor));
    return tensor->data || FAIL(error, "cannot allocate %.0f MiB on %s", (double)tensor_bytes(*tensor) / MIB,
                                device->description);
}

bool tensor_create(Device *device, DataType type, int64_t rows, int64_t cols, Tensor *tensor, Error *error) {
    if (!tensor_allocate(device, type, rows, cols, tensor, error))
        return false;
    op_zero(device, &(ZeroOp){.output = *tensor});
    return true;
}

void tensor_destroy(Device *device, Tensor *tensor) {
    if (tensor->data && tensor->data != PLACEHOLDER_ADDRESS)
        device->runtime.release(device, tensor->data);
    *tensor = (Tensor){0};
}

void tensor_write(Device *device, Tensor to, const void *from) {
    REQUIRE(tensor_extent(to) == tensor_count(to));
    device->runtime.upload(device, STREAM_COMPUTE, to.data, from, tensor_bytes(to));
    device->runtime.finish(device, STREAM_COMPUTE);
}

void tensor_read(Device *device, void *to, Tensor from) {
    REQUIRE(tensor_extent(from) == tensor_count(from));
    device->runtime.download(device, STREAM_COMPUTE, to, from.data, tensor_bytes(from));
    device->runtime.finish(device, STREAM_COMPUTE);
}

double *tensor_values(Device *device, Tensor tensor) {
    const int64_t count = tensor_extent(tensor);
    void *raw = allocate(count, (size_t)type_size(tensor.type));
    tensor_read(device, raw, tensor_at(tensor.data, tensor.type, 1, count));
    if (tensor.type == TYPE_F64)
        return raw;
    double *values = NEW(double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = tensor.type == TYPE_I32   ? (double)((int32_t *)raw)[i]
                    : tensor.type == TYPE_F32 ? ((float *)raw)[i]
                                              : float_from_bf16(((uint16_t *)raw)[i]);
    free(raw);
    return values;
}

void device_close(Device *device) {
    if (device)
        device->runtime.close(device);
}
