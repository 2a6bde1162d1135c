/* transcribe, align and features as long jobs: they lose nothing, and replace nobody's work. Kills are tied
 * to a count of calls on files, not to the clock. W2V_KILLS gives a longer series. */
#include "base/random.h"
#include "base/text.h"
#include "tests/support/faults.h"
#include "tests/support/sounds.h"

#include <sndfile.h>
#include <stdlib.h>

#define EVAL(command) "w2v-eval " command " model --threads 1 --data archive "
#define TRANSCRIBE EVAL("transcribe")
#define FEATURES EVAL("features")
#define ALIGN EVAL("align") "--min-score 0 "

#define expect_same_folders(a, b) must_run("diff -r -x .w2v %s %s && test -n \"$(ls %s)\"", a, b, a)

/* 96 short recordings, which are three tasks or more, and a long one of two parts. Each has a text. */
static void start(void) {
    enter_workspace();
    must_run("cp -r '%s/tests/data/models/transformers5/ctc' model && mkdir archive && for d in a b c d; do "
             "mkdir archive/$d && cp $(find audio -name '*.wav') archive/$d; done",
             SOURCE_DIR);
    enum { SECONDS = 130 };
    static float samples[SECONDS * SAMPLE_RATE];
    for (int i = 0; i < COUNT_OF(samples); i++)
        samples[i] = i / SAMPLE_RATE % 20 < 2 ? voice_at(1, (double)i / SAMPLE_RATE) : 0;
    write_samples("archive/b/долгая.wav", samples, COUNT_OF(samples));
    must_run("for f in archive/*/*.wav; do printf 'B b.\\nb\\n' >${f%%.wav}.txt; done");
}

TestSuite(jobs, .init = start, .fini = leave_workspace);

static int below(int limit) {
    static int64_t drawn;
    return (int)random_below((RandomStream){{1, 0}}, drawn++, limit);
}

/* Until a job ends by itself, which it then has to do with the undisturbed output. Returns the kills. */
static int kill_until_done(const char *command, int most) {
    static const char *const MOMENTS[] = {"write SIGKILL now/", "rename,write SIGKILL now/",
                                          "open SIGKILL archive/*.wav"};
    must_run("rm -rf now");
    for (int kills = 0;; kills++) {
        const int ranks = 1 + below(3), moment = below(COUNT_OF(MOMENTS));
        const int skip = moment == 2 ? 97 / ranks + below(30) : below(2) ? below(6) : below(120);
        set_faults(
            kills < most
                ? phrase("%s skip=%d rank=%d", MOMENTS[moment], skip, below(2) ? 0 : below(ranks)).chars
                : "");
        const Outcome outcome = shell("rm -f faults.log; o=now; %s faulty %s",
                                      ranks > 1 ? phrase("ranks %d", ranks).chars : "", command);
        if (outcome.status == 0) {
            expect_same_folders("whole", "now");
            return kills;
        }
        cr_assert(times_printed("error:") == 0, "%s", last_output());
        must_run("grep SIGKILL faults.log");
    }
}

Test(jobs, the_output_after_kills_on_any_ranks_is_that_of_an_undisturbed_job) {
    static const char *const COMMANDS[] = {TRANSCRIBE
                                           "--segments --beam 3 --out $o/rows.tsv --srt $o/subtitles",
                                           ALIGN "--out $o/clips.jsonl", FEATURES "--out $o"};
    const char *wanted = getenv("W2V_KILLS");
    const int each = wanted ? (int)strtol(wanted, NULL, 10) : 2;
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        must_run("rm -rf whole; o=whole; %s", COMMANDS[i]);
        for (int kills = 0; kills < each;)
            kills += kill_until_done(COMMANDS[i], each - kills);
    }
}

static void kill_near_the_end(const char *command) {
    set_faults("write SIGKILL now/.w2v/*/journal skip=4\nrename SIGKILL now/d/");
    expect_status(137, "faulty %s; exit $?", command);
    set_faults("");
}

Test(jobs, a_resumed_job_does_only_the_rest_even_within_a_recording) {
    must_run(TRANSCRIBE "--out whole/rows.tsv --json >printed");
    kill_near_the_end(TRANSCRIBE "--out now/rows.tsv");
    must_run("grep -c archive/a/ now/rows.tsv | grep -x 24");
    must_run("truncate -s -5 now/rows.tsv now/.w2v/rows.tsv/journal*");
    must_run(TRANSCRIBE "--out now/rows.tsv --json | cmp printed -");
    expect_printed_once("resume   1.");
    expect_same_folders("whole", "now");
    must_run("test ! -e now/.w2v/rows.tsv/journal* && rm archive/*/*.txt && " TRANSCRIBE
             "--out now/rows.tsv");
    must_run(TRANSCRIBE "--out now/rows.tsv");
    expect_printed_once("is up to date");
    must_run("mkdir moved && mv model archive now moved && cd moved && " TRANSCRIBE
             "--out now/rows.tsv && grep -c /moved/ now/rows.tsv | grep -x 97");
}

Test(jobs, a_trial_does_not_cost_an_unfinished_job_its_work) {
    kill_near_the_end(TRANSCRIBE "--out now/rows.tsv");
    must_run("w2v-eval transcribe model --data audio/0.wav --out now/rows.tsv && " TRANSCRIBE
             "--out now/rows.tsv");
    expect_printed_once("is done already");
}

Test(jobs, features_keeps_the_whole_arrays_and_makes_the_others_again) {
    must_run(FEATURES "--out whole");
    kill_near_the_end(FEATURES "--out now");
    must_run("rm now/a/1.wav.npy && truncate -s 200 now/a/2.wav.npy && : >now/a/3.wav.npy && ls -i "
             "now/[bc]/*.npy >before");
    must_run(FEATURES "--out now && ls -i now/[bc]/*.npy | cmp before -");
    expect_printed_once("is done already");
    expect_same_folders("whole", "now");
}

Test(jobs, results_of_another_model_other_options_or_other_audio_are_never_taken) {
    static const char *const CHANGES[][2] = {
        {"true", "--window 0.3"},
        {"true", "--segments"},
        {"true", "--beam 3"},
        {"cp archive/a/22.wav archive/a/0.wav", ""},
        {"head -c 600 /dev/zero | dd of=model/model.safetensors bs=1 conv=notrunc seek=$(($(stat -c %s "
         "model/model.safetensors) - 600))",
         ""},
    };
    for (int i = 0; i < COUNT_OF(CHANGES); i++) {
        must_run("rm -rf now whole");
        kill_near_the_end(TRANSCRIBE "--out now/rows.tsv");
        must_run("head -20 now/rows.tsv >before && %s", CHANGES[i][0]);
        must_run("for o in whole now; do " TRANSCRIBE "--out $o/rows.tsv %s || exit; done", CHANGES[i][1]);
        expect_status(1, "head -20 now/rows.tsv | cmp before -");
        expect_same_folders("whole", "now");
    }
    must_run("rm -r now whole && " FEATURES "--out now --layer 0 && for o in whole now; do " FEATURES
             "--out $o || exit; done");
    expect_same_folders("whole", "now");
}

Test(jobs, only_an_unchanged_file_of_our_own_is_replaced) {
    static const char *const COMMANDS[][2] = {
        {TRANSCRIBE "--out rows.tsv", "rows.tsv"},
        {ALIGN "--out clips.tsv", "clips.rejected.tsv"},
        {FEATURES "--out arrays", "arrays/c/5.wav.npy"},
        {"w2v-eval transcribe model --data audio/22.wav --out one.TextGrid", "one.TextGrid"},
        {"w2v-eval transcribe model --data audio/22.wav --srt one.vtt", "one.vtt"},
        {"w2v-eval lm model --text archive/a/0.txt --out words.arpa", "words.arpa"},
        {"w2v-eval report run --out page.html", "page.html"},
    };
    must_run("w2v-train micro.ini optimizer.max_update=2");
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        const char *command = COMMANDS[i][0], *file = COMMANDS[i][1];
        must_run("%s && %s", command, command);
        must_run("f=%s; cp -p $f ours && printf X | dd of=$f bs=1 seek=9 conv=notrunc && touch -r ours $f && "
                 "cp $f corrected",
                 file);
        expect_status(2, "%s", command);
        expect_printed_once(phrase("%s exists already", file).chars);
        must_run("cmp corrected %s && %s --overwrite && ! cmp -s corrected %s && test -s %s", file, command,
                 file, file);
    }
    expect_status(2, "w2v-eval transcribe model --data rows.tsv --out rows.tsv --overwrite");
    expect_printed("is the data itself");
    expect_status(2, ALIGN "--out archive/a/0.txt --overwrite");
    expect_printed("is the data itself");
    expect_status(2, "cp audio/22.wav one.wav && rm one.vtt && w2v-eval align model --data one.wav --out "
                     "one.TextGrid --overwrite");
    expect_printed("is the data itself");
}

Test(jobs, corrections_outlast_a_resume) {
    kill_near_the_end(TRANSCRIBE "--out now/rows.tsv --srt subtitles");
    must_run("sed -i '2s/B/Ж/' now/rows.tsv subtitles/a/0.wav.srt && sed -i s/B/Ж/ subtitles/a/0.wav.srt && "
             "cp now/rows.tsv corrected");
    expect_status(1, TRANSCRIBE "--out now/rows.tsv --srt subtitles");
    expect_printed_once("rows.tsv exists already");
    must_run("cmp corrected now/rows.tsv && " TRANSCRIBE "--srt subtitles");
    expect_printed_once("a/0.wav.srt exists already");
    must_run("grep Ж subtitles/a/0.wav.srt && test -s subtitles/d/9.wav.srt");
}

Test(jobs, a_failed_write_gives_status_1_and_a_retry_works) {
    static const char *const COMMANDS[][2] = {
        {TRANSCRIBE "--out $o/rows.tsv", "now/rows.tsv skip=1"},
        {TRANSCRIBE "--out $o/rows.tsv", "now/.w2v/*/journal skip=1"},
        {TRANSCRIBE "--srt $o", "now/c/"},
        {ALIGN "--out $o/clips.tsv", "now/clips.rejected.tsv"},
        {FEATURES "--out $o", "now/b/*.npy rank=1"},
        {"w2v-eval convert model --out $o", "now/*model.safetensors"},
    };
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        must_run("rm -rf now whole; o=whole; %s", COMMANDS[i][0]);
        set_faults(phrase("write HALF %s times=1\nwrite ENOSPC %s", COMMANDS[i][1], COMMANDS[i][1]).chars);
        expect_status(1, "o=now; ranks 2 faulty %s", COMMANDS[i][0]);
        expect_printed_once("No space left");
        must_run("o=now; %s", COMMANDS[i][0]);
        expect_same_folders("whole", "now");
    }
}

Test(jobs, a_disk_that_is_full_from_the_start_is_no_bad_input) {
    set_faults("mkdir ENOSPC now");
    expect_status(1, "faulty " FEATURES "--out now");
    expect_status(1, "faulty w2v-eval convert model --out now");
}

Test(jobs, a_bad_text_or_recording_ends_no_alignment) {
    must_run("cd archive/a && printf '\\xe9' >0.txt && rm 1.txt 2.txt && echo nonsense >2.TextGrid && echo "
             "noise >3.wav");
    must_run(ALIGN "--out clips.tsv --json");
    cr_expect_eq(printed_number("files_skipped"), 4, "%s", last_output());
    expect_printed_once("a/0.txt");
    expect_printed_once("a/2.TextGrid");
    must_run("grep -h archive/d/9.wav clips.tsv clips.rejected.tsv | wc -l | grep -x 2");
}

Test(jobs, convert_replaces_a_model_only_when_told_to_and_then_whole) {
    must_run("w2v-eval convert model --out copy && mkdir copy/language_model && touch copy/notes.txt");
    expect_status(2, "w2v-eval convert model --out copy");
    must_run("w2v-eval convert model --out copy --overwrite && test -e copy/notes.txt -a ! -e "
             "copy/language_model");
    expect_status(2, "w2v-eval convert copy --out copy --overwrite");
    expect_printed("is the model itself");
}

Test(jobs, a_signal_to_any_rank_stops_them_all) {
    must_run(TRANSCRIBE "--out whole/rows.tsv");
    set_faults("open SIGUSR1 archive/b/*.wav rank=1 if=now/.w2v/rows.tsv/lock");
    expect_status(1, "ranks 2 faulty " TRANSCRIBE "--out now/rows.tsv");
    expect_printed_once("by a signal; the same command goes on from here");
    set_faults("rename SIGTERM arrays/a/5");
    expect_status(1, "faulty " FEATURES "--out arrays");
    expect_printed_once("by a signal");
    must_run("test -s arrays/a/5.wav.npy -a ! -e arrays/d && " TRANSCRIBE "--out now/rows.tsv");
    expect_same_folders("whole", "now");
}

Test(jobs, a_rank_that_stalls_ends_the_job) {
    set_faults("rename BLOCK arrays/ rank=1");
    expect_status(1, "ranks 2 faulty " FEATURES "--out arrays --timeout 2");
    expect_printed("no progress for 2 s (--timeout)");
    must_run("grep BLOCK faults.log");
}

Test(jobs, a_long_name_or_a_blocked_one_ends_no_job) {
    must_run("mkdir odd && for n in 1 2; do cp audio/22.wav odd/$(printf 'ж%%.0s' {1..125})$n.wav; done && "
             "cp audio/0.wav odd/я.wav && echo noise >odd/bad.wav && cp audio/0.wav odd/blocked.wav && mkdir "
             "-p out/blocked.wav.{npy,srt}");
    static const char *const COMMANDS[][2] = {{"features model --out", "npy"},
                                              {"transcribe model --srt", "srt"}};
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        expect_status(1, "w2v-eval %s out --data odd", COMMANDS[i][0]);
        expect_printed_once("1 file of out could not be written");
        must_run("find out -type f -name '*.%s' | iconv -f utf-8 -t utf-8 | wc -l | grep -x 3",
                 COMMANDS[i][1]);
    }
}

/* The features of what a table lists are those of the data that it was made from. */
Test(jobs, a_table_means_the_same_audio_wherever_it_is_read) {
    write_sound("stereo.wav", (Sound){1.2345, 44100, 2, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2});
    write_file("parts.csv", "path,start,end\naudio/22.wav,0,0.3001\naudio/22.wav,0.5,1\n");
    must_run("mkdir odd && cp audio/0.wav odd/$'\"a\\tb\\n,.wav' && cp audio/2.wav odd/$'\\xff.wav' && cp "
             "audio/22.wav odd/文.wav && tar cf shard.tar -C audio 0.wav 22.wav");
    static const char *const DATA[] = {"stereo.wav --channel each", "stereo.wav --channel 1", "parts.csv",
                                       "odd", "shard.tar"};
    for (int i = 0; i < COUNT_OF(DATA); i++)
        must_run("set -e; sums() { rm -rf f; w2v-eval features model --out f --data \"$@\" >&2; find f -name "
                 "'*.npy' -exec cksum {} + | cut -d ' ' -f 1,2 | sort | grep .; }; sums %s >expected; for t "
                 "in t/rows.{tsv,csv,jsonl}; do w2v-eval transcribe model --data %s --out $t; (cd t; ln -sfn "
                 "../model; sums ../$t) | cmp expected -; done",
                 DATA[i], DATA[i]);
}
