#include "kernels/profile.h"

#include "base/alloc.h"
#include "kernels/op_costs.h"

#include <stdlib.h>

typedef struct {
    OpKind kind;
    double flops, bytes;
    Event *start, *end;
} Call;

typedef struct {
    Observer observer;
    Device *device;
    Call *calls;
    int64_t count, capacity;
} Profile;

static Event *record_now(Device *device) {
    Event *event = device->runtime.create_event(device);
    device->runtime.record(device, STREAM_COMPUTE, event);
    return event;
}

static void before_op(Observer *observer, OpKind kind, const void *op) {
    (void)kind, (void)op;
    Profile *profile = (Profile *)observer;
    RESERVE(profile->calls, profile->capacity, profile->count + 1);
    profile->calls[profile->count].start = record_now(profile->device);
}

static void after_op(Observer *observer, OpKind kind, const void *op) {
    Profile *profile = (Profile *)observer;
    Call *call = &profile->calls[profile->count++];
    call->end = record_now(profile->device);
    call->kind = kind;
    call->flops = op_flops(kind, op);
    call->bytes = op_bytes(kind, op);
}

void profile_start(Device *device) {
    Profile *profile = NEW(Profile, 1);
    *profile = (Profile){.observer = {before_op, after_op}, .device = device};
    device->observer = &profile->observer;
}

void profile_stop(Device *device, Ceilings ceilings, OpRecord records[OP_COUNT]) {
    for (int kind = 0; kind < OP_COUNT; kind++)
        records[kind] = (OpRecord){.name = OP_NAMES[kind]};
    Profile *profile = (Profile *)device->observer;
    device->runtime.finish(device, STREAM_COMPUTE);
    for (int64_t i = 0; i < profile->count; i++) {
        const Call *call = &profile->calls[i];
        records[call->kind].calls++;
        records[call->kind].flops += call->flops;
        records[call->kind].bytes += call->bytes;
        records[call->kind].floor_seconds += fmax(call->flops / ceilings.flops, call->bytes / ceilings.bytes);
        records[call->kind].seconds += device->runtime.seconds_between(device, call->start, call->end);
        device->runtime.destroy_event(device, call->start);
        device->runtime.destroy_event(device, call->end);
    }
    free(profile->calls);
    free(profile);
    device->observer = NULL;
}

static void run_probe(Device *device, Tensor memory, Ceilings *best) {
    const int64_t side = 8192;
    OpRecord records[OP_COUNT];
    profile_start(device);
    op_dropout(device, &(DropoutOp){memory, memory}); /* drops nothing */
    if (!device->runtime.peak_flops) {
        const Tensor a = tensor_view(memory, 0, side, side, side),
                     c = tensor_view(memory, side * side, side, side, side);
        op_gemm(device, &(GemmOp){c, a, a, .transpose_b = true});
    }
    profile_stop(device, (Ceilings){1, 1}, records);
    best->flops =
        fmax(best->flops, device->runtime.peak_flops ? device->runtime.peak_flops()
                                                     : records[OP_gemm].flops / records[OP_gemm].seconds);
    best->bytes = fmax(best->bytes, records[OP_dropout].bytes / records[OP_dropout].seconds);
}

bool measure_ceilings(Device *device, Ceilings *ceilings, Error *error) {
    enum { COLS = 1024, ROWS = 128 * 1024, TRIES = 10 }; /* far larger than any cache */
    Tensor memory;
    if (!tensor_create(device, device->compute_type, ROWS, COLS, &memory, error))
        return false;
    *ceilings = (Ceilings){0};
    for (int i = 0; i < TRIES; i++)
        run_probe(device, memory, ceilings);
    tensor_destroy(device, &memory);
    return true;
}
