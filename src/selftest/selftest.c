#include "src/selftest/selftest.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/selftest/battery.h"
#include "src/selftest/first_use.h"

#include <inttypes.h>

static bool check_precision(Report *report, Settings settings, Precision precision, DataType *type,
                            Error *error) {
    Hardware hardware;
    settings.run.device = DEVICE_AUTO;
    settings.run.precision = precision;
    if (!hardware_open(&hardware, &settings, error))
        return false;
    if (hardware.device->is_host) {
        error_set(error, "there is no usable GPU to test: %s", hardware.reason);
        hardware_close(&hardware);
        return false;
    }
    *type = hardware.device->compute_type;
    describe_device(&hardware);
    const int64_t failures_before = report->failures;
    check_gpu(report, hardware.device, &hardware);
    replace_verdict(hardware.device, gpu_options(&settings.run), report->failures == failures_before);
    if (!check_collectives(report, hardware.device, error)) {
        log_error("%s", error->message);
        report->failures++;
    }
    hardware_close(&hardware);
    return true;
}

ExitStatus selftest(const Settings *settings, bool quick, Error *error) {
    Report report = {quick ? QUICK : FULL, settings->run.deterministic};
    DataType best;
    log_info("w2v %s self-test%s; errors are relative", W2V_VERSION, quick ? ", quick" : "");
    if (!check_precision(&report, *settings, settings->run.precision, &best, error) ||
        (settings->run.precision == PRECISION_AUTO && best != TYPE_F32 &&
         !check_precision(&report, *settings, PRECISION_FP32, &best, error)))
        return STATUS_BAD_INPUT;
    world_meet();
    world_sum_integers(&report.failures, 1);
    if (report.failures == 0) {
        log_info("all checks passed");
        return STATUS_OK;
    }
    error_set(error,
              "%" PRId64
              " checks FAILED; please include all of this output in a bug report. To find the cause, "
              "try this test with run.cudnn=none, and then with run.precision=fp32",
              report.failures);
    return STATUS_FAILED;
}
