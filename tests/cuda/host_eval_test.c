/* The commands of w2v-eval, with the host playing the GPU. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

#define CTC_MODEL "'" SOURCE_DIR "/tests/data/models/transformers5/ctc'"

/* Few frames, since each is a warp on the host; and clips of several lengths, of which only the longest is
 * planned. */
static void start(void) {
    enter_host_gpu_workspace();
    must_run("w2v-train micro.ini run.stop_after=2 model.conv_kernel=16,8,4 model.conv_stride=16,4,2 "
             "model.layer_norm_first=true && mkdir few");
    const char *const names[] = {"few/a.wav", "few/b.wav", "few/c.wav"};
    for (int i = 0; i < 3; i++)
        write_sound(names[i], (Sound){0.1 + 0.07 * i, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 7 * i});
}

TestSuite(host_eval, .init = start, .fini = leave_workspace);

Test(host_eval, features_are_the_cpus) {
#define FEATURES "w2v-eval features run --data few --window 0.2"
    must_run(FEATURES " --device cpu --out cpu && " FEATURES " --device cuda --precision fp32 --out fp32");
    must_run("ranks 2 " FEATURES " --device cuda --out bf16");
    expect_printed("bf16: ");
    expect_printed("attention: cuDNN\n");
    expect_printed("positional convolution: cuDNN\n");
    cr_expect(npy_distance("fp32/a.wav.npy", 0, "cpu/a.wav.npy", 0, 0) < 1e-5);
    cr_expect(npy_distance("fp32/c.wav.npy", 0, "cpu/c.wav.npy", 0, 0) < 1e-5);
    cr_expect(npy_distance("bf16/a.wav.npy", 0, "cpu/a.wav.npy", 0, 0) < 0.03);
    cr_expect(npy_distance("bf16/c.wav.npy", 0, "cpu/c.wav.npy", 0, 0) < 0.03);
}

Test(host_eval, tables_and_transcripts_are_the_cpus) {
    write_file("labels.csv", "few/a.wav,ab\nfew/b.wav,ba c\nfew/c.wav,cab\n");
    write_file("test.csv", "few/c.wav,cab\n");
    const char *const commands[] = {"run --data few --min-seconds 0.1 --max-seconds 0.2",
                                    "probe run --train labels.csv --test test.csv --ctc",
                                    "transcribe " CTC_MODEL " --data labels.csv"};
    for (int i = 0; i < 3; i++) {
        must_run("w2v-eval %s --device cpu --precision fp32 > cpu && w2v-eval %s --device cuda --precision "
                 "fp32 > gpu && cat gpu",
                 commands[i], commands[i]);
        expect_printed("host stand-in");
        expect_same_output("grep -Ev '^device|^selftest|cuDNN' $1", "cpu", "gpu");
    }
}
