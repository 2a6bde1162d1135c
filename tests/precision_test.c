/* bf16 and int8 on the CPU, through the programs. W2V_CPU=avx2 stands for a processor without bf16. */
#include "kernels/cpu/cpu.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"

#include <math.h>

#define TRAIN "w2v-train micro.ini run.device=cpu"
#define FEATURES "w2v-eval features '" SOURCE_DIR "/tests/data/models/transformers5/ctc' --device cpu"

TestSuite(precision, .init = enter_workspace, .fini = leave_workspace);

static const char *fastest_here(void) {
    Device *cpu = cpu_open(1, cpu_best_level());
    const bool is_bf16 = cpu_outruns_fp32(cpu, PRECISION_BF16);
    device_close(cpu);
    return is_bf16 ? "), bf16: " : "), fp32: ";
}

Test(precision, auto_is_the_fastest_that_every_rank_has) {
    must_run(TRAIN " run.dir=here");
    expect_printed_once(fastest_here());
    must_run("ranks 2 bash -c '((OMPI_COMM_WORLD_RANK == 0)) || export W2V_CPU=avx2; exec " TRAIN "'");
    expect_printed_once("), fp32: ");
}

Test(precision, bf16_learns_as_fp32_does_and_resumes_exactly) {
    must_run(TRAIN " run.precision=fp32 run.dir=exact");
    must_run(TRAIN " run.precision=bf16 run.dir=whole");
    const double loss = metric("whole", "train", 20, "loss"), exact = metric("exact", "train", 20, "loss");
    cr_expect(loss != exact && fabs(loss / exact - 1) < 0.02, "%g against %g", loss, exact);
    must_run(TRAIN " run.precision=bf16 run.stop_after=7 && " TRAIN " run.precision=bf16");
    expect_printed_once("after update 7, from");
    expect_same_weights("whole", "run");
}

Test(precision, a_run_in_fp32_stays_in_fp32) {
    must_run(TRAIN " run.precision=fp32 run.dir=whole && " TRAIN " run.precision=fp32 run.stop_after=7");
    must_run("w2v-train --dry-run micro.ini run.device=cpu");
    expect_printed_once("), fp32: ");
    must_run(TRAIN " run.stop_after=13 && ranks 1 " TRAIN);
    expect_printed_once("after update 13, from");
    expect_same_weights("whole", "run");
}

Test(precision, a_run_in_bf16_stays_so_where_that_is_fast) {
    must_run("W2V_CPU=avx2 " TRAIN " run.precision=bf16 run.stop_after=7");
    expect_printed_once("bf16 is no faster than fp32 on this processor");
    must_run("cp -a run moved && " TRAIN);
    expect_printed_once(fastest_here());
    must_run("W2V_CPU=AVX2 " TRAIN " run.dir=moved");
    expect_printed_once("after update 7, from");
    expect_printed_once("the run was in bf16, and goes on in fp32");
    expect_printed_once("), fp32: ");
}

Test(precision, features_are_in_fp32_unless_asked) {
    must_run(FEATURES " --data audio/22.wav --out auto && for p in fp32 bf16 int8; do " FEATURES
                      " --data audio/22.wav --precision $p --out $p || exit; done");
    must_run("cmp {auto,fp32}/22.wav.npy");
    const double bf16 = npy_distance("bf16/22.wav.npy", 0, "fp32/22.wav.npy", 0, 0),
                 int8 = npy_distance("int8/22.wav.npy", 0, "fp32/22.wav.npy", 0, 0);
    cr_expect(bf16 > 1e-4 && bf16 < 0.02 && int8 > bf16 && int8 < 0.06, "%g and %g", bf16, int8);
}

Test(precision, a_clip_gets_the_same_bits_alone_and_among_others) {
    must_run("for p in bf16 int8; do " FEATURES
             " --precision $p --data audio --threads 2 --out all-$p && " FEATURES
             " --precision $p --data audio/12.wav --threads 1 --out one-$p && cmp {all,one}-$p/12.wav.npy || "
             "exit; done");
}

Test(precision, every_command_that_computes_takes_int8) {
    must_run(TRAIN " && w2v-eval score run --data audio --precision fp32 --json");
    const double exact = printed_number("loss");
    must_run("w2v-eval score run --data audio --precision int8 --json");
    expect_printed_once("), int8: ");
    cr_expect(printed_number("loss") != exact && fabs(printed_number("loss") / exact - 1) < 0.02);
    write_file("train.tsv", "audio/0.wav\tδ\naudio/2.wav\tж\naudio/4.wav\tδ\naudio/6.wav\tж\n");
    write_file("test.tsv", "audio/8.wav\tδ\naudio/10.wav\tж\n");
    must_run("w2v-eval probe run --train train.tsv --test test.tsv --precision int8");
    expect_printed_once("again, with random weights");
}

Test(precision, what_cannot_be_done_is_refused) {
    expect_status(2, TRAIN " run.precision=int8");
    expect_printed("auto, fp32 or bf16");
    expect_status(2, FEATURES " --data audio --out out --precision fp16");
    expect_printed_once("--precision must be auto, fp32, bf16 or int8, not \"fp16\"");
    expect_status(2, "w2v-eval score '" SOURCE_DIR
                     "/tests/data/checkpoint-v1' --data audio --device cuda --precision int8");
    expect_printed_once("--device is cuda, but int8 runs only on the CPU");
    expect_status(2, "W2V_CPU=avx " TRAIN);
    expect_printed_once("W2V_CPU is \"avx\"; expected sse2, avx2");
}
