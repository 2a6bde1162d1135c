#include "src/selftest/battery.h"

#include "base/activity.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/selftest/checks.h"
#include "src/selftest/mirror.h"

#include <inttypes.h>
#include <stdio.h>

#define SHOW(report, ...) ((report)->thoroughness == AT_FIRST_USE ? (void)0 : log_info(__VA_ARGS__))

static void note_failure(Report *report, const char *failure) {
    if (report->failures++ == 0)
        snprintf(report->first_failure, sizeof report->first_failure, "%s", failure);
}

static bool goes_on(const Report *report) {
    activity_pulse();
    return report->thoroughness != AT_FIRST_USE || report->failures == 0;
}

static bool is_due(const Report *report, const Case *test) {
    return goes_on(report) && (!test->full_size || report->thoroughness == FULL);
}

/* What a library has failed to do since the last call. */
static void judge_libraries(Report *report) {
    char *failure = report->gpu->failure;
    if (!*failure)
        return;
    note_failure(report, failure);
    SHOW(report, "  %s  FAILED", failure);
    *failure = '\0';
}

/* The leader prints every line, and the other ranks their failures. */
static void judge(Report *report, const char *what, const char *detail, double error, double limit) {
    const bool passed = error <= limit;
    judge_libraries(report);
    if (!passed)
        note_failure(
            report, phrase("%s (%s) is off by %.2g, with a limit of %.2g", what, detail, error, limit).chars);
    SHOW(report, "  %-22s %-28s %9.2e  limit %7.1e  %s", what, detail, error, limit,
         passed ? "ok" : "FAILED");
    if (!passed && !is_leader() && report->thoroughness != AT_FIRST_USE)
        log_at(LOG_RANK_WARNING, "rank %d: %s, %s: %.2e FAILED", world().rank, what, detail, error);
}

static void check_ops(Report *report) {
    OpFinding findings[OP_COUNT] = {0};
    for (const Case *test = CASES; test < CASES + CASE_COUNT; test++) {
        if (!is_due(report, test))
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
            judge(report, OP_NAMES[op], detail, findings[op].error, op_error_limit(report->gpu->precision));
    }
}

/* Prints who computed an op since its path was zeroed. Where cuDNN is `expected`, any missing engine is a
 * failure: the checks have then passed over kernels that training should use. */
static void judge_path(Report *report, const char *what, const char *op, const OpPath *path, bool expected) {
    const bool failed = expected && path->no_engine;
    if (failed)
        note_failure(report, path->reason);
    SHOW(report, "  %-22s %-28s %s%s%s%s", what, op, op_path_name(path), path->unfused ? ": " : "",
         path->reason, failed ? "  FAILED" : "");
}

static void check_attention_with(Report *report, const char *what, float dropout) {
    if (!goes_on(report))
        return;
    report->gpu->attention_path = (OpPath){0};
    const AttentionErrors errors = check_attention(report->gpu, dropout);
    judge(report, what, "output and gradients", errors.results, op_error_limit(report->gpu->precision));
    if (dropout > 0) {
        judge(report, what, "share dropped", errors.dropped_share, DROPPED_SHARE_LIMIT);
        judge(report, what, "masks repeat", errors.overlap, OVERLAP_LIMIT);
    }
    judge_path(report, what, "kernels", &report->gpu->attention_path, true);
}

static void check_ctc_on(Report *report, const char *what, CtcSizes sizes) {
    if (!goes_on(report))
        return;
    const CtcErrors errors = check_ctc(sizes, report->gpu, report->cpu);
    judge(report, what, "loss and gradient", errors.results, op_error_limit(report->gpu->precision));
    judge(report, what, "loss alone", errors.scoring, 0);
}

static void check_updates(Report *report) {
    const bool exact = report->gpu->compute_type == TYPE_F32;
    /* A difference in the last bits would cost exact resume, which is no reason to refuse a GPU. */
    const double kept_limit =
        report->thoroughness == AT_FIRST_USE ? op_error_limit(report->gpu->precision) : 0;
    for (const Case *test = CASES; test < CASES + CASE_COUNT; test++) {
        if (!is_due(report, test))
            continue;
        Settings settings;
        case_settings(test, report->gpu, &settings);
        report->gpu->attention_path = report->gpu->group_conv_path = (OpPath){0};
        const UpdateErrors errors = compare_updates(test, &settings, report->gpu, report->cpu);
        judge(report, test->name, "loss", errors.loss, exact ? 1e-4 : 0.01);
        judge(report, test->name, "whole gradient", errors.gradient, exact ? 1e-3 : 0.05);
        if (report->deterministic)
            judge(report, test->name, "deterministic", !errors.repeats, 0);
        if (test->classes && settings.model.feature_grad_mult == 0)
            judge(report, test->name, "kept features", kept_features_error(test, &settings, report->gpu),
                  kept_limit);
        judge_path(report, test->name, "attention", &report->gpu->attention_path, test->suits_cudnn);
        judge_path(report, test->name, "positional convolution", &report->gpu->group_conv_path,
                   test->suits_cudnn);
    }
}

/* The full test sums chunks of the size that BASE sends, since NCCL chooses its algorithm by size. */
bool check_collectives(Report *report, Device *gpu, Error *error) {
    const int64_t count = report->thoroughness == FULL ? 51000003 : 1100003;
    const Shards whole = unsharded(count), sharded = shards_of(count, world().rank, world().size);
    const struct {
        const char *what;
        DataType type;
        Shards shards;
    } sums[] = {{"all-reduce in fp32", TYPE_F32, whole},
                {"all-reduce in bf16", TYPE_BF16, whole},
                {"sharded sum in fp32", TYPE_F32, sharded},
                {"sharded sum in bf16", TYPE_BF16, sharded}};
    report->gpu = gpu;
    SHOW(report, "%d rank%s:", world().size, plural(world().size));
    if (world().size == 1) {
        double change;
        if (!check_lone_exchanges(gpu, count, &change, error))
            return false;
        judge(report, gpu->interconnect.name, "exchanges with itself", change, 0);
        return true;
    }
    for (int64_t i = 0; i < COUNT_OF(sums); i++) {
        const char *what = sums[i].what;
        AllReduceErrors errors;
        if (!check_all_reduce(report->gpu, sums[i].type, sums[i].shards, &errors, error))
            return FAIL_IN(error, "%s", what);
        judge(report, what, "sums", errors.sums, 0);
        if (report->deterministic)
            judge(report, what, "deterministic", !errors.repeats, 0);
    }
    return true;
}

void check_gpu(Report *report, Device *gpu, const Hardware *hardware) {
    report->gpu = gpu;
    report->cpu = open_host_device(hardware);
    gpu->poisons_scratch = gpu->is_on_trial = true;
    judge_libraries(report);
    SHOW(report, "attention on clips of unequal length:");
    check_attention_with(report, "attention, no dropout", 0);
    check_attention_with(report, "attention with dropout", 0.1f);
    SHOW(report, "each op against %s, at its worst:", report->cpu->description);
    check_ops(report);
    SHOW(report, "the CTC loss:");
    check_ctc_on(report, "every kind of clip", CTC_OF_EVERY_KIND);
    if (report->thoroughness == FULL) {
        check_ctc_on(report, "60 s, 5,000 classes", CTC_OF_A_MINUTE);
        check_ctc_on(report, "past shared memory", CTC_PAST_SHARED_MEMORY);
    }
    SHOW(report, "whole updates:");
    check_updates(report);
    device_close(report->cpu);
    report->cpu = NULL;
}
