#include "src/selftest/mirror.h"

#include "base/alloc.h"
#include "kernels/op_tensors.h"

#include <stdlib.h>
#include <string.h>

/* A tensor's memory on both devices. */
typedef struct {
    const char *name;
    Tensor subject, oracle;
    int64_t row_length;
    double *before;
} Twin;

struct Mirror {
    Observer observer;
    Device *subject, *oracle;
    Twin twins[MAX_OP_TENSORS];
    int64_t twin_count;
    OpFinding findings[OP_COUNT];
};

static Twin make_twin(const Mirror *mirror, OpTensor original) {
    Twin twin = {original.name, tensor_at(original.tensor->data, original.tensor->type, 1, original.extent)};
    twin.row_length = original.tensor->stride;
    twin.before = tensor_values(mirror->subject, twin.subject);
    twin.oracle =
        tensor_at(NULL, twin.subject.type == TYPE_BF16 ? TYPE_F32 : twin.subject.type, 1, original.extent);
    twin.oracle.data = allocate(original.extent, (size_t)type_size(twin.oracle.type));
    if (twin.subject.type == TYPE_BF16)
        for (int64_t i = 0; i < original.extent; i++)
            ((float *)twin.oracle.data)[i] = (float)twin.before[i];
    else
        tensor_read(mirror->subject, twin.oracle.data, twin.subject);
    return twin;
}

/* Arguments that are one tensor on the subject are one on the oracle. */
static const Twin *twin_of(Mirror *mirror, OpTensor original) {
    for (const Twin *twin = mirror->twins; twin < mirror->twins + mirror->twin_count; twin++)
        if (twin->subject.data == original.tensor->data && twin->subject.cols == original.extent)
            return twin;
    mirror->twins[mirror->twin_count] = make_twin(mirror, original);
    return &mirror->twins[mirror->twin_count++];
}

static void before_op(Observer *observer, OpKind kind, const void *op) {
    Mirror *mirror = (Mirror *)observer;
    AnyOp copy = copy_op(kind, op);
    OpTensor tensors[MAX_OP_TENSORS];
    const int64_t count = list_op_tensors(kind, &copy, tensors);
    for (int64_t i = 0; i < count; i++) {
        const Tensor oracle = twin_of(mirror, tensors[i])->oracle;
        tensors[i].tensor->data = oracle.data;
        tensors[i].tensor->type = oracle.type;
    }
    run_op(mirror->oracle, kind, &copy);
}

/* What neither device changed is left out: it may be anything, and would hide errors beside it. Integers must
 * be equal, and the totals, which differ in scale, are compared one by one. */
static double twin_error(const Twin *twin, double *found, double *expected) {
    const int64_t count = twin->subject.cols;
    const bool are_totals = strcmp(twin->name, "totals") == 0;
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        if (same_value(found[i], twin->before[i]) && same_value(expected[i], twin->before[i]))
            found[i] = expected[i] = 0;
        else if (!isfinite(found[i]) && expected[i] != -INFINITY)
            return INFINITY;
        if (twin->subject.type == TYPE_I32 && found[i] != expected[i])
            return INFINITY;
        if (are_totals)
            worst = fmax(worst, relative_error(&found[i], &expected[i], 1));
    }
    return fmax(worst, error_of_rows(found, expected, count, twin->row_length));
}

static void merge_finding(OpFinding *finding, OpFinding more) {
    finding->calls += more.calls;
    if (more.error > finding->error) {
        finding->error = more.error;
        finding->tensor = more.tensor;
    }
}

static void after_op(Observer *observer, OpKind kind, const void *op) {
    (void)op;
    Mirror *mirror = (Mirror *)observer;
    for (const Twin *twin = mirror->twins; twin < mirror->twins + mirror->twin_count; twin++) {
        double *found = tensor_values(mirror->subject, twin->subject);
        double *expected = tensor_values(mirror->oracle, twin->oracle);
        merge_finding(&mirror->findings[kind], (OpFinding){0, twin_error(twin, found, expected), twin->name});
        free(found);
        free(expected);
        free(twin->before);
        free(twin->oracle.data);
    }
    mirror->twin_count = 0;
    mirror->findings[kind].calls++;
}

Mirror *mirror_start(Device *subject, Device *oracle) {
    REQUIRE(oracle->is_host);
    Mirror *mirror = NEW(Mirror, 1);
    *mirror = (Mirror){.observer = {before_op, after_op}, .subject = subject, .oracle = oracle};
    subject->observer = &mirror->observer;
    return mirror;
}

void mirror_stop(Mirror *mirror, OpFinding findings[OP_COUNT]) {
    for (int kind = 0; kind < OP_COUNT; kind++)
        merge_finding(&findings[kind], mirror->findings[kind]);
    mirror->subject->observer = NULL;
    free(mirror);
}
