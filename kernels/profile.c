#include "kernels/profile.h"

#include "base/alloc.h"
#include "kernels/op_costs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    OpKind kind;
    double flops, bytes;
    GemmOp product; /* if it is one */
    Event *start, *end;
} Call;

struct Profile {
    Observer observer;
    Device *device;
    Call *calls;
    int64_t count, with_events, capacity;
};

static void make_events(Profile *profile, int64_t calls) {
    Device *device = profile->device;
    RESERVE(profile->calls, profile->capacity, calls);
    while (profile->with_events < calls)
        profile->calls[profile->with_events++] = (Call){.start = device->runtime.create_event(device),
                                                        .end = device->runtime.create_event(device)};
}

static void before_op(Observer *observer, OpKind kind, const void *op) {
    Profile *profile = (Profile *)observer;
    Device *device = profile->device;
    make_events(profile, profile->count + 1);
    Call *call = &profile->calls[profile->count];
    call->kind = kind;
    if (kind == OP_gemm)
        call->product = *(const GemmOp *)op;
    call->flops = op_flops(kind, op);
    call->bytes = op_bytes(kind, op);
    device->runtime.record(device, STREAM_COMPUTE, call->start);
}

static void after_op(Observer *observer, OpKind kind, const void *op) {
    (void)kind, (void)op;
    Profile *profile = (Profile *)observer;
    profile->device->runtime.record(profile->device, STREAM_COMPUTE, profile->calls[profile->count++].end);
}

Profile *profile_create(Device *device) {
    Profile *profile = NEW(Profile, 1);
    *profile = (Profile){.observer = {before_op, after_op}, .device = device};
    return profile;
}

void profile_start(Profile *profile) {
    make_events(profile, 2 * profile->count);
    profile->count = 0;
    profile->device->observer = &profile->observer;
}

static void add_call(Device *device, OpRecord *record, const Call *call, Ceilings ceilings) {
    record->calls++;
    record->flops += call->flops;
    record->bytes += call->bytes;
    record->floor_seconds += fmax(call->flops / ceilings.flops, call->bytes / ceilings.bytes);
    record->seconds += device->runtime.seconds_between(device, call->start, call->end);
}

void profile_stop(Profile *profile, Ceilings ceilings, OpRecord records[OP_COUNT]) {
    Device *device = profile->device;
    device->observer = NULL;
    device->runtime.finish(device, STREAM_COMPUTE);
    for (int kind = 0; kind < OP_COUNT; kind++)
        records[kind] = (OpRecord){.name = OP_NAMES[kind]};
    for (const Call *call = profile->calls; call < profile->calls + profile->count; call++)
        add_call(device, &records[call->kind], call, ceilings);
}

static ProductRecord empty_record(const GemmOp *op) {
    ProductRecord product = {0};
    const Phrase batches = gemm_batches(op) > 1 ? phrase(" x%" PRId64, op->batches) : phrase("%s", "");
    snprintf(product.shape, sizeof product.shape, "%" PRId64 " x %" PRId64 " x %" PRId64 " %c%c%s",
             op->c.rows, op->c.cols, gemm_depth(op), op->transpose_a ? 'T' : 'N', op->transpose_b ? 'T' : 'N',
             batches.chars);
    return product;
}

ProductRecord *profile_products(const Profile *profile, Ceilings ceilings, int64_t *count) {
    ProductRecord *products = NEW(ProductRecord, profile->count);
    *count = 0;
    for (const Call *call = profile->calls; call < profile->calls + profile->count; call++) {
        if (call->kind != OP_gemm)
            continue;
        products[*count] = empty_record(&call->product);
        int64_t same = 0;
        while (strcmp(products[same].shape, products[*count].shape) != 0)
            same++;
        *count += same == *count;
        add_call(profile->device, &products[same].record, call, ceilings);
    }
    return products;
}

void profile_destroy(Profile *profile) {
    Device *device = profile->device;
    for (int64_t i = 0; i < profile->with_events; i++) {
        device->runtime.destroy_event(device, profile->calls[i].start);
        device->runtime.destroy_event(device, profile->calls[i].end);
    }
    free(profile->calls);
    free(profile);
}

/* ---- Ceilings ---- */

/* A square of this side is far larger than any cache. */
enum { SIDE = 8192, TRIES = 10 };

/* The first rows are drawn, and the rest repeat them. */
static bool fill_with_noise(Device *device, Tensor square, Error *error) {
    enum { DRAWN_ROWS = 256 };
    Tensor drawn;
    if (!tensor_create(device, TYPE_F32, DRAWN_ROWS, SIDE, &drawn, error))
        return false;
    float *values = NEW(float, tensor_count(drawn));
    random_fill_uniform(values, tensor_count(drawn), random_stream((RandomKey){0}, RANDOM_TEST_DATA, 0), -1,
                        1);
    tensor_write(device, drawn, values);
    free(values);
    for (int64_t row = 0; row < SIDE; row += DRAWN_ROWS)
        op_convert(device, &(ConvertOp){.output = tensor_rows(square, row, DRAWN_ROWS), .input = drawn});
    tensor_destroy(device, &drawn);
    return true;
}

static Ceilings best_rates(Device *device, Tensor input, Tensor output) {
    const Runtime *runtime = &device->runtime;
    const GemmOp product = {.c = output, .a = input, .b = input, .transpose_b = true};
    Event *start = runtime->create_event(device), *copied = runtime->create_event(device),
          *multiplied = runtime->create_event(device);
    Ceilings best = {0};
    for (int i = 0; i < TRIES; i++) {
        runtime->record(device, STREAM_COMPUTE, start);
        runtime->copy(device, STREAM_COMPUTE, output.data, input.data, tensor_bytes(input));
        runtime->record(device, STREAM_COMPUTE, copied);
        if (!runtime->peak_flops)
            op_gemm(device, &product);
        runtime->record(device, STREAM_COMPUTE, multiplied);
        runtime->finish(device, STREAM_COMPUTE);
        const double read_and_written = 2.0 * (double)tensor_bytes(input);
        best.bytes = fmax(best.bytes, read_and_written / runtime->seconds_between(device, start, copied));
        best.flops =
            fmax(best.flops, runtime->peak_flops ? runtime->peak_flops(device)
                                                 : op_flops(OP_gemm, &product) /
                                                       runtime->seconds_between(device, copied, multiplied));
    }
    runtime->destroy_event(device, start);
    runtime->destroy_event(device, copied);
    runtime->destroy_event(device, multiplied);
    return best;
}

bool measure_ceilings(Device *device, Ceilings *ceilings, Error *error) {
    Tensor input = {0}, output = {0};
    const bool ok = tensor_create(device, device->compute_type, SIDE, SIDE, &input, error) &&
                    tensor_create(device, device->compute_type, SIDE, SIDE, &output, error) &&
                    fill_with_noise(device, input, error);
    if (ok)
        *ceilings = best_rates(device, input, output);
    tensor_destroy(device, &input);
    tensor_destroy(device, &output);
    return ok;
}
