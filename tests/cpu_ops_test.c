/* The CPU back end against the references, with each instruction set that this processor has. */
#include "kernels/cpu/cpu.h"
#include "tests/reference/reference.h"
#include "tests/support/op_checks.h"

#include <criterion/criterion.h>
#include <omp.h>

static void check_level(CpuLevel level, int threads) {
    if (level > cpu_best_level())
        cr_skip_test("this processor lacks the instruction set");
    Device *device = cpu_open(threads, level);
    expect_attention_is_right(device, 0.1f);
    expect_ops_match_references(device);
}

Test(cpu_ops, the_reference_takes_clips_of_unequal_length) {
    Device *device = reference_open();
    expect_attention_is_right(device, 0.1f);
    device_close(device);
}

Test(cpu_ops, ctc_takes_a_minute_with_5000_classes) {
    Device *device = cpu_open(2, cpu_best_level());
    expect_ctc_is_right(device, CTC_OF_A_MINUTE);
    device_close(device);
}

Test(cpu_ops, baseline) {
    check_level(CPU_BASELINE, 2);
}

Test(cpu_ops, avx2) {
    check_level(CPU_AVX2, 2);
}

Test(cpu_ops, avx512) {
    check_level(CPU_AVX512, 2);
}

Test(cpu_ops, bf16_with_each_instruction_set) {
    for (CpuLevel level = CPU_BASELINE; level <= cpu_best_level(); level++) {
        Device *device = cpu_open(2, level);
        cpu_set_precision(device, PRECISION_BF16);
        expect_attention_is_right(device, 0.1f);
        expect_ops_match_references(device);
    }
}

Test(cpu_ops, keep_their_threads_when_openmp_is_told_of_more) {
    Device *device = cpu_open(2, cpu_best_level());
    omp_set_num_threads(7);
    expect_ops_match_references(device);
}

Test(cpu_ops, one_thread) {
    check_level(cpu_best_level(), 1);
}

Test(cpu_ops, more_threads_than_some_ops_have_work_for) {
    check_level(cpu_best_level(), 6);
}
