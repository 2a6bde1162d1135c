#include "src/hardware.h"

#include "base/log.h"
#include "dist/world.h"
#include "kernels/cpu/cpu.h"

#include <stdlib.h>

static int64_t choose_threads(int64_t setting, Cores cores) {
    if (setting != AUTO)
        return setting;
    const int64_t share = max64((int64_t)(cores.share + 1e-6), 1);
    const char *variable = getenv("OMP_NUM_THREADS");
    const int64_t wanted = variable ? strtoll(variable, NULL, 10) : 0;
    return wanted > 0 ? min64(wanted, share) : share;
}

/* A CPU takes far longer over a clip than a loader does. A GPU needs most of the cores to feed it. */
static int64_t choose_workers(int64_t setting, const Hardware *hardware) {
    if (setting != AUTO)
        return setting;
    return hardware->device->is_host ? ceil_div(hardware->threads, 8)
                                     : min64(max64(hardware->threads - 1, 2), 8);
}

bool hardware_open(Hardware *hardware, const Settings *settings, Error *error) {
    const RunSettings *run = &settings->run;
    *hardware = (Hardware){.cores = count_cores()};
    hardware->threads = choose_threads(run->threads, hardware->cores);
    if (hardware->cores.pinned)
        log_warning("the launcher pinned each rank to one core, of %d on this host; start it with "
                    "`mpirun --bind-to none` to use the others",
                    hardware->cores.on_host);
    if (run->device == DEVICE_CUDA)
        return FAIL(error, "run.device is cuda, but this build has no CUDA back end");
    if (run->precision == PRECISION_BF16)
        return FAIL(error, "run.precision is bf16, but the CPU computes in fp32 only");
    hardware->device = cpu_open((int)hardware->threads, cpu_best_level());
    hardware->workers = choose_workers(settings->data.workers, hardware);
    return true;
}

void hardware_close(Hardware *hardware) {
    device_close(hardware->device);
    *hardware = (Hardware){0};
}

const char *precision_name(const Device *device) {
    return device->compute_type == TYPE_BF16 ? "bf16" : "fp32";
}
