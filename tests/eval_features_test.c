/* `w2v-eval features` */
#include "base/alloc.h"
#include "base/files.h"
#include "src/eval/npy.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>

#define MODELS SOURCE_DIR "/tests/data/models"
#define FEATURES "w2v-eval features run --threads 1"

static void start(void) {
    enter_workspace();
    must_run("w2v-train micro.ini run.stop_after=2");
}

TestSuite(eval_features, .init = start, .fini = leave_workspace);

static void write_voice(const char *path, double seconds) {
    write_sound(path, (Sound){seconds, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_FLOAT, 5});
}

static void expect_files(const char *folder, const char *names) {
    cr_expect_str_eq(shell("cd %s && printf %%s \"$(find . -name .w2v -prune -o -type f -print | cut -c 3- | "
                           "LC_ALL=C sort | xargs)\"",
                           folder)
                         .out,
                     names);
}

Test(eval_features, a_clips_features_depend_on_nothing_else) {
    must_run(FEATURES " --data audio --out all --json");
    cr_expect_eq(printed_number("files_used"), 24);
    const Matrix features = read_npy("all/deeper/7.wav.npy");
    cr_expect(features.rows == (9760 - 400) / 320 + 1 && features.cols == 16);
    free(features.values);
    must_run(FEATURES " --data audio/deeper/7.wav --out one && cmp one/7.wav.npy all/deeper/7.wav.npy");
    must_run("ranks 3 " FEATURES " --data audio --out shared && diff -r -x .w2v all shared");
    must_run("ranks 3 " FEATURES " --data audio/0.wav --out few && cmp few/0.wav.npy all/0.wav.npy");
}

/* Clips of one frame fill a pack's samples first, and longer ones its frames. */
Test(eval_features, short_clips_that_share_a_pack_get_what_they_get_alone) {
    must_run("mkdir mixed");
    for (int i = 0; i < 900; i++)
        write_voice(phrase("mixed/a%03d.wav", i).chars, 0.025 + i % 7 * 0.002);
    for (int i = 0; i < 12; i++)
        write_voice(phrase("mixed/b%02d.wav", i).chars, i == 8 ? 25 : 1 + 0.73 * i);
    write_samples("mixed/b03-damaged.wav", (float[800]){[500] = NAN}, 800);
    must_run(FEATURES " --data mixed --out all --layer all --json");
    expect_printed_once("b03-damaged.wav");
    cr_expect_eq(printed_number("files_used"), 912);
    must_run("for name in a000 a898 b00 b03 b04 b07 b08 b09 b11; do " FEATURES
             " --data mixed/$name.wav --out one --layer all && cmp {one,all}/$name.wav.npy || exit; done");
}

Test(eval_features, the_default_layer_is_the_last) {
    must_run("for n in 0 1 2; do " FEATURES " --data audio/0.wav --out $n --layer $n || exit; done");
    must_run(FEATURES " --data audio/0.wav --out last && diff -r -x .w2v last 2");
    expect_status(1, "cmp {1,2}/0.wav.npy");
    expect_status(1, "cmp {0,1}/0.wav.npy");
    expect_status(2, FEATURES " --data audio --out f --layer 3");
    expect_printed("from 0 to 2");
}

/* The values of a .npy file, whose header must be that of the expected one, in every byte. The caller frees
 * them. */
static void *values_like(const char *path, const char *expected, int64_t *count) {
    must_run("cmp -n %d '%s' '%s'", NPY_HEADER_BYTES, path, expected);
    MappedFile file;
    Error error;
    cr_assert(map_file(path, &file, &error), "%s", error.message);
    *count = (file.size - NPY_HEADER_BYTES) / NPY_VALUE_BYTES;
    void *values = memcpy(NEW(char, file.size), file.bytes + NPY_HEADER_BYTES, file.size - NPY_HEADER_BYTES);
    unmap_file(&file);
    return values;
}

static void expect_like_transformers(const char *model, const char *output) {
    must_run("w2v-eval features '%s/transformers5/%s' --threads 1 --data voice.wav --out . --layer %s",
             MODELS, model, output);
    const Phrase path = phrase("%s/expected/%s.npy", MODELS, output);
    int64_t count, expected_count;
    float *found = values_like("voice.wav.npy", path.chars, &count),
          *expected = values_like(path.chars, "voice.wav.npy", &expected_count);
    cr_assert_eq(count, expected_count);
    if (strcmp(output, "codes") == 0)
        cr_expect(memcmp(found, expected, count * NPY_VALUE_BYTES) == 0);
    else
        for (int64_t i = 0; i < count; i++)
            cr_assert_float_eq(found[i], expected[i], 1e-4, "%s, value %ld", output, i);
    free(found);
    free(expected);
}

Test(eval_features, all_layers_logits_and_codes_are_those_of_transformers) {
    write_voice("voice.wav", 0.5);
    expect_like_transformers("pretraining", "all");
    expect_like_transformers("ctc", "logits");
    expect_like_transformers("pretraining", "codes");
    expect_status(2, FEATURES " --data voice.wav --out . --layer logits");
    expect_printed("run has no logits");
    expect_status(2, "w2v-eval features '%s/transformers5/ctc' --data voice.wav --out . --layer codes",
                  MODELS);
    expect_printed("has no codes");
}

Test(eval_features, all_layers_of_a_long_clip_are_each_layer_in_turn) {
    write_voice("long.wav", 3.1);
    must_run("for n in 0 1 2 all; do " FEATURES
             " --data long.wav --window 1.21 --out $n --layer $n --json || exit; done");
    expect_printed("\"layer\": \"all\"");
    must_run("tail -qc +%d {0,1,2}/long.wav.npy >each && tail -c +%d all/long.wav.npy >both && test -s each "
             "&& cmp each both",
             NPY_HEADER_BYTES + 1, NPY_HEADER_BYTES + 1);
}

/* A window of 1.21 s is 60 frames, with margins of 10. The clip has 154. */
Test(eval_features, a_long_clip_is_the_middles_of_its_windows) {
    write_voice("long.wav", 3.1);
    must_run(FEATURES " --data long.wav --out . --window 1.21");
    const Matrix whole = read_npy("long.wav.npy");
    cr_expect_eq(whole.rows, 154);
    free(whole.values);
    const int windows[][3] = {
        {0, 0, 50}, {40, 50, 90}, {80, 90, 130}, {94, 130, 154}}; /* first; kept from, to */
    for (int i = 0; i < 4; i++) {
        float samples[59 * 320 + 400];
        for (int j = 0; j < 59 * 320 + 400; j++)
            samples[j] = voice_at(5, (windows[i][0] * 320 + j) / 16000.0);
        write_samples("window.wav", samples, 59 * 320 + 400);
        must_run(FEATURES " --data window.wav --out .");
        cr_expect(npy_distance("long.wav.npy", windows[i][1], "window.wav.npy", windows[i][1] - windows[i][0],
                               windows[i][2] - windows[i][1]) < 1e-6,
                  "window %d", i);
    }
}

Test(eval_features, any_length_from_one_frame_up_is_taken) {
    must_run("mkdir odd && echo text > odd/text.wav");
    write_voice("odd/frame.wav", 0.025);
    write_voice("odd/less.wav", 0.024);
    write_voice("odd/brim.wav", 1.2249); /* a window, and all but one sample of another frame */
    write_samples("odd/silent.wav", (float[800]){0}, 800);
    float *damaged = NEW(float, 48000);
    damaged[40000] = NAN;
    write_samples("odd/damaged.wav", damaged, 48000);
    free(damaged);
    must_run("ranks 2 " FEATURES " --data odd --out f --window 1.21 --json");
    expect_printed_once("less.wav: too short");
    expect_printed_once("text.wav");
    expect_printed_once("damaged.wav");
    cr_expect(printed_number("files_used") == 3 && printed_number("files_skipped") == 3);
    expect_files("f", "brim.wav.npy frame.wav.npy silent.wav.npy");
    expect_status(2, FEATURES " --data odd/damaged.wav --out none");
}

Test(eval_features, names_stay_inside_the_output_folder) {
    must_run("mkdir -p lists only/one && cp audio/0.wav only/one && cp audio/2.wav lists");
    must_run(FEATURES " --data only --out a");
    expect_files("a", "one/0.wav.npy");
    must_run("printf '%%s\\n' ../audio/0.wav 2.wav ../lists/../audio/4.wav 2.wav > lists/up.txt");
    must_run(FEATURES " --data lists/up.txt --out out/b");
    expect_printed_once("listed again");
    expect_files("out", "b/2.wav.npy b/__/audio/0.wav.npy b/__/lists/__/audio/4.wav.npy");
    must_run("ls $PWD/audio/0.wav $PWD/audio/deeper/1.wav > absolute.txt && " FEATURES
             " --data absolute.txt --out c");
    expect_files("c", "0.wav.npy deeper/1.wav.npy");
    must_run("mkdir tars && tar cf tars/x.tar -C audio 0.wav && cp tars/{x,y}.tar && " FEATURES
             " --data tars,only --out d");
    expect_files("d", "only/one/0.wav.npy tars/x.tar/0.wav.npy tars/y.tar/0.wav.npy");
    must_run("cmp d/tars/x.tar/0.wav.npy c/0.wav.npy && test -z \"$(find audio only lists -name '*.npy')\"");

    must_run("mkdir -p lists/__/audio && cp audio/2.wav lists/__/audio/0.wav && echo __/audio/0.wav >> "
             "lists/up.txt");
    expect_status(2, FEATURES " --data lists/up.txt --out e");
    expect_printed("would both be written to __/audio/0.wav.npy");
}

Test(eval_features, a_segments_name_carries_its_offset) {
    write_voice("long.wav", 3);
    write_voice("start.wav", 1);
    write_file("cuts.jsonl", "{\"audio_filepath\": \"long.wav\", \"offset\": 1.25, \"duration\": 1}\n"
                             "{\"audio_filepath\": \"long.wav\", \"offset\": 0, \"duration\": 1}\n");
    must_run(FEATURES " --data cuts.jsonl --out f && " FEATURES " --data start.wav --out .");
    expect_files("f", "long.wav@0.npy long.wav@1.25.npy");
    cr_expect(npy_distance("f/long.wav@0.npy", 0, "start.wav.npy", 0, 0) == 0);
    cr_expect(npy_distance("f/long.wav@1.25.npy", 0, "start.wav.npy", 0, 0) > 0.1);
}

Test(eval_features, a_failed_write_ends_the_job_and_leaves_no_part) {
    expect_status(2, FEATURES " --data audio --out micro.ini");
    write_voice("long.wav", 3);
    expect_status(1, "ulimit -f 4 && " FEATURES " --data long.wav --out f --window 1");
    expect_printed("cannot write f/long.wav.npy");
    expect_files("f", "");
}
