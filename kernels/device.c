#include "kernels/device.h"

#include "kernels/profile.h"

#define DEFINE_OP(name, Arguments)                        \
    void op_##name(Device *device, const Arguments *op) { \
        if (device->planning) {                           \
            if (device->plans.name)                       \
                device->plans.name(device, op);           \
        } else if (device->profile) {                     \
            profile_begin(device->profile);               \
            device->ops.name(device, op);                 \
            profile_end(device->profile, OP_##name, op);  \
        } else {                                          \
            device->ops.name(device, op);                 \
        }                                                 \
    }
FOR_EACH_OP(DEFINE_OP)

bool tensor_create(Device *device, DataType type, int64_t rows, int64_t cols, Tensor *tensor, Error *error) {
    *tensor = tensor_at(NULL, type, rows, cols);
    tensor->data = device->runtime.allocate(device, tensor_bytes(*tensor));
    if (!tensor->data)
        return FAIL(error, "cannot allocate %.0f MiB on %s", (double)tensor_bytes(*tensor) / MIB,
                    device->description);
    op_zero(device, &(ZeroOp){*tensor});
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

void device_close(Device *device) {
    if (device)
        device->runtime.close(device);
}
