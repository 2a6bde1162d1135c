#include "tests/support/op_checks.h"

#include "src/selftest/cases.h"
#include "src/selftest/mirror.h"
#include "tests/reference/reference.h"

#include <criterion/criterion.h>

void expect_ops_match_references(Device *device) {
    Device *reference = reference_open();
    int64_t calls[OP_COUNT] = {0};
    for (const Case *test = CASES; test < CASES + CASE_COUNT; test++) {
        if (test->full_size)
            continue;
        Settings settings;
        case_settings(test, &settings);
        Rig rig = case_rig(test, &settings, device);
        OpFinding findings[OP_COUNT] = {0};
        Mirror *mirror = mirror_start(device, reference);
        exercise_case(test, &settings, &rig);
        mirror_stop(mirror, findings);
        rig_destroy(&rig);
        for (int op = 0; op < OP_COUNT; op++) {
            calls[op] += findings[op].calls;
            cr_expect(findings[op].error <= op_error_limit(device->compute_type),
                      "%s, %s: %s.%s is off by %g", device->description, test->name, OP_NAMES[op],
                      findings[op].tensor, findings[op].error);
        }
    }
    for (int op = 0; op < OP_COUNT; op++)
        cr_expect(calls[op] > 0 || op == OP_convert, "no case reaches %s", OP_NAMES[op]);
    device_close(reference);
    device_close(device);
}
