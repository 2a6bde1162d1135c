/* A back end that stores bf16 wherever a GPU does, but computes with the CPU's fast ops, so that a whole
 * training run can show what the rounding costs. Name it in W2V_CUDA_MODULE, and run one rank. */
#include "base/alloc.h"
#include "base/bf16.h"
#include "kernels/cpu/cpu.h"
#include "kernels/gpu_module.h"
#include "kernels/op_tensors.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static Device *cpu;

typedef struct {
    uint16_t *stored;
    float *wide;
    int64_t count;
} Widened;

static void run_widened(OpKind kind, const void *op) {
    AnyOp copy = copy_op(kind, op);
    OpTensor tensors[MAX_OP_TENSORS];
    Widened all[MAX_OP_TENSORS];
    int64_t count = 0;
    for (int64_t i = list_op_tensors(kind, &copy, tensors) - 1; i >= 0; i--) {
        Tensor *tensor = tensors[i].tensor;
        if (tensor->type != TYPE_BF16)
            continue;
        Widened *w = all;
        while (w < all + count && (w->stored != tensor->data || w->count != tensors[i].extent))
            w++;
        if (w == all + count) {
            all[count++] =
                (Widened){tensor->data, try_allocate_aligned(4 * tensors[i].extent), tensors[i].extent};
            for (int64_t j = 0; j < w->count; j++)
                w->wide[j] = float_from_bf16(w->stored[j]);
        }
        tensor->data = w->wide;
        tensor->type = TYPE_F32;
    }
    run_op(cpu, kind, &copy);
    for (const Widened *w = all; w < all + count; w++) {
        for (int64_t j = 0; j < w->count; j++)
            w->stored[j] = bf16_from_float(w->wide[j]);
        free(w->wide);
    }
}

#define DEFINE_OP(name, Arguments)                                    \
    static void rounded_##name(Device *device, const Arguments *op) { \
        run_widened(OP_##name, op);                                   \
    }
FOR_EACH_OP(DEFINE_OP)

static Device *open_rounding(GpuOptions options, Error *error) {
    cpu = cpu_open(omp_get_max_threads(), cpu_best_level());
    Device *device = cpu_open(omp_get_max_threads(), cpu_best_level());
    set_compute_type(device, TYPE_BF16);
    device->is_host = false; /* so that it gets the batches of a GPU too */
    device->runtime.pack_weight = NULL;
#define INSTALL_OP(name, Arguments) device->ops.name = rounded_##name;
    FOR_EACH_OP(INSTALL_OP)
    snprintf(device->software, sizeof device->software, "rounding as a GPU does");
    return device;
}

static bool has_card(void) {
    return true;
}

extern const GpuModule w2v_gpu_module;
const GpuModule w2v_gpu_module = {W2V_VERSION, sizeof(Device), open_rounding, has_card};
