/* An account of a pass of BASE from the calls that the back end really makes, and the least time that it
 * could take. */
#include "kernels/cuda/gpu.h"
#include "kernels/op_costs.h"
#include "src/corpus/corpus.h"
#include "src/selftest/rig.h"
#include "tests/cuda/open_host_gpu.h"

#include <stdio.h>

/* An H100, each second. Its 132 multiprocessors each issue 128 threads' instructions a cycle, at 1.98 GHz. */
#define FLOPS 800e12
#define BYTES 3e12
#define INSTRUCTIONS (132 * 128 * 1.98e9)

typedef struct {
    int64_t calls, launches;
    double flops, instructions, bytes, floor_seconds;
} Cost;

typedef struct {
    Observer observer;
    const Gpu *gpu;
    int64_t queued_bytes;
    Cost of_op[OP_COUNT], all;
} Account;

static Cost sum_of(Cost a, Cost b) {
    return (Cost){a.calls + b.calls, a.launches + b.launches,
                  a.flops + b.flops, a.instructions + b.instructions,
                  a.bytes + b.bytes, a.floor_seconds + b.floor_seconds};
}

/* Whether the last op launched a kernel of this name. Kernels are static, so only the symbol table knows it.
 */
static bool was_launched(const char *name) {
    static char symbols[1 << 20];
    if (!symbols[0]) {
        FILE *table = popen("nm --demangle '" HOST_GPU_MODULE "' | grep ' t void [a-z_]*_kernel<'", "r");
        cr_assert(table && fread(symbols, 1, sizeof symbols - 1, table) > 0 && pclose(table) == 0);
    }
    const HostGpuCounts *counts = host_gpu_counts();
    for (int64_t i = 0; i < min64(counts->launches, COUNT_OF(counts->kernels)); i++) {
        Dl_info module;
        char line[128];
        cr_assert(dladdr(counts->kernels[i], &module));
        snprintf(line, sizeof line, "%016tx t void %s(",
                 (const char *)counts->kernels[i] - (char *)module.dli_fbase, name);
        if (strstr(symbols, line))
            return true;
    }
    return false;
}

/* What the main loop of kernel<form> issues over a tensor, at the least. check-sass holds the machine code to
 * the same table. */
static double issued(const char *kernel, const char *form, Tensor tensor) {
    char wanted[64], line[256], name[64];
    snprintf(wanted, sizeof wanted, "%s<%s>", kernel, form);
    cr_assert(was_launched(wanted), "a slower form than %s was launched", wanted);
    FILE *table = fopen(SOURCE_DIR "/tests/cuda/kernel-budgets.txt", "r");
    cr_assert(table);
    double least = 0;
    for (int length; fgets(line, sizeof line, table);)
        if (sscanf(line, "%63s%n", name, &length) == 1 && strcmp(name, wanted) == 0)
            least = strtod(line + length, NULL);
    fclose(table);
    cr_assert(least > 0, "%s has no budget", wanted);
    return least * (double)tensor_count(tensor) / 8;
}

static const char *form_with(bool dropout, bool gelu) {
    return dropout ? "Bf16Dropout" : gelu ? "Bf16Gelu" : "Bf16";
}

/* Zero for the libraries' ops, and for small kernels. Every backward op's arguments begin with its forward
 * op's. */
static double op_instructions(OpKind kind, const void *op) {
    const DropoutOp *dropout = op;
    const GeluOp *gelu = op;
    const NormOp *norm = op;
    const WaveConvOp *wave = op;
    switch (kind) {
    case OP_column_sums:
        return issued("dropout_kernel", "Bf16", ((const ColumnSumsOp *)op)->input);
    case OP_dropout:
        return issued("dropout_kernel", form_with(dropout->dropout.probability > 0, false), dropout->input);
    case OP_gelu:
    case OP_gelu_backward:
        return issued(kind == OP_gelu ? "gelu_kernel" : "gelu_backward_kernel",
                      form_with(gelu->dropout.probability > 0, false), gelu->input);
    case OP_norm:
    case OP_norm_backward:
        return issued(kind == OP_norm ? "norm_kernel" : "norm_backward_kernel",
                      form_with(norm->dropout.probability > 0, norm->gelu), norm->input);
    case OP_wave_conv:
    case OP_wave_conv_backward:
        return issued(kind == OP_wave_conv ? "wave_conv_kernel" : "wave_conv_backward_kernel",
                      wave->over_time ? "OverTime" : "OverChannels", wave->output);
    default:
        return 0;
    }
}

static void before_op(Observer *observer, OpKind kind, const void *op) {
    *host_gpu_counts() = (HostGpuCounts){0};
}

/* Scratch, which holds cuDNN's workspace too, is written once and read once, as are partial sums. Fused
 * attention computes its scores again in backward. Only the libraries use tensor cores: our kernels'
 * arithmetic is among their instructions. */
static void after_op(Observer *observer, OpKind kind, const void *op) {
    Account *account = (Account *)observer;
    const HostGpuCounts *counts = host_gpu_counts();
    const double instructions = op_instructions(kind, op);
    const double flops =
        instructions > 0 ? 0 : op_flops(kind, op) * (kind == OP_attention_backward ? 1.25 : 1);
    const double bytes = op_bytes(kind, op) + 2.0 * (account->gpu->scratch.used + account->gpu->queued_bytes -
                                                     account->queued_bytes);
    account->queued_bytes = account->gpu->queued_bytes;
    const Cost cost = {1,     counts->launches + counts->fills + counts->products + counts->graph_runs,
                       flops, instructions,
                       bytes, fmax(fmax(flops / FLOPS, instructions / INSTRUCTIONS), bytes / BYTES)};
    account->of_op[kind] = sum_of(account->of_op[kind], cost);
    account->all = sum_of(account->all, cost);
}

static void print_cost(const char *name, Cost cost) {
    if (cost.calls)
        printf("%-22s %6d %9d %9.1f %9.2f %9.1f %9.3f\n", name, (int)cost.calls, (int)cost.launches,
               1e-9 * cost.flops, 1e-9 * cost.instructions, 1e-6 * cost.bytes, 1e3 * cost.floor_seconds);
}

/* Of micro-batches of 5 clips of 15.6 s, without the optimizer. The table is for the whole pass. */
static Account account_of_pass(int64_t count, Cost *pass_cost) {
    setenv("HOST_GPU_DRY", "1", 1);
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Settings settings;
    settings_default(&settings);
    settings.model.encoder_layerdrop = 0;
    settings.run.batches_per_pass = count;
    HostBatch batch = {0};
    generate_batch(mask_rule(&settings.model), 5, 250000, (RandomKey){0}, &batch);
    Rig rig = rig_create(&settings, device, &(BatchShape){batch.rows, batch.samples, batch.masked}, 1);
    for (int64_t i = 1; i < count; i++) {
        rig_send(&rig, &batch);
        batch.key = random_key(0, 0, i);
    }
    const Pass pass = rig_pass(&rig, &batch, true, 0);
    Account account = {{before_op, after_op}, (const Gpu *)device};
    device->observer = &account.observer;
    model_forward(rig.model, &pass);
    model_backward(rig.model, &pass);
    *pass_cost = account.all;
    optimizer_step(&rig.optimizer, rig.totals, 0);
    device->observer = NULL;

    printf("%d in a pass %16s %9s %9s %9s %9s %9s\n", (int)count, "calls", "launches", "GFLOP", "G instr.",
           "MB", "floor ms");
    for (int kind = 0; kind < OP_COUNT; kind++)
        print_cost(OP_NAMES[kind], account.of_op[kind]);
    print_cost("without the optimizer", *pass_cost);
    fflush(stdout);
    host_batch_free(&batch);
    rig_destroy(&rig);
    device_close(device);
    return account;
}

Test(host_floor, a_base_micro_batch_is_bounded_by_about_7_ms_and_412_launches) {
    Cost micro_batch;
    const Account account = account_of_pass(1, &micro_batch);
    cr_expect(micro_batch.flops > 3e12 && micro_batch.launches >= micro_batch.calls);
    const Cost first = account.of_op[OP_wave_conv_backward];
    cr_expect_gt(first.floor_seconds, first.bytes / BYTES, "instructions bound the first convolution");
    cr_expect_gt(account.of_op[OP_attention_backward].bytes, 12 * 2 * 85e6, "the workspace is counted");
    cr_expect_leq(micro_batch.floor_seconds, 7.2e-3);
    cr_expect_leq(micro_batch.launches, 412);
}

Test(host_floor, in_a_pass_of_eight_it_takes_a_third_of_the_launches) {
    Cost pass;
    account_of_pass(8, &pass);
    cr_expect_gt(pass.flops, 8 * 3e12);
    cr_expect_leq(pass.floor_seconds, 8 * 7e-3);
    cr_expect_leq(pass.launches, 8L * 133);
}
