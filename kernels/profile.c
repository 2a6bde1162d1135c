#include "kernels/profile.h"

#include "base/alloc.h"

#include <stdlib.h>

typedef struct {
    OpKind kind;
    double flops;
    Event *start, *end;
} Call;

typedef struct {
    Observer observer;
    Device *device;
    Call *calls;
    int64_t count, capacity;
} Profile;

static double attention_flops(const AttentionOp *op) {
    return 4.0 * (double)tensor_count(op->output) * (double)op->log_sums.cols;
}

static double conv_flops(Tensor output, Tensor weight) {
    return 2.0 * (double)output.rows * (double)tensor_count(weight);
}

/* Every backward op's arguments begin with its forward op's. */
static double flops_of(OpKind kind, const void *op) {
    const GemmOp *gemm = op;
    const GroupConvOp *group_conv = op;
    const WaveConvOp *wave_conv = op;
    switch (kind) {
    case OP_gemm:
        return 2.0 * (double)(tensor_count(gemm->c) * gemm_batches(gemm)) * (double)gemm_depth(gemm);
    case OP_attention:
        return attention_flops(op);
    case OP_attention_backward:
        return 2 * attention_flops(op);
    case OP_group_conv:
        return conv_flops(group_conv->output, group_conv->weight);
    case OP_group_conv_backward:
        return 2 * conv_flops(group_conv->output, group_conv->weight);
    case OP_wave_conv:
    case OP_wave_conv_backward:
        return conv_flops(wave_conv->output, wave_conv->weight);
    default:
        return 0;
    }
}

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
    call->flops = flops_of(kind, op);
}

void profile_start(Device *device) {
    Profile *profile = NEW(Profile, 1);
    *profile = (Profile){.observer = {before_op, after_op}, .device = device};
    device->observer = &profile->observer;
}

void profile_stop(Device *device, OpRecord records[OP_COUNT]) {
    for (int kind = 0; kind < OP_COUNT; kind++)
        records[kind] = (OpRecord){.name = OP_NAMES[kind]};
    Profile *profile = (Profile *)device->observer;
    device->runtime.finish(device, STREAM_COMPUTE);
    for (int64_t i = 0; i < profile->count; i++) {
        const Call *call = &profile->calls[i];
        records[call->kind].calls++;
        records[call->kind].flops += call->flops;
        records[call->kind].seconds += device->runtime.seconds_between(device, call->start, call->end);
        device->runtime.destroy_event(device, call->start);
        device->runtime.destroy_event(device, call->end);
    }
    free(profile->calls);
    free(profile);
    device->observer = NULL;
}
