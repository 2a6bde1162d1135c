/* Every kind of source, as people save it. */
#include "base/numbers.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

/* `clips` lists the files as name|samples|seconds, longest first, which is not the order of their names. */
static void list_clips(void) {
    enter_workspace();
    must_run("mv audio/2.wav 'audio/café, take 2.wav' && find audio -name '*.wav' -printf '%%P|%%s\\n' |"
             "sort -t'|' -k2nr |"
             "awk -F'|' '{ n = ($2 - 44) / 2; print $1 \"|\" n \"|\" n / 16000 }' >clips");
}

TestSuite(sources, .init = list_clips, .fini = leave_workspace);

#define TRAIN "w2v-train micro.ini optimizer.max_update=4"
#define ROWS "awk -F'|' <clips "

static void expect_same_run(const char *const (*sources)[2], size_t count) {
    must_run(TRAIN " run.dir=folder");
    for (size_t i = 0; i < count; i++) {
        must_run("%s", sources[i][1]);
        must_run("rm -rf run && " TRAIN " 'data.train=%s'", sources[i][0]);
        expect_same_weights("folder", "run");
    }
}

Test(sources, every_kind_gives_the_run_that_the_folder_gives) {
    static const char *const SOURCES[][2] = {
        {"fairseq.tsv",
         ROWS "'BEGIN { print ENVIRON[\"PWD\"] \"/audio\" } { print $1 \"\\t\" $2 }' >fairseq.tsv"},
        {"rootless.tsv", ROWS "'{ print \"audio/\" $1 \"\\t\" $2 }' >rootless.tsv"},
        {"list", ROWS "'{ print ENVIRON[\"PWD\"] \"/audio/\" $1 }' >list"},
        {"audio/beside.txt", "cut -d'|' -f1 clips >audio/beside.txt"},
        {"cv/train.tsv",
         "mkdir cv && cp -r audio cv/clips &&" ROWS "'BEGIN { print \"client_id\\tpath\\tsentence\" }"
         "{ print NR \"\\t\" $1 \"\\t\\\"an open quote\" }' >cv/train.tsv"},
        {"speechbrain.csv",
         ROWS "'BEGIN { print \"ID,duration,wav,wrd\" }"
              "{ print NR \",\" $3 \",\\\"audio/\" $1 \"\\\",\\\"two\\nlines\\\"\" }' >speechbrain.csv"},
        {"nemo.json", ROWS "'{ print \"{\\\"audio_filepath\\\": \\\"audio/\" $1 \"\\\", \\\"duration\\\": \" "
                           "$3 \"}\" }' >nemo.json"},
        {"one.tar", "tar -cf one.tar --format=pax audio"},
        {"shards", "mkdir shards && tar -cf shards/0.tar -C audio deeper && tar -cf shards/1.tar -C audio "
                   "--exclude deeper ."},
        {"deep.tar", "tar -cf deep.tar --format=gnu --transform \"s|^|$(printf %0150d 0)/|\" audio"},
        {"a, b", "cp -r audio 'a, b'"},
    };
    expect_same_run(SOURCES, sizeof SOURCES / sizeof *SOURCES);
}

Test(sources, a_spreadsheets_manifest_reads_like_a_clean_one) {
    static const char *const SOURCES[][2] = {
        {"a.csv", "{ printf '\\xef\\xbb\\xbf Duration ; PATH \\r\\n\\r\\n';" ROWS
                  "'{ sub(/\\./, \",\", $3); print $3 \";audio/\" $1 \";;\\r\" }'; } >a.csv"},
        {"b.txt", "{ echo path;" ROWS
                  "'{ print \"\\\"audio/\" $1 \"\\\"\\r\" }'; } | iconv -f UTF-8 -t UTF-16 >b.txt"},
        {"mac.txt", ROWS "'{ print \"audio/\" $1 }' | sed 's/é/e\\xcc\\x81/' >mac.txt"},
        {"windows.txt", ROWS "'{ print \"audio/\" $1 }' | tr / '\\\\' >windows.txt"},
        {"gap.tsv", ROWS "'BEGIN { print \"audio\" } { print $1 \"\\t\" (NR > 1 ? $2 : \"\") }' >gap.tsv"},
        {"c.tsv", "{ printf 'audio\\t\\r';" ROWS "'{ printf \"./%s\\t%s\\r\", $1, $2 }'; } >c.tsv"},
    };
    expect_same_run(SOURCES, sizeof SOURCES / sizeof *SOURCES);
}

/* The form is told from the first rows, where such a name could pass for a header or a count. */
Test(sources, a_name_with_a_delimiter_may_stand_on_any_line) {
    static const char *const NAMES[] = {"café, take 2.wav", "audio, part 1.wav", "file;3.wav", "path|x.flac",
                                        "7,8.wav"};
    static const char *const FORMS[] = {"", "s/.*/\"&\"/", "s/$/\\t6400/", "s/.*/\"&\",6400/"}; /* for sed */
    must_run("mkdir few && cp audio/0.wav few/a.wav && cp audio/0.wav few/b.wav");
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        for (int form = 0; form < COUNT_OF(FORMS); form++)
            for (int line = 1; line <= 2; line++) {
                must_run(
                    "cd few && cp a.wav '%s' && printf 'a.wav\\nb.wav\\n' | sed '%di %s' | sed '%s' >list && "
                    "w2v-train --dry-run --json ../micro.ini data.train=list data.valid=list",
                    NAMES[i], line, NAMES[i], FORMS[form]);
                cr_expect(printed_number("files_used") == 3 && printed_number("files_skipped") == 0,
                          "%s on line %d of form %d:\n%s", NAMES[i], line, form, last_output());
            }
}

Test(sources, an_unclear_manifest_is_refused_with_its_line) {
    static const char *const CASES[][2] = {
        {"path,duration\naudio/0.wav,1\naudio/café, take 2.wav,1\n", "bad:3: expected 2 columns"},
        {"path\tduration\naudio/0.wav\tlong\n", "bad:2: expected seconds"},
        {"/absent\n0.wav\t6400\n", "bad:1: the first line should name"},
        {"{\"audio_filepath\": \"audio/0.wav\"}\n\n{\"audio\": 1}\n", "bad:3: expected an object"},
        {"{\"audio_filepath\": \"audio/0.wav\", \"offset\": -1}\n", "bad:1: \"offset\" must be"},
        {"name,label\n0.wav,yes\n4.wav,no\n", "bad:1: expected a header that names the column of paths"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        write_file("bad", CASES[i][0]);
        expect_status(2, "w2v-train --dry-run micro.ini data.train=bad");
        expect_printed_once(CASES[i][1]);
    }
    expect_status(2, "printf %%02000000d 0 >bad && w2v-train --dry-run micro.ini data.train=bad");
    expect_printed_once("bad:1: the row is over the limits");
}

Test(sources, a_damaged_archive_loses_nothing_in_silence) {
    expect_status(2, "tar -czf a.tgz audio && w2v-train --dry-run micro.ini data.train=a.tgz");
    expect_printed_once("a.tgz is compressed");
    must_run(
        "tar -cf a.tar --sort=name audio && head -c 200000 a.tar >cut.tar && w2v-train --dry-run micro.ini "
        "data.train=cut.tar");
    expect_printed_once("cut.tar is cut short");
    expect_printed_once("1 truncated or corrupt");
}

Test(sources, segments_are_the_audio_at_their_offsets) {
    static float samples[48000];
    for (int i = 0; i < 48000; i++)
        samples[i] = i >= 16000 && i < 24000 ? voice_at(0, i / 16000.0) : 0;
    write_samples("long.wav", samples, 48000);
    write_file("nemo.json", "{\"audio_filepath\": \"long.wav\", \"offset\": 1.5, \"duration\": 0.5}\n"
                            "{\"audio_filepath\": \"long.wav\", \"offset\": 1, \"duration\": 0.5}\n"
                            "{\"audio_filepath\": \"long.wav\", \"offset\": 0.5, \"duration\": 0.5}\n");
    write_file("speechbrain.csv",
               "wav,start,stop\nlong.wav,24000,32000\nlong.wav,16000,24000\nlong.wav,8000,16000\n");
    for (int i = 0; i < 2; i++) {
        must_run("w2v-train --dry-run --verify --json micro.ini data.train=%s",
                 i ? "nemo.json" : "speechbrain.csv");
        cr_expect_float_eq(printed_number("hours") * 3600, 1.5, 1e-6);
        cr_expect(printed_number("silent_clips") == 2 && printed_number("headers_read") == 1);
    }
}

Test(sources, a_large_manifest_is_trusted_only_if_a_sample_agrees) {
    write_sound("8k.wav", (Sound){0.5, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("mkdir many && cd many && for i in $(seq 101); do ln -s . d$i && ln -s ../8k.wav $i.wav || "
             "exit; done && "
             "{ pwd; printf '%%s\\t4000\\n' d{1..101}/{1..101}.wav; } >../right.tsv && sed s/4000$/8000/ "
             "../right.tsv >../wrong.tsv");
    for (int right = 0; right < 2; right++) {
        must_run("ranks 2 w2v-train --dry-run --json micro.ini data.valid_fraction=0 data.train=%s.tsv",
                 right ? "right" : "wrong");
        cr_expect_float_eq(printed_number("hours") * 3600, 0.5 * 101 * 101, 1e-3);
        cr_expect_eq(printed_number("headers_read"), 256 + (right ? 0 : 101 * 101));
    }
    must_run("sed -i '/d1.2.wav/s/4000$/6000/' right.tsv && w2v-train --dry-run --verify micro.ini "
             "data.train=right.tsv");
    expect_printed_once("d1/2.wav: shorter than it is listed");
}

Test(sources, a_restart_reads_only_the_headers_that_have_changed) {
    must_run("ranks 2 " TRAIN " && w2v-train --dry-run --json micro.ini");
    cr_expect_eq(printed_number("headers_read"), 0);
    must_run("echo words >audio/0.wav && w2v-train --dry-run --json micro.ini");
    cr_expect(printed_number("headers_read") == 1 && printed_number("files_skipped") == 1);
    must_run("printf x | dd of=$(echo run/index/*) bs=1 seek=11 conv=notrunc && w2v-train --dry-run --json "
             "micro.ini");
    cr_expect(printed_number("headers_read") == 24 && printed_number("files_used") == 23);
    must_run("for run in a b; do w2v-train --dry-run --json micro.ini run.dir=$run data.index_cache=shared "
             "|| exit; done");
    cr_expect_eq(printed_number("headers_read"), 0);
}
