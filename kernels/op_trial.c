#include "kernels/op_trial.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/bf16.h"
#include "base/clock.h"
#include "kernels/op_errors.h"
#include "kernels/op_tensors.h"

#include <stdlib.h>

enum {
    TIMED_RUNS = 3,
    NOISE_LENGTH = 8191, /* a prime, so that the rows of a tensor differ */
    PROBES = 8,          /* places at which results are compared, from a tensor's start to its end */
    PROBE_LENGTH = 2048,
};

/* Less than this is the noise of timing. */
#define LEAST_GAIN 0.02

typedef struct {
    Device *device;
    OpKind kind;
    AnyOp op;
    Tensor memory[MAX_OP_TENSORS]; /* of each of its tensors, as one row */
    int64_t tensor_count;
    float noise[NOISE_LENGTH];
    uint16_t rounded_noise[NOISE_LENGTH];
    double *expected[MAX_OP_TENSORS][PROBES];
} Trial;

/* Tensors keep their alignment, on which the choice of a kernel depends. Those of integers hold the lengths
 * of clips, and are left out. */
static bool place_tensors(Trial *trial, Arena *arena) {
    enum { FULL_ALIGNMENT = 256 };
    OpTensor tensors[MAX_OP_TENSORS];
    arena->used = 0;
    for (int64_t i = list_op_tensors(trial->kind, &trial->op, tensors) - 1; i >= 0; i--) {
        Tensor *tensor = tensors[i].tensor;
        if (tensor->type == TYPE_I32) {
            *tensor = (Tensor){0};
            continue;
        }
        const int64_t size = type_size(tensor->type), extent = tensors[i].extent,
                      offset = (int64_t)((uintptr_t)tensor->data % FULL_ALIGNMENT) / size;
        if (arena->used + round_up((offset + extent) * size, FULL_ALIGNMENT) > arena->capacity)
            return false;
        const Tensor memory =
            tensor_cols(arena_tensor(arena, tensor->type, 1, offset + extent), offset, extent);
        trial->memory[trial->tensor_count++] = memory;
        tensor->data = memory.data;
    }
    return true;
}

/* A GPU multiplies zeros faster, since they draw less power. */
static void fill_with_noise(const Trial *trial, Tensor memory) {
    Device *device = trial->device;
    const int64_t size = type_size(memory.type), bytes = tensor_bytes(memory);
    int64_t filled = min64(NOISE_LENGTH * size, bytes);
    device->runtime.upload(device, STREAM_COMPUTE, memory.data,
                           memory.type == TYPE_BF16 ? (const void *)trial->rounded_noise : trial->noise,
                           filled);
    for (; filled < bytes; filled *= 2)
        device->runtime.copy(device, STREAM_COMPUTE, (char *)memory.data + filled, memory.data,
                             min64(filled, bytes - filled));
}

/* The first call sets what is expected. */
static bool results_agree(Trial *trial) {
    bool agree = true;
    for (int64_t i = 0; i < trial->tensor_count; i++) {
        const Tensor memory = trial->memory[i];
        const int64_t length = min64(PROBE_LENGTH, memory.cols),
                      probes = min64(ceil_div(memory.cols, length), PROBES);
        for (int64_t probe = 0; probe < probes; probe++) {
            const int64_t first = (memory.cols - length) * probe / max64(probes - 1, 1);
            double *found = tensor_values(trial->device, tensor_cols(memory, first, length)),
                   **expected = &trial->expected[i][probe];
            if (!*expected) {
                *expected = found;
                continue;
            }
            agree =
                agree && relative_error(found, *expected, length) <= op_error_limit(trial->device->precision);
            free(found);
        }
    }
    return agree;
}

/* One run comes before the clock starts, so that the device has work while the host queues the rest. */
static double time_runs(const Trial *trial) {
    Device *device = trial->device;
    Event *start = device->runtime.create_event(device), *end = device->runtime.create_event(device);
    run_op(device, trial->kind, &trial->op);
    device->runtime.record(device, STREAM_COMPUTE, start);
    for (int run = 0; run < TIMED_RUNS; run++)
        run_op(device, trial->kind, &trial->op);
    device->runtime.record(device, STREAM_COMPUTE, end);
    device->runtime.finish(device, STREAM_COMPUTE);
    const double seconds = device->runtime.seconds_between(device, start, end);
    device->runtime.destroy_event(device, start);
    device->runtime.destroy_event(device, end);
    return seconds;
}

/* Infinite for an answer that cannot be used, fails or gives other results. */
static double seconds_with(Trial *trial, const Question *question, const char *answer) {
    Device *device = trial->device;
    activity_pulse();
    if (!question->adopt(device, question, answer))
        return INFINITY;
    device->planning = true;
    run_op(device, trial->kind, &trial->op);
    device->planning = false;
    Error error;
    if (!device->runtime.commit_plans(device, &error))
        fatal("%s", error.message);
    for (int64_t i = 0; i < trial->tensor_count; i++)
        fill_with_noise(trial, trial->memory[i]);
    device->failure[0] = '\0';
    run_op(device, trial->kind, &trial->op);
    return results_agree(trial) && !device->failure[0] ? time_runs(trial) : INFINITY;
}

static char *race(Trial *trial, const Question *question, const StringList *answers, double deadline) {
    const char *fastest = "";
    double least = seconds_with(trial, question, fastest);
    if (isinf(least))
        return NULL;
    for (int64_t i = 0; i < answers->count && clock_seconds() < deadline; i++) {
        const double seconds = seconds_with(trial, question, answers->items[i]);
        if (seconds < (1 - LEAST_GAIN) * least) {
            fastest = answers->items[i];
            least = seconds;
        }
    }
    REQUIRE(question->adopt(trial->device, question, ""));
    return copy_string(fastest);
}

char *find_fastest_answer(Arena *arena, const Question *question, double deadline) {
    Device *device = arena->device;
    StringList answers = question->list_answers(device, question);
    if (answers.count == 0)
        return copy_string("");
    Trial *trial = NEW(Trial, 1);
    trial->device = device;
    trial->kind = question->kind;
    trial->op = copy_op(question->kind, question->op);
    random_fill_uniform(trial->noise, NOISE_LENGTH, random_stream((RandomKey){0}, RANDOM_TEST_DATA, 0), -1,
                        1);
    for (int64_t i = 0; i < NOISE_LENGTH; i++)
        trial->rounded_noise[i] = bf16_from_float(trial->noise[i]);
    device->is_on_trial = true;
    char *fastest = place_tensors(trial, arena) ? race(trial, question, &answers, deadline) : NULL;
    device->is_on_trial = false;
    for (int64_t i = 0; i < trial->tensor_count; i++)
        for (int64_t probe = 0; probe < PROBES; probe++)
            free(trial->expected[i][probe]);
    free(trial);
    string_list_free(&answers);
    return fastest;
}
