/* What --bench times, and what it keeps out of the timing. */
#include "base/clock.h"
#include "data/batch.h"
#include "kernels/cpu/cpu.h"
#include "kernels/profile.h"
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/op_checks.h"

#include <unistd.h>

Test(host_bench, a_profile_makes_its_events_before_the_round_that_counts) {
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Tensor tensor = tensor_holding(device, TYPE_F32, 1, 8, NULL);
    Profile *profile = profile_create(device);
    OpRecord records[OP_COUNT];
    for (int calls = 3; calls <= 4; calls++) {
        profile_start(profile);
        *host_gpu_counts() = (HostGpuCounts){0};
        for (int i = 0; i < calls; i++)
            op_zero(device, &(ZeroOp){.output = tensor});
        profile_stop(profile, (Ceilings){1, 1}, records);
    }
    cr_expect(records[OP_zero].calls == 4 && host_gpu_counts()->allocations == 0);
    profile_destroy(profile);
    tensor_destroy(device, &tensor);
    device_close(device);
}

Test(host_bench, events_measure_seconds) {
    setenv("HOST_GPU_EAGER", "1", 1);
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Event *start = device->runtime.create_event(device), *end = device->runtime.create_event(device);
    const double before = clock_seconds();
    device->runtime.record(device, STREAM_COMPUTE, start);
    usleep(2000);
    device->runtime.record(device, STREAM_COMPUTE, end);
    const double seconds = device->runtime.seconds_between(device, start, end);
    cr_expect(seconds >= 0.0019 && seconds <= 1.01 * (clock_seconds() - before), "%g", seconds);
    device->runtime.destroy_event(device, start);
    device->runtime.destroy_event(device, end);
    device_close(device);
}

static int64_t copied_zeros, copied_values;

static void count_zeros(Device *device, Stream stream, void *to, const void *from, int64_t bytes) {
    for (int64_t i = 0; i < bytes / 4; i += 4099, copied_values++)
        copied_zeros += ((const float *)from)[i] == 0;
}

static double some_rate(const Device *device) {
    return 1;
}

Test(host_bench, ceilings_come_from_a_copy_of_random_values) {
    Device *device = cpu_open(1, cpu_best_level());
    device->runtime.copy = count_zeros;
    device->runtime.peak_flops = some_rate;
    Ceilings ceilings;
    Error error;
    cr_assert(measure_ceilings(device, &ceilings, &error), "%s", error.message);
    cr_expect(copied_values > 0 && copied_zeros == 0);
    device_close(device);
}

Test(host_bench, a_benchmarks_batch_keeps_its_noise_and_draws_new_masks) {
    const BatchSource source = noise_source((MaskRule){0.5, 3, 400, 320}, 2, 16000, NULL);
    HostBatch batch = {0};
    source.load(source.state, 0, &batch);
    const HostBatch first = batch;
    const float sample = batch.wave[5];
    source.load(source.state, 1, &batch);
    cr_expect(batch.wave[5] == sample && sample != 0 && batch.key.occasion != first.key.occasion);
    host_batch_free(&batch);
    free(source.state);
}
