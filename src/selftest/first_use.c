#include "src/selftest/first_use.h"

#include "base/activity.h"
#include "base/clock.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/engine/machine_records.h"
#include "src/selftest/battery.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bool is_usable;
    CudnnUse cudnn;    /* with which it passed */
    char failure[256]; /* why it is not usable, or not with all that was asked for */
} Verdict;

/* ---- The record ---- */

static MachineRecord open_record(const Device *gpu, GpuOptions options) {
    Text about = {0};
    text_append(&about, "%s, card ", gpu->description);
    for (size_t i = 0; i < sizeof gpu->identity; i++)
        text_append(&about, "%02x", (unsigned char)gpu->identity[i]);
    text_append(&about, "; %s; w2v %s with kernels %016" PRIx64 "; %s%s%s%s", gpu->software, W2V_VERSION,
                gpu->kernels_hash, precision_name(gpu->precision),
                options.deterministic ? ", deterministic" : "",
                cudnn_may_attend(options.cudnn) ? ", fused attention" : "",
                cudnn_may_convolve(options.cudnn) ? ", fused convolution" : "");
    const MachineRecord record = record_open("selftest", about.chars);
    free(about.chars);
    return record;
}

static bool recall(const MachineRecord *record, Verdict *verdict) {
    int is_usable, attends, convolves;
    const char *failure;
    if (json_unpack(json_object_get(record->content, "verdict"), "{s:b, s:b, s:b, s:s}", "usable", &is_usable,
                    "cudnn_attention", &attends, "cudnn_convolution", &convolves, "failure", &failure) != 0)
        return false;
    *verdict = (Verdict){is_usable,
                         (CudnnUse)((attends ? 0 : USE_CUDNN_CONV) | (convolves ? 0 : USE_CUDNN_ATTENTION))};
    snprintf(verdict->failure, sizeof verdict->failure, "%s", failure);
    return true;
}

static void remember(const MachineRecord *record, const Verdict *verdict) {
    json_object_set_new(record->content, "verdict",
                        json_pack("{s:b, s:b, s:b, s:o}", "usable", verdict->is_usable, "cudnn_attention",
                                  cudnn_may_attend(verdict->cudnn), "cudnn_convolution",
                                  cudnn_may_convolve(verdict->cudnn), "failure",
                                  json_text(verdict->failure)));
    record_save(record);
}

void replace_verdict(const Device *gpu, GpuOptions options, bool has_passed) {
    MachineRecord record = open_record(gpu, options);
    if (has_passed)
        remember(&record, &(Verdict){true, options.cudnn});
    else if (json_object_del(record.content, "verdict") == 0)
        record_save(&record);
    record_close(&record);
}

/* ---- The test ---- */

static Verdict try_with(const Hardware *hardware, GpuOptions options, CudnnUse cudnn) {
    Report report = {AT_FIRST_USE, options.deterministic};
    Error error;
    options.cudnn = cudnn;
    Device *gpu = gpu_open(options, &error);
    if (!gpu) /* it has just been opened, so this is no verdict to keep */
        fatal("%s", error.message);
    check_gpu(&report, gpu, hardware);
    device_close(gpu);
    Verdict verdict = {report.failures == 0, cudnn};
    snprintf(verdict.failure, sizeof verdict.failure, "%s", report.first_failure);
    return verdict;
}

/* A wrong result spoils the ops after it, so the failures do not tell whose fault it is. Leaving parts out
 * does, and also tests the kernels that take their place. */
static Verdict examine(const Hardware *hardware, GpuOptions options) {
    Verdict asked = try_with(hardware, options, options.cudnn);
    if (asked.is_usable || options.cudnn == USE_CUDNN_NONE || hardware->device->compute_type == TYPE_F32)
        return asked;
    const Verdict without = try_with(hardware, options, USE_CUDNN_NONE);
    if (!without.is_usable)
        return without;
    asked.is_usable = true;
    asked.cudnn = options.cudnn != USE_CUDNN_ALL                               ? USE_CUDNN_NONE
                  : try_with(hardware, options, USE_CUDNN_ATTENTION).is_usable ? USE_CUDNN_ATTENTION
                  : try_with(hardware, options, USE_CUDNN_CONV).is_usable      ? USE_CUDNN_CONV
                                                                               : USE_CUDNN_NONE;
    return asked;
}

/* Sets `seconds` only if the test has to be run. */
static Verdict own_verdict(const Hardware *hardware, GpuOptions options, double *seconds) {
    MachineRecord record = open_record(hardware->device, options);
    Verdict verdict;
    if (!recall(&record, &verdict)) {
        const double start = clock_seconds();
        log_note("this GPU has no verdict for this driver, these libraries and these settings, so the quick "
                 "self-test runs first");
        activity_enter("the self-test of the GPU");
        verdict = examine(hardware, options);
        remember(&record, &verdict);
        *seconds = clock_seconds() - start;
    }
    record_close(&record);
    return verdict;
}

/* ---- All ranks ---- */

static bool accept_verdict(const Hardware *hardware, const Verdict *verdict, Error *error) {
    const bool is_usable =
        verdict->is_usable ||
        FAIL(error,
             "the GPU of rank %d, %s, has FAILED the self-test in %s, and would give wrong results: %s. "
             "`w2v-train --selftest` "
             "tests it again; please include its output in a bug report. To use the CPU, set run.device=cpu "
             "(for w2v-eval, --device cpu)",
             world().rank, hardware->device->description, precision_name(hardware->device->precision),
             verdict->failure);
    world_meet();
    return world_agree(is_usable, error);
}

/* All ranks leave out what any must, since cuDNN's attention has dropout masks of its own. */
static void leave_out_failed_parts(Hardware *hardware, GpuOptions options, const Verdict *verdict) {
    const bool attention = world_any(!cudnn_may_attend(verdict->cudnn)) && cudnn_may_attend(options.cudnn),
               convolution =
                   world_any(!cudnn_may_convolve(verdict->cudnn)) && cudnn_may_convolve(options.cudnn);
    Error cause;
    error_set(&cause, "%s", verdict->failure);
    if (world_agree(verdict->cudnn == options.cudnn, &cause))
        return;
    log_warning("cuDNN has failed the self-test: %s. w2v goes on without it for %s%s%s, which is slower. "
                "`w2v-train --selftest` tests it again",
                cause.message, attention ? "attention" : "", attention && convolution ? " and " : "",
                convolution ? "the positional convolution" : "");
    options.cudnn = (CudnnUse)(options.cudnn | (attention ? USE_CUDNN_CONV : 0U) |
                               (convolution ? USE_CUDNN_ATTENTION : 0U));
    options.cudnn_failed = true;
    hardware_reopen_gpu(hardware, options);
}

static bool is_turned_off(void) {
    const char *value = getenv("W2V_SELFTEST");
    return value && strcmp(value, "off") == 0;
}

bool check_first_use(Hardware *hardware, const Settings *settings, Error *error) {
    if (hardware->device->is_host)
        return true;
    const GpuOptions options = gpu_options(&settings->run);
    if (world_any(is_turned_off())) {
        snprintf(hardware->selftest, sizeof hardware->selftest, "NOT RUN, since W2V_SELFTEST is off");
        return true;
    }
    double seconds = 0;
    const Verdict verdict = own_verdict(hardware, options, &seconds);
    if (!accept_verdict(hardware, &verdict, error))
        return false;
    snprintf(hardware->selftest, sizeof hardware->selftest, "passed%s %s%s",
             verdict.failure[0] ? " without the faulty part" : "",
             seconds > 0 ? "in " : "at this GPU's first use", seconds > 0 ? as_duration(seconds).chars : "");
    leave_out_failed_parts(hardware, options, &verdict);
    return true;
}

/* They depend on the job's nodes and links, and take milliseconds, so no verdict is kept. */
static bool check_sums(Device *gpu, Error *error) {
    if (gpu->is_host || world().size == 1 || world_any(is_turned_off()))
        return true;
    Report report = {AT_FIRST_USE};
    gpu->failure[0] = '\0';
    return check_collectives(&report, gpu, error) &&
           world_agree(report.failures == 0 || FAIL(error, "%s gives wrong sums between the ranks: %s",
                                                    gpu->interconnect.name, report.first_failure),
                       error);
}

static bool keep_if(bool ok, Hardware *hardware) {
    if (!ok)
        hardware_close(hardware);
    return ok;
}

bool open_checked_hardware(Hardware *hardware, const Settings *settings, Error *error) {
    return hardware_open(hardware, settings, error) &&
           keep_if(check_first_use(hardware, settings, error), hardware);
}

bool open_for_training(Hardware *hardware, const Settings *settings, Error *error) {
    return open_checked_hardware(hardware, settings, error) &&
           keep_if(refuse_idle_card(hardware, error) && check_sums(hardware->device, error), hardware);
}
