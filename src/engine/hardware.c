#include "src/engine/hardware.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/option_names.h"
#include "base/text.h"
#include "dist/world.h"
#include "kernels/cpu/cpu.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static int64_t whole_cores(Cores cores) {
    return max64((int64_t)(cores.share + 1e-6), 1);
}

static int64_t choose_threads(int64_t setting, Cores cores) {
    if (setting != AUTO)
        return setting;
    const int64_t share = whole_cores(cores);
    const char *variable = getenv("OMP_NUM_THREADS");
    const int64_t wanted = variable ? strtoll(variable, NULL, 10) : 0;
    return wanted > 0 ? min64(wanted, share) : share;
}

/* A CPU takes far longer over a clip than a loader does. A GPU needs all the cores but the one that drives
 * it, whatever OMP_NUM_THREADS says: batch jobs often set that to 1. */
static int64_t choose_workers(const Settings *settings, const Hardware *hardware) {
    enum { THREADS_FED_BY_A_WORKER = 8, FEWEST_FOR_A_GPU = 2 };
    if (settings->data.workers != AUTO)
        return settings->data.workers;
    if (hardware->device->is_host)
        return ceil_div(hardware->threads, THREADS_FED_BY_A_WORKER);
    const int64_t cores = settings->run.threads == AUTO ? whole_cores(hardware->cores) : hardware->threads;
    return max64(cores - 1, FEWEST_FOR_A_GPU);
}

typedef struct {
    char card[sizeof(((Device *)NULL)->identity)];
    uint64_t nccl_host;
} Seat;

/* NCCL refuses two ranks on one card, unless NCCL_HOSTID makes it take them for different hosts. */
static bool has_own_gpu(Device *device, Error *error) {
    const int ranks = world().local_size;
    const char *host = getenv("NCCL_HOSTID");
    Seat own = {.nccl_host = host ? XXH3_64bits(host, strlen(host)) : 0}, *seats = NEW(Seat, ranks);
    memcpy(own.card, device->identity, sizeof own.card);
    host_gather(seats, &own, sizeof own);
    int gpus = 0;
    for (int rank = 0; rank < ranks; rank++) {
        int first = 0;
        while (memcmp(&seats[first], &seats[rank], sizeof own) != 0)
            first++;
        gpus += first == rank;
        device->sharing_ranks += memcmp(seats[rank].card, own.card, sizeof own.card) == 0;
    }
    free(seats);
    return gpus == ranks || FAIL(error,
                                 "%d ranks on one host share %d GPU%s, and each needs its own; start %d "
                                 "there, which makes the same updates, or set %s to cpu",
                                 ranks, gpus, plural(gpus), gpus, option_name("run.device").chars);
}

GpuOptions gpu_options(const RunSettings *run) {
    return (GpuOptions){.local_rank = world().local_rank,
                        .precision = run->precision,
                        .deterministic = run->deterministic,
                        .timeout_seconds = run->timeout,
                        .cudnn = run->cudnn};
}

/* All ranks get a GPU, or none does; then `error` says why. */
static Device *try_gpu(const RunSettings *run, Error *error) {
    Device *device = gpu_open(gpu_options(run), error);
    if (world_agree(device != NULL, error))
        return device;
    device_close(device);
    return NULL;
}

/* The ranks may have different processors, and must all round alike. */
static void open_cpu(Hardware *hardware, Precision asked) {
    hardware->device = open_host_device(hardware);
    hardware->chose_cpu_precision = asked == PRECISION_AUTO;
    const Precision wanted = asked == PRECISION_AUTO ? PRECISION_BF16 : asked;
    const bool is_fast = !world_any(!cpu_outruns_fp32(hardware->device, wanted));
    cpu_set_precision(hardware->device, is_fast || asked != PRECISION_AUTO ? wanted : PRECISION_FP32);
    hardware->has_slow_precision = !is_fast && hardware->device->precision != PRECISION_FP32;
}

static bool open_device(Hardware *hardware, const RunSettings *run, Error *error) {
    const bool may_use_gpu = run->device != DEVICE_CPU && run->precision != PRECISION_INT8;
    const Label option = option_name("run.device");
    if (run->device == DEVICE_CPU)
        error_set(error, "%s is cpu", option.chars);
    else
        error_set(error, "that precision is only for a CPU");
    hardware->device = may_use_gpu ? try_gpu(run, error) : NULL;
    if (hardware->device) {
        snprintf(hardware->reason, sizeof hardware->reason, "%s", hardware->device->software);
        return world_agree(has_own_gpu(hardware->device, error), error);
    }
    if (run->device == DEVICE_CUDA)
        return may_use_gpu ? FAIL_IN(error, "%s is cuda, but there is no usable GPU", option.chars)
                           : FAIL(error, "%s is cuda, but int8 runs only on the CPU", option.chars);
    hardware->has_idle_card = may_use_gpu && world_any(gpu_is_present());
    snprintf(hardware->reason, sizeof hardware->reason, "%s", error->message);
    keep_to_own_cores(hardware->cores, (int)hardware->threads);
    open_cpu(hardware, run->precision);
    return true;
}

bool hardware_open(Hardware *hardware, const Settings *settings, Error *error) {
    *hardware = (Hardware){.cores = count_cores()};
    hardware->threads = choose_threads(settings->run.threads, hardware->cores);
    omp_set_num_threads((int)hardware->threads);
    if (hardware->cores.pinned)
        log_warning("the launcher pinned each rank to one core, of %d on this host; start it with `mpirun "
                    "--bind-to none` to use the others",
                    hardware->cores.on_host);
    if (!world_agree(check_cpu_limit(error), error) || !open_device(hardware, &settings->run, error)) {
        hardware_close(hardware);
        return false;
    }
    hardware->workers = choose_workers(settings, hardware);
    return true;
}

void prefer_fp32_on_cpu(Hardware *hardware) {
    if (hardware->chose_cpu_precision)
        cpu_set_precision(hardware->device, PRECISION_FP32);
}

void resume_precision(Hardware *hardware, Precision before) {
    const Precision fastest = hardware->device->precision;
    if (!hardware->chose_cpu_precision || before == PRECISION_AUTO || before == fastest)
        return;
    prefer_fp32_on_cpu(hardware);
    if (before == PRECISION_FP32)
        log_note("the run stays in fp32; run.precision=bf16 would be faster on this processor");
    else
        log_note("the run was in bf16, and goes on in fp32, which is faster on this processor");
}

bool refuse_idle_card(const Hardware *hardware, Error *error) {
    return !hardware->has_idle_card || FAIL(error,
                                            "there is a GPU, but it cannot be used: %s. To train on the CPU, "
                                            "which is far slower, set run.device=cpu",
                                            hardware->reason);
}

void hardware_reopen_gpu(Hardware *hardware, GpuOptions options) {
    const int sharing_ranks = hardware->device->sharing_ranks;
    device_close(hardware->device);
    Error error;
    hardware->device = gpu_open(options, &error);
    if (!hardware->device)
        fatal("%s", error.message);
    hardware->device->sharing_ranks = sharing_ranks;
}

void hardware_close(Hardware *hardware) {
    device_close(hardware->device);
    *hardware = (Hardware){0};
}

Device *open_host_device(const Hardware *hardware) {
    return cpu_open((int)hardware->threads, cpu_best_level());
}

void describe_device(const Hardware *hardware) {
    log_info("device   %s, %s: %s", hardware->device->description,
             precision_name(hardware->device->precision), hardware->reason);
    if (hardware->has_slow_precision)
        log_note("%s is no faster than fp32 on this processor", precision_name(hardware->device->precision));
    if (hardware->selftest[0])
        log_info("selftest %s", hardware->selftest);
    if (hardware->has_idle_card)
        log_warning("THE GPU IS NOT USED, and the CPU is far slower: %s", hardware->reason);
}

const char *op_path_name(const OpPath *path) {
    return !path->unfused ? "cuDNN" : path->fused ? "partly cuDNN" : "separate GEMMs";
}

static void describe_path(const char *heading, const char *op, const OpPath *path) {
    if (path->unfused)
        log_info("%-8s %s: %s, which is slower: %s", heading, op, op_path_name(path), path->reason);
    else if (path->fused)
        log_info("%-8s %s: %s", heading, op, op_path_name(path));
}

void describe_kernels(const Device *device) {
    describe_path("kernels", "attention", &device->attention_path);
    describe_path("", "positional convolution", &device->group_conv_path);
}
