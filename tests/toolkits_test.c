/* What NeMo, lhotse, WebDataset, SpeechBrain and Kaldi themselves mean by their manifests. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/manifest_forms.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

TestSuite(toolkits, .init = record_call, .fini = leave_workspace);

#define TRANSCRIBE "w2v-eval transcribe" MODEL "--data "

/* ---- NeMo and SpeechBrain ---- */

Test(toolkits, skipme_is_true_or_false_as_in_python) {
    static const char *const KEPT[] = {"false", "0", "0.0", "\"\"", "null", "[]", "{}"},
                             *const SKIPPED[] = {"true", "1", "-0.5", "\"шум\"", "\"false\"", "[0]"};
    for (int i = 0; i < COUNT_OF(KEPT) + COUNT_OF(SKIPPED); i++) {
        const bool is_kept = i < COUNT_OF(KEPT);
        const char *mark = is_kept ? KEPT[i] : SKIPPED[i - COUNT_OF(KEPT)];
        write_file("a.json", phrase("{\"audio_filepath\": \"clips/u.wav\", \"_skipme\": %s}\n"
                                    "{\"audio_filepath\": \"clips/v.wav\"}\n",
                                    mark)
                                 .chars);
        must_run(DRY_RUN "a.json");
        cr_expect_eq(printed_number("files_used"), 1 + is_kept, "%s", mark);
        cr_expect_eq(times_printed("\"_skipme\" leaves out 1 line"), !is_kept, "%s", mark);
    }
}

Test(toolkits, a_tilde_is_the_home_folder_unless_a_folder_has_that_name) {
    write_file("a.json", "{\"audio_filepath\": \"~/u.wav\"}\n{\"audio_filepath\": \"call.wav\"}\n");
    must_run("HOME=$PWD/clips " DRY_RUN "a.json");
    cr_expect_float_eq(printed_number("hours") * 3600, 5, 1e-6);
    must_run("printf '~\\nv.wav\\t32000\\n' >a.tsv && HOME=$PWD/clips " DRY_RUN "a.tsv");
    cr_expect_float_eq(printed_number("hours") * 3600, 2, 1e-6);
    must_run("mkdir ./~ && cp clips/v.wav ./~/u.wav && HOME=$PWD/clips " DRY_RUN "a.json");
    cr_expect_float_eq(printed_number("hours") * 3600, 6, 1e-6);
}

Test(toolkits, a_placeholder_of_any_name_stands_for_the_folder_of_the_data) {
    static const Form FORMS[] = {
        TABLE("ID,wav,wrd\nu,$audio_folder/clips/u.wav,b b\nv,$audio_folder/clips/v.wav,bé b a\n"),
        TABLE("{\"u\": {\"wav\": \"{корень}/clips/u.wav\", \"wrd\": \"b b\"},\n\"v\": {\"wav\": "
              "\"{корень}/clips/v.wav\", \"wrd\": \"bé b a\"}}"),
        {"m/save/a.csv",
         {"m/a.csv", "wav,wrd\n${root}/u.wav,b b\n${root}/v.wav,bé b a\n"},
         "cp clips/* m && mkdir m/save && mv m/a.csv m/save"},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
    static const Complaint REFUSALS[] = {
        {TABLE("wav\n$data_root/absent.wav\n"), "start with the placeholder $data_root"},
        {TABLE("wav\n$clean/call.wav\n$noisy/call.wav\n"), "m/a:3: the placeholders $clean and $noisy"},
    };
    expect_complaints(2, REFUSALS, COUNT_OF(REFUSALS));
}

/* ---- lhotse ---- */

#define SAID(id, start, duration, text) \
    "{\"id\": \"" id "\", \"start\": " #start ", \"duration\": " #duration ", \"text\": \"" text "\"}"
#define U(start) SAID("u", start, 1, "b b")
#define V(start) SAID("v", start, 2, "bé b a")
#define CUT_OF(recording, start, duration, channel, supervisions)                 \
    "{\"start\": " #start ", \"duration\": " #duration ", \"channel\": " #channel \
    ", \"supervisions\": [" supervisions "], \"recording\": " recording "}\n"
#define CUT(...) CUT_OF(RECORDING, __VA_ARGS__)
#define SAVED(file, seconds, supervisions)                                                        \
    CUT_OF("{\"duration\": " #seconds                                                             \
           ", \"sources\": [{\"type\": \"file\", \"channels\": [0], \"source\": \"" file "\"}]}", \
           0, seconds, 0, supervisions)

Test(toolkits, a_supervision_in_several_cuts_is_one_clip_with_all_its_audio) {
    static const Form FORMS[] = {
        TABLE(CUT(0, 1.3, 0, U(1)) CUT(1.3, 1.3, 0, U(-0.3)) CUT(2.6, 1.3, 1, V(-0.6))
                  CUT(1.3, 1.3, 1, V(0.7))),
        {"m/*.jsonl", {"m/0.jsonl", CUT(1, 1, 0, U(0)) CUT(2, 1, 1, V(0)), "m/1.jsonl", CUT(3, 1, 1, V(-1))}},
        /* Trimmed to their windows. */
        TABLE(CUT(1, 1, 0, U(0)) CUT(3.5, 0.5, 1, SAID("v", 0, 0.5, "bé b a"))
                  CUT(1.5, 1, 1, SAID("v", 0.5, 0.5, "bé b a")) CUT(2.5, 1, 1, SAID("v", 0, 1, "bé b a"))),
        /* Saved as files, with a part of the other, and with all of it. */
        TABLE(SAVED("clips/u.wav", 1, U(0) "," V(0.5)) SAVED("clips/v.wav", 2, U(-0.5) "," V(0))),
        TABLE(SAVED("clips/v.wav", 2, V(0) "," U(0.5)) SAVED("clips/u.wav", 1, U(0))),
        TABLE(CUT(1, 1, 0, U(0)) CUT(2, 2, 1, V(0)) "{\"type\": \"MixedCut\", \"custom\": {\"_skipme\": 1}}"),
    };
    expect_same_labelled_clips(FORMS, COUNT_OF(FORMS));
}

Test(toolkits, supervisions_that_only_share_an_id_stay_apart) {
    write_file("a.jsonl", CUT(0, 1, 0, U(0)) CUT(0, 1, 1, U(0)) CUT(2, 1, 0, U(0))
                              CUT(3, 1, 0, SAID("u", 0, 1, "a")) SAVED("clips/u.wav", 1, U(0)));
    must_run(TRANSCRIBE "a.jsonl");
    expect_printed_once("on 5 clips");
}

Test(toolkits, a_supervision_that_no_file_holds_whole_is_not_paired_with_a_part) {
    write_file("a.jsonl",
               SAVED("clips/u.wav", 1, V(0.5)) SAVED("clips/v.wav", 2, V(-0.5)) CUT(1, 1, 0, U(0)));
    const Outcome outcome = shell(TRANSCRIBE "a.jsonl");
    cr_expect(outcome.status == 0 && strstr(outcome.out, "call.wav") && !strstr(outcome.out, "clips/"), "%s",
              last_output());
    expect_printed_once("a.jsonl:1: the supervision reaches outside its recording");
    expect_printed_once("(1 in all)");
}

/* ---- WebDataset ---- */

#define TWO_JOBS                                                                                                         \
    "mkdir m/a m/b && cp clips/u.wav m/a/ключ.wav && cp clips/v.wav m/b/ключ.wav && echo b b >m/a/ключ.txt " \
    "&& echo bé b a >m/b/ключ.txt && "

Test(toolkits, a_key_that_comes_again_is_another_sample) {
    static const Form FORMS[] = {
        {"m/a.tar", {0}, TWO_JOBS "tar -cf m/a.tar -C m/a ключ.{wav,txt} -C ../b ключ.{wav,txt}"},
        {"m/a.tar", {0}, TWO_JOBS "for d in a b; do tar -c -C m/$d ключ.{txt,wav}; done >m/a.tar"},
        {"m/a.tar",
         {0},
         TWO_JOBS "cp m/{a/ключ,b/ключ~2}.txt && tar -cf m/a.tar -C m/a ключ.{wav,txt} -C ../b ключ~2.txt "
                  "ключ.{txt,wav}"},
        /* A plain folder, in any order. */
        {"m/a.tar",
         {"m/u.txt", "b b", "m/v.txt", "bé b a"},
         "cp clips/* m && tar -cf m/a.tar m/{u,v}.wav m/{u,v}.txt"},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
    write_form(&(Form){.command = TWO_JOBS
                       "cp call.wav m/b && tar -cf m/a.tar -C m/a ключ.{wav,txt} -C ../b call.wav ключ.wav"});
    must_run(TRANSCRIBE "m/a.tar --json");
    expect_printed_once("a.tar:ключ~2.wav\"");
    expect_printed_once("\"reference\": \"b b\"");
}

/* ---- Kaldi ---- */

#define PIPES(u, v)                                                                               \
    {                                                                                             \
        "m", {                                                                                    \
            "m/wav.scp", "a " u " |\nb " v "|\n", "m/segments", "u a 1 2\nv b 2 4 0\n", "m/text", \
                "u b b\nv bé b a\n"                                                              \
        }                                                                                         \
    }

Test(toolkits, a_command_that_only_converts_stands_for_its_file_and_channel) {
    static const Form FORMS[] = {
        PIPES("sox call.flac -t wav - remix 1", "/usr/bin/sox -R -t sph call.sph -r16k -c 1 -b 16 -e "
                                                "signed-integer -t wav - remix 2 rate -v 16000 dither"),
        PIPES("ffmpeg -nostdin -loglevel error -i call.flac -map_channel 0.0.0 -f wav pipe:1",
              "ffmpeg -i \"call\".w\\av -vn -af 'pan=mono|c0=c1' -acodec pcm_s16le -ar 16000 -ab 16 -ac 1 -f "
              "wav - 2>/dev/null "),
        PIPES("sph2pipe -f wav -p -c 1 call.sph | sox -t wav - -r 16000 -c 1 -b 16 -t wav - downsample",
              "cat call.wav|ffmpeg -i - -f sox - | sox -t sox - --type=wav - remix 2"),
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
}

Test(toolkits, the_only_channel_of_a_mix_is_the_mix) {
    must_run("w2v-eval features" MODEL "--data call.wav --out mix");
    write_file("m/segments", "u r 0 4 0\n");
    static const char *const MIXES[] = {"sox call.wav -c 1 -t wav -", "sox call.wav -t wav - remix 1,2",
                                        "sox call.wav -t wav - channels 1",
                                        "ffmpeg -i call.wav -ac 1 -f wav -"};
    for (int i = 0; i < COUNT_OF(MIXES); i++) {
        write_file("m/wav.scp", phrase("r %s |\n", MIXES[i]).chars);
        must_run("rm -rf out && w2v-eval features" MODEL "--data m --out out && cmp mix/*.npy out/*.npy");
    }
    write_sound("four.wav", (Sound){1, 16000, 4, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    expect_status(2, "echo 'r sox four.wav -t wav - remix 1,2 |' >m/wav.scp && " DRY_RUN "m");
    expect_printed_once("more than the two channels");
}

Test(toolkits, any_other_command_is_refused_and_never_run) {
    static const char *const COMMANDS[][2] = {
        {"touch ran", "touch"},
        {"flac -c -d call.flac; touch ran", "; touch"},
        {"flac -c -d \"$(touch ran)\"", "$(touch"},
        {"flac -c -d call.flac | sox - -t wav - speed 0.9", "speed"},
        {"flac -c -d --skip=9 call.flac", "--skip=9"},
        {"flac -c -d call.flac || cat call.wav", "|"},
        {"sph2pipe -f wav -t 1:2 call.sph", "-t"},
        {"sox call.wav -t wav - rate 16000 trim 1 2", "trim"},
        {"sox call.wav -t wav - remix 1v0.5", "1v0.5"},
        {"sox call.wav -t wav - remix 1 2", "2"},
        {"sox -v 0.5 call.wav -t wav -", "-v"},
        {"sox -r 8000 call.wav -t wav -", "-r"},
        {"sox -t raw call.wav -t wav -", "raw"},
        {"sox call.wav call.flac -t wav -", "call.flac"},
        {"sox call.wav -e gsm-full-rate -t wav -", "gsm"},
        {"sox '|touch ran' -t wav -", "|touch"},
        {"sox - -t wav -", "-"},
        {"cat call.wav | sox call.flac -t wav -", "call.flac"},
        {"ffmpeg -ss 1 -i call.wav -f wav -", "-ss"},
        {"ffmpeg -i call.wav -t 1 -f wav -", "-t"},
        {"ffmpeg -i call.wav -af aresample=16000,atempo=2 -f wav -", "-af"},
        {"ffmpeg -f s16le -i call.wav -f wav -", "-f"},
        {"ffmpeg -i call.wav -i call.flac -f wav -", "-i"},
        {"ffmpeg -i 'concat:call.wav|call.wav' -f wav -", "-i"},
        {"ffmpeg -i call.wav -map 0:a:1 -f wav -", "-map"},
    };
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        write_file("m/wav.scp", phrase("a call.wav\nb %s |\n", COMMANDS[i][0]).chars);
        expect_status(2, DRY_RUN "m");
        expect_printed_once(
            phrase("m/wav.scp:2: commands are never run, and with `%s", COMMANDS[i][1]).chars);
    }
    must_run("[ ! -e ran ]");
}
