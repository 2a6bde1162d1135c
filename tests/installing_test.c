/* What `cmake --install` and `cpack` give, used away from the checkout. */
#include "tests/support/programs.h"

static void install(void) {
    enter_workspace();
    must_run("cmake --install '%s' --prefix \"$PWD/a prefix\" --component programs && ln -s 'a prefix' usr",
             BUILD_DIR);
}

TestSuite(installing, .init = install, .fini = leave_workspace);

Test(installing, the_demo_runs_on_a_folder_and_says_when_it_has_no_speech) {
    must_run("ASAN_OPTIONS=detect_leaks=0 usr/bin/w2v-demo audio run.device=cpu optimizer.max_update=2 "
             "optimizer.warmup_updates=1 data.min_seconds=0.5 data.batch_seconds=4 data.valid_fraction=0.3 "
             "&& test -e runs/demo-audio-*/FINISHED");
    expect_status(2, "usr/bin/w2v-demo absent");
    expect_printed("absent does not exist");
    expect_status(2, "mkdir few && ln -s $(command -v bash dirname realpath) few && "
                     "PATH=$PWD/few W2V_DEMO_PROMPTS=absent usr/bin/w2v-demo");
    expect_printed("there is no speech");
}

/* Of every five texts that are spoken as they are written, the last is for testing. */
Test(installing, the_demo_fine_tunes_and_transcribes_where_it_has_transcripts) {
    must_run("mkdir prompts && cp $(find audio -name '*.wav') prompts && cp prompts/{0,activated}.wav && "
             "{ echo '; a comment'; echo '0: [a beep]'; for i in {1..10}; do echo \"$i: No $(tr 0-9 a-j "
             "<<<$i).\"; "
             "done; } | gzip >texts.gz");
    must_run(
        "W2V_DEMO_PROMPTS=$PWD/prompts W2V_DEMO_TEXTS=texts.gz ASAN_OPTIONS=detect_leaks=0 usr/bin/w2v-demo "
        "run.device=cpu optimizer.max_update=2 optimizer.warmup_updates=1 data.min_seconds=0.5 "
        "data.batch_seconds=4 data.valid_fraction=0.3");
    expect_printed("of 4 words");
    expect_printed("It does not give a useful recogniser");
    must_run("cut -f 1 runs/demo-ctc/transcripts.txt | xargs -n 1 basename | sort -n");
    cr_expect_str_eq(last_output(), "5.wav\n10.wav\n");
}

Test(installing, the_version_names_the_commit_and_the_libraries) {
    must_run("usr/bin/w2v-train --version >version && head -n 1 version");
    cr_expect_str_eq(last_output(), "w2v-train " W2V_VERSION "\n");
    must_run("for part in compiler MPI GEMM libsndfile libFLAC libmpg123 libsoxr jansson libzip utf8proc "
             "xxHash; do "
             "grep -E \"^$part .*[0-9]+\\.[0-9]+\" version || exit; done");
    must_run("commit=$(awk '$1 == \"commit\" { print $2 }' version); cd '%s'; test ! -e .git || "
             "git cat-file -e \"${commit%%-dirty}^{commit}\"",
             SOURCE_DIR);
}

Test(installing, the_manual_pages_have_every_option) {
    must_run("for program in w2v-train w2v-eval; do "
             "  zcat usr/share/man/man1/$program.1.gz | sed 's/\\\\-/-/g; s/\\\\f.//g' >page; "
             "  for option in $(for command in '' score features probe transcribe; do $program $command "
             "--help; done | grep -oE -- '--[a-z-]+'); do "
             "    echo $option; grep -qw -- $option page || exit; done; done");
    expect_printed("--dry-run");
    expect_printed("--verbatim");
}

/* `words` are as bash splits the line, up to the cursor. */
static void expect_completion(const char *words, const char *expected) {
    must_run("COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); word=${COMP_WORDS[-1]};"
             "source usr/share/bash-completion/completions/$COMP_WORDS;"
             "_w2v $COMP_WORDS \"${word#=}\" \"${COMP_WORDS[-2]}\"; printf %%s \"${COMPREPLY[*]}\"",
             words);
    cr_expect_str_eq(last_output(), expected, "%s gives \"%s\"", words, last_output());
}

Test(installing, bash_completes_options_commands_settings_and_values) {
    expect_completion("w2v-train --dr", "--dry-run");
    expect_completion("w2v-train --dry-run run", ""); /* the config, which bash looks for among files */
    expect_completion("w2v-train micro.ini optimizer.max_u", "optimizer.max_update=");
    expect_completion("w2v-train micro.ini run.device =", "auto cpu cuda");
    expect_completion("w2v-train micro.ini run.device = cu", "cuda");
    expect_completion("w2v-train micro.ini data.train = run", "");
    expect_completion("w2v-eval tr", "transcribe");
    expect_completion("w2v-eval run --precision b", "bf16");
    expect_completion("w2v-eval transcribe run --w", "--window --words --worst");
    expect_completion("w2v-eval features run --w", "--window");
    expect_completion("w2v-eval run --m", "--max-seconds --min-seconds");
    expect_completion("w2v-eval features run --layer l", "logits");
}

Test(installing, the_debian_package_needs_its_libraries_and_nothing_of_nvidias) {
    if (shell("command -v dpkg-shlibdeps file && test -z \"$CONDA_PREFIX\"").status != 0)
        cr_skip_test("needs dpkg-dev, and a build with the system's libraries");
    must_run("cpack --config '%s/CPackConfig.cmake' && dpkg-deb -x w2v_*.deb "
             "root && root/usr/bin/w2v-train micro.ini run.stop_after=1 && test -x root/usr/bin/w2v-demo",
             BUILD_DIR);
    must_run("dpkg-deb -f w2v_*.deb Depends");
    expect_printed("libsndfile1");
    expect_printed("libmpg123");
    expect_printed("openmpi-bin");
    cr_expect(!times_printed("cuda") && !times_printed("cublas") && !times_printed("nccl"));
    expect_not_printed("libav");

    if (shell("test -e '%s/libw2v-ffmpeg.so'", BUILD_DIR).status != 0)
        return;
    must_run("cp '%s/tests/data/media/voice.mov' audio && dpkg-deb -f w2v-ffmpeg_*.deb Depends", SOURCE_DIR);
    expect_printed("libavformat");
    must_run(
        "dpkg-deb -x w2v-ffmpeg_*.deb root && root/usr/bin/w2v-train --dry-run --json micro.ini run.dir=new");
    cr_expect_eq(printed_number("files_used"), 25);
}

Test(installing, the_scripts_leave_apt_alone_in_the_conda_environment) {
    const char *ask = "PATH=$PWD/fake:$PATH CONDA_PREFIX=$PWD/env; source '" SOURCE_DIR
                      "/scripts/common.sh'; install_packages absent";
    must_run("mkdir -p fake env/include; for name in apt-get sudo dpkg-query; do "
             "printf '#!/bin/sh\\necho called; exit 1' >fake/$name; done; chmod +x fake/*");
    expect_status(1, "%s", ask);
    expect_printed("Without root, use environment.yml");
    must_run("touch env/include/{mpi,sndfile}.h; %s", ask);
    cr_expect_str_empty(last_output());
}

Test(installing, a_toolkit_that_cannot_compile_gives_a_hint_and_a_build_for_the_cpu) {
    if (shell("grep CUDA_COMPILES '%s/CMakeCache.txt'", BUILD_DIR).status != 0)
        cr_skip_test("needs a CUDA toolkit");
    must_run("cmake -S '%s' -B build -G Ninja -DW2V_TESTS=OFF -DCMAKE_CUDA_FLAGS=--no-such-flag $(sed -nE "
             "'s/^(CUDAToolkit_NVCC_EXECUTABLE|CUDNN_LIBRARY|NCCL_LIBRARY):/-D&/p' '%s/CMakeCache.txt')",
             SOURCE_DIR, BUILD_DIR);
    expect_printed("nvcc cannot compile");
    expect_printed("no-such-flag");
    expect_not_printed("CMake Error");
}

/* A bundle whose programs only print where they would look for libraries. */
static void make_bundle(void) {
    must_run("mkdir -p bundle/{bin,libexec} && cp '%s/scripts/bundle-launcher' bundle/libexec/launcher && "
             "for program in w2v-train mpirun; do ln -s ../libexec/launcher bundle/bin/$program && "
             "printf '#!/bin/sh\\necho \"$LD_LIBRARY_PATH\"\\n' >bundle/libexec/$program && chmod +x "
             "bundle/libexec/$program; done",
             SOURCE_DIR);
}

Test(installing, the_bundle_finds_nvidias_libraries_in_any_python_environment) {
    make_bundle();
    must_run("mkdir -p {'my env',real}/{bin,lib/python3.12/site-packages/nvidia/cudnn/lib} "
             "active/lib64/python3.9/site-packages/nvidia/cu13/lib && "
             "cp /bin/true real/bin/python3 && ln -s ../../real/bin/python3 'my env/bin/' && "
             "VIRTUAL_ENV=$PWD/active PATH=\"$PWD/my env/bin:$PATH\" bundle/bin/w2v-train");
    expect_printed_once("/active/lib64/python3.9/site-packages/nvidia/cu13/lib");
    expect_printed_once("/my env/bin/../lib/python3.12/site-packages/nvidia/cudnn/lib");
    expect_printed_once("/real/bin/../lib/python3.12/site-packages/nvidia/cudnn/lib");
}

Test(installing, the_bundles_mpirun_says_when_the_loopback_interface_is_down) {
    make_bundle();
    must_run("bundle/bin/mpirun");
    if (shell("unshare --user --net true").status != 0)
        cr_skip_test("this user cannot make a network namespace");
    expect_status(2, "unshare --user --net bundle/bin/mpirun");
    expect_printed_once("mpirun needs the loopback interface");
    must_run("unshare --user --net bundle/bin/w2v-train");
}
