#include "src/selftest/selftest.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/engine/hardware.h"
#include "src/selftest/checks.h"
#include "src/selftest/mirror.h"

#include <inttypes.h>

typedef struct {
    Device *gpu, *cpu;
    bool quick;
    int64_t failures;
} Report;

/* The leader prints every line, and the other ranks their failures. */
static void judge(Report *report, const char *what, const char *detail, double error, double limit) {
    const bool passed = error <= limit;
    report->failures += !passed;
    log_info("  %-22s %-28s %9.2e  limit %7.1e  %s", what, detail, error, limit, passed ? "ok" : "FAILED");
    if (!passed && !is_leader())
        log_at(LOG_RANK_WARNING, "rank %d: %s, %s: %.2e FAILED", world().rank, what, detail, error);
}

static void check_ops(Report *report) {
    OpFinding findings[OP_COUNT] = {0};
    for (const Case *test = CASES; test < CASES + CASE_COUNT; test++) {
        if (test->full_size && report->quick)
            continue;
        Settings settings;
        case_settings(test, report->gpu, &settings);
        Rig rig = case_rig(test, &settings, report->gpu);
        Mirror *mirror = mirror_start(report->gpu, report->cpu);
        exercise_case(test, &settings, &rig);
        mirror_stop(mirror, findings);
        rig_destroy(&rig);
    }
    for (int op = 0; op < OP_COUNT; op++) {
        char detail[64];
        snprintf(detail, sizeof detail, "%" PRId64 " calls; %s", findings[op].calls,
                 findings[op].tensor ? findings[op].tensor : "exact");
        if (findings[op].calls)
            judge(report, OP_NAMES[op], detail, findings[op].error,
                  op_error_limit(report->gpu->compute_type));
    }
}

/* Prints who computed an op since its path was zeroed. Where cuDNN is `expected`, that it had no engine is a
 * failure: the checks have then passed over the kernels that training should use. */
static void judge_path(Report *report, const char *what, const char *op, const OpPath *path, bool expected) {
    const bool failed = expected && path->no_engine && !path->fused;
    report->failures += failed;
    log_info("  %-22s %-28s %s%s%s%s", what, op, op_path_name(path), path->unfused ? ": " : "", path->reason,
             failed ? "  FAILED" : "");
}

static void check_attention_with(Report *report, const char *what, float dropout) {
    report->gpu->attention_path = (OpPath){0};
    const AttentionErrors errors = check_attention(report->gpu, dropout);
    judge(report, what, "output and gradients", errors.results, op_error_limit(report->gpu->compute_type));
    if (dropout > 0) {
        judge(report, what, "share dropped", errors.dropped_share, DROPPED_SHARE_LIMIT);
        judge(report, what, "masks repeat", errors.overlap, OVERLAP_LIMIT);
    }
    judge_path(report, what, "attention", &report->gpu->attention_path, true);
}

static void check_ctc_on(Report *report, const char *what, CtcSizes sizes) {
    const CtcErrors errors = check_ctc(sizes, report->gpu, report->cpu);
    judge(report, what, "loss and gradient", errors.results, op_error_limit(report->gpu->compute_type));
    judge(report, what, "loss alone", errors.scoring, 0);
}

static void check_updates(Report *report, bool deterministic) {
    const bool exact = report->gpu->compute_type == TYPE_F32;
    for (const Case *test = CASES; test < CASES + CASE_COUNT; test++) {
        if (test->full_size && report->quick)
            continue;
        Settings settings;
        case_settings(test, report->gpu, &settings);
        report->gpu->attention_path = report->gpu->group_conv_path = (OpPath){0};
        const UpdateErrors errors = compare_updates(test, &settings, report->gpu, report->cpu);
        judge(report, test->name, "loss", errors.loss, exact ? 1e-4 : 0.01);
        judge(report, test->name, "whole gradient", errors.gradient, exact ? 1e-3 : 0.05);
        if (deterministic)
            judge(report, test->name, "deterministic", !errors.repeats, 0);
        judge_path(report, test->name, "attention", &report->gpu->attention_path, test->suits_cudnn);
        judge_path(report, test->name, "positional convolution", &report->gpu->group_conv_path,
                   test->suits_cudnn);
    }
}

/* The full test sums chunks of the size that BASE sends, since NCCL chooses its algorithm by size. */
static bool check_all_reduces(Report *report, bool deterministic, Error *error) {
    const int64_t count = report->quick ? 1100003 : 51000003;
    const Shards whole = unsharded(count), sharded = shards_of(count, world().rank, world().size);
    const struct {
        const char *what;
        DataType type;
        Shards shards;
    } sums[] = {{"all-reduce in fp32", TYPE_F32, whole},
                {"all-reduce in bf16", TYPE_BF16, whole},
                {"sharded sum in fp32", TYPE_F32, sharded},
                {"sharded sum in bf16", TYPE_BF16, sharded}};
    log_info("%d ranks:", world().size);
    for (int64_t i = 0; i < COUNT_OF(sums); i++) {
        const char *what = sums[i].what;
        AllReduceErrors errors;
        if (!check_all_reduce(report->gpu, sums[i].type, sums[i].shards, &errors, error))
            return FAIL_IN(error, "%s", what);
        judge(report, what, "sums", errors.sums, 0);
        if (deterministic)
            judge(report, what, "deterministic", !errors.repeats, 0);
    }
    return true;
}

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
    report->gpu = hardware.device;
    report->cpu = open_host_device(&hardware);
    *type = report->gpu->compute_type;
    report->gpu->poisons_scratch = true;
    describe_device(&hardware);
    log_info("each op against %s, at its worst:", report->cpu->description);
    check_ops(report);
    log_info("attention on clips of unequal length:");
    check_attention_with(report, "no dropout", 0);
    check_attention_with(report, "dropout of 0.1", 0.1f);
    log_info("the CTC loss:");
    check_ctc_on(report, "every kind of clip", CTC_OF_EVERY_KIND);
    if (!report->quick)
        check_ctc_on(report, "60 s, 5,000 classes", CTC_OF_A_MINUTE);
    log_info("whole updates:");
    check_updates(report, settings.run.deterministic);
    if (world().size > 1 && !check_all_reduces(report, settings.run.deterministic, error)) {
        log_error("%s", error->message);
        report->failures++;
    }
    device_close(report->cpu);
    hardware_close(&hardware);
    return true;
}

ExitStatus selftest(const Settings *settings, bool quick, Error *error) {
    Report report = {.quick = quick};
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
              " checks FAILED; please include all of this output in a bug report. To go on meanwhile, "
              "try this test with run.cudnn=conv, run.cudnn=none or run.precision=fp32",
              report.failures);
    return STATUS_FAILED;
}
