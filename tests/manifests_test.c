/* Segments, channels and transcripts in every form of manifest, and the guards against the wrong audio. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/faults.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

#define MODEL " '" SOURCE_DIR "/tests/data/models/transformers5/ctc' --threads 1 "
#define DRY_RUN "w2v-train --dry-run --json micro.ini data.valid=audio data.train="

static void write_part(const char *path, int format, int channel, double start, double end) {
    const int channels = channel < 0 ? 2 : 1;
    SF_INFO info = {.samplerate = 16000, .channels = channels, .format = format | SF_FORMAT_PCM_16};
    SNDFILE *file = sf_open(path, SFM_WRITE, &info);
    static short samples[4 * 16000 * 2];
    int count = 0;
    for (int i = start * 16000; i < end * 16000; i++)
        for (int c = 0; c < channels; c++)
            samples[count++] = 30000 * voice_at(channel < 0 ? c : channel, i / 16000.0);
    cr_assert(file && sf_write_short(file, samples, count) == count);
    sf_close(file);
}

/* A call of 4 s with a speaker on each channel, and two of its segments as files of their own. */
static void record_call(void) {
    enter_workspace();
    must_run("mkdir clips m");
    write_part("call.wav", SF_FORMAT_WAV, -1, 0, 4);
    write_part("call.flac", SF_FORMAT_FLAC, -1, 0, 4);
    write_part("call.sph", SF_FORMAT_NIST, -1, 0, 4);
    write_part("clips/u.wav", SF_FORMAT_WAV, 0, 1, 2);
    write_part("clips/v.wav", SF_FORMAT_WAV, 1, 2, 4);
    write_file("clips.csv", "clips/u.wav,b b\nclips/v.wav,bé b a\n");
}

TestSuite(manifests, .init = record_call, .fini = leave_workspace);

/* A source, the files that make it up (a name, then its text), and a command to run after writing them. */
typedef struct {
    const char *source, *files[6], *command;
} Form;

static void write_form(const Form *form) {
    must_run("rm -rf m && mkdir m");
    for (int i = 0; i < COUNT_OF(form->files) && form->files[i]; i += 2)
        write_file(form->files[i], form->files[i + 1]);
    if (form->command)
        must_run("%s", form->command);
}

/* Into a file: a checksum of each clip's features, each clip's text with its reference, and the error rates.
 */
static void describe(const char *source, const char *file) {
    must_run("set -o pipefail; rm -rf out && w2v-eval features" MODEL "--data '%s' --out out >&2 &&"
             "{ find out -name '*.npy' -exec md5sum {} + | cut -c-32 | sort && w2v-eval transcribe" MODEL
             "--data '%s' --json | grep -o '\"text\": \"[^\"]*\\|\"reference\".*\\|\"wer\".*\"words\"' | "
             "sort; } >%s",
             source, source, file);
}

static void expect_same_clips(const Form *forms, int64_t count) {
    describe("clips.csv", "expected");
    must_run("[ $(sort -u expected | wc -l) = 7 ] && grep -q 'bé b a' expected");
    for (const Form *form = forms; form < forms + count; form++) {
        write_form(form);
        describe(form->source, "found");
        expect_not_printed("warning");
        cr_expect(shell("diff expected found").status == 0, "form %d:\n%s", (int)(form - forms),
                  last_output());
    }
}

#define TABLE(text)     \
    {                   \
        "m/a", {        \
            "m/a", text \
        }               \
    }

Test(manifests, tables_give_the_features_and_the_error_rates_of_the_clips) {
    static const Form FORMS[] = {
        TABLE("path,offset,duration,channel,text\ncall.wav,1,1,0,b b\ncall.wav,2,2,1,bé b a\n"),
        TABLE("path,start,end,channel,text\ncall.wav,2.0,4.0,B,bé b a\ncall.wav,1.0,2.0,A,b b\n"),
        TABLE("ID,duration,start,stop,channel,wav,wrd\nu,1,16000,32000,A,call.wav,b "
              "b\nv,2,32000,64000,B,call.wav,bé b a\n"),
        TABLE("wav,start,stop,channel,wrd\ncall.wav,1,2,A,b b\ncall.wav,2,4,B,bé b a\n"),
        TABLE("wav,begin,end,channel,wrd\ncall.wav,16000,32000,A,b b\ncall.wav,32000,64000,B,bé b a\n"),
        TABLE("wav,start,end,duration,channel,wrd\ncall.wav,1000,2000,1,A,b b\ncall.wav,2000,4000,2,B,bé b "
              "a\n"),
        TABLE("Calls\r\n\r\nFile Name;Start Time (ms);End Time "
              "(ms);Channel;Text\r\ncall.wav;1000;2000;left;b b\r\n;;;;\r\n"
              "call.wav;2000;4000;right;bé b a\r\n"),
        TABLE("path\tbeginTime\tduration\tchannel\ttext\ncall.wav\t0:01\t1,0\ta\tb "
              "b\ncall.wav\t00:00:02.0\t2,0\tb\tbé b a\n"),
        TABLE("filename,onset,offset,channel,text\ncall.wav,1,2,0,b b\ncall.wav,2,4,1,bé b a\n"),
        TABLE("path,original,text\nclips/u.wav,/a/longer/name.wav,b b\nclips/v.wav,/a/longer/name.wav,bé b "
              "a\n"),
        {"m/a.gz", {0}, "{ head -1 clips.csv | gzip; tail -1 clips.csv | gzip; } >m/a.gz"},
        {"m/{a,b}.csv",
         {"m/a.csv", "clips/u.wav,b b\n", "m/b.csv", "path,start,end,channel,text\ncall.wav,2,4,1,bé b a\n"}},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
}

#define RECORDING                                                                                           \
    "{\"id\": \"r\", \"sources\": [{\"type\": \"file\", \"channels\": [0, 1], \"source\": \"call.wav\"}], " \
    "\"sampling_rate\": 16000, \"num_samples\": 64000, \"duration\": 4.0, \"channel_ids\": [0, 1]}"
#define SUPERVISION(start, duration, channel, text)                                            \
    "{\"id\": \"s\", \"recording_id\": \"r\", \"start\": " #start ", \"duration\": " #duration \
    ", \"channel\": " #channel ", \"text\": \"" text "\"}"
#define CUT(start, duration, channel, text)                                                          \
    "{\"id\": \"c\", \"start\": " #start ", \"duration\": " #duration ", \"channel\": " #channel     \
    ", \"supervisions\": [" SUPERVISION(0.0, duration, channel, text) "], \"recording\": " RECORDING \
                                                                      ", \"type\": \"MonoCut\"}\n"
#define LHOTSE_PAIR                                                         \
    {                                                                       \
        "m/x_recordings.jsonl", RECORDING, "m/x_supervisions.jsonl",        \
            SUPERVISION(1, 1, 0, "b b") "\n" SUPERVISION(2, 2, 1, "bé b a") \
    }

Test(manifests, json_gives_the_same) {
    static const Form FORMS[] = {
        TABLE("{\"audio_filename\": \"call.wav\", \"offset\": 1, \"duration\": 1, \"channel\": 0, \"snr\": "
              "NaN, \"text\": \"b b\"}\n"
              "{\"audio_filepath\": \"call.wav\", \"start\": 2, \"end\": 4, \"channel\": \"B\", \"text\": "
              "\"b\\u00e9 b a\"}\n"),
        TABLE("[\n {\"audio\": {\"path\": \"clips/u.wav\"}, \"sentence\": \"b b\"},\n"
              " {\"audio\": {\"path\": \"clips/v.wav\"}, \"duration\": NaN, \"sentence\": \"bé b a\"}\n]\n"),
        TABLE("{\n \"u\": {\n  \"wav\": {\"file\": \"{data_root}/call.wav\", \"start\": 16000, \"stop\": "
              "32000},\n"
              "  \"channel\": 0, \"words\": \"b b\"\n },\n"
              " \"v\": {\"wav\": \"clips/v.wav\", \"duration\": 2.0, \"words\": \"bé b a\"}\n}\n"),
        {"m/cuts.jsonl.gz",
         {"m/cuts.jsonl", CUT(1.0, 1.0, 0, "b b") CUT(2.0, 2.0, 1, "bé b a")},
         "gzip m/cuts.jsonl"},
        {"m/x_supervisions.jsonl", LHOTSE_PAIR, "gzip m/x_recordings.jsonl"},
        {"m/x_recordings.jsonl", LHOTSE_PAIR},
        {"m", LHOTSE_PAIR},
        {"m/",
         {"m/metadata.jsonl", "{\"file_name\": \"u.wav\", \"transcription\": \"b b\"}\n"},
         "mkdir m/test && cp clips/u.wav m && cp clips/v.wav m/test &&"
         "printf 'Test set\\n\\nfile_name,transcription\\nv.wav,bé b a\\n' >m/test/metadata.csv"},
        {"m/sharded/manifest__OP_0..1_CL_.json",
         {"0",
          "{\"audio_filepath\": \"call-sub1.wav\", \"offset\": 1, \"duration\": 1, \"channel\": 0, \"text\": "
          "\"b b\", \"shard_id\": 0}",
          "1", "{\"audio_filepath\": \"v.wav\", \"duration\": 2, \"text\": \"bé b a\", \"shard_id\": 1}"},
         "mkdir m/sharded && for i in 0 1; do mv $i m/sharded/manifest_$i.json; done &&"
         "tar -cf m/audio_0.tar call.flac && tar -cf m/audio_1.tar -C clips u.wav v.wav"},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
}

#define KALDI_TEXT "m/text", "v bé b a\nu\tb b\n"
#define SHARDS                                                                                           \
    {"clips/u.txt", "b b\n", "clips/v.json", "{\"text\": \"bé b a\"}"},                                  \
        "tar -cf m/09.tar -C clips u.txt u.wav && tar -cf m/10.tar -C clips v.wav v.json && ls m/*.tar " \
        ">list"

Test(manifests, folders_and_archives_give_the_same) {
    static const Form FORMS[] = {
        {"m",
         {"m/wav.scp", "r call.wav\n", "m/segments", "u r 1.00 2.00 0\r\n\r\nv  r 2 -1 1\r\n", KALDI_TEXT},
         "cp call.wav m"},
        {"m/wav.scp", {"m/wav.scp", "u clips/u.wav\nv clips/v.wav\n", KALDI_TEXT}},
        {"m/*/*/wav.scp",
         {"m/wav.scp", "u here/u.wav\nv here/v.wav\n", KALDI_TEXT},
         "mkdir -p m/recipe/train && mv m/{wav.scp,text} m/recipe/train && cp -r clips m/recipe/here"},
        {"m/segments",
         {"m/wav.scp", "a flac -c -d -s 'call.flac' |\nb /tools/sph2pipe -f wav -p -c 2 call.sph|\n",
          "m/segments", "u a 1 2 0\nv b 2 4\n", KALDI_TEXT}},
        {"m",
         {"m/train.tsv", "clips\nv.wav\t32000\nu.wav\t16000\n", "m/train.ltr", "b é | b | a |\nb | b |\n"},
         "cp m/{train,valid}.tsv && cp m/{train,valid}.ltr"},
        {"m/a.tsv",
         {"m/a.tsv", "m\na.zip:30:32044\t16000\na.zip:32074:64044\t32000\n", "m/a.wrd", "b b\nbé b a\n"},
         "{ printf PK%028d 0; cat clips/{u,v}.wav; } >m/a.zip"},
        {"m", SHARDS},
        {"m/{09..10}.tar", SHARDS},
        {"list", SHARDS},
        {"clips"},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
}

typedef struct {
    Form form;
    const char *message;
} Complaint;

static void expect_complaints(int status, const Complaint *complaints, int64_t count) {
    for (const Complaint *complaint = complaints; complaint < complaints + count; complaint++) {
        write_form(&complaint->form);
        expect_status(status, DRY_RUN "'%s'", complaint->form.source);
        expect_printed_once(complaint->message);
    }
}

Test(manifests, what_may_be_the_wrong_audio_is_warned_of_with_its_line) {
    static const Complaint WARNINGS[] = {
        {TABLE("path,a,b\ncall.wav,1,2\nclips/u.wav,0,1\ncall.wav,2,4\n"),
         "m/a:4: call.wav is listed whole again, as on line 2"},
        {TABLE("Title\npath,seg_start\ncall.wav,1\n"), "m/a:2: \"seg_start\" looks like a time"},
        {TABLE("{\"wav\": \"clips/u.wav\"}\n{\"wav\": \"call.wav\", \"micChannel\": 1}\n"),
         "m/a:2: \"micChannel\" looks like a channel"},
        {TABLE("path,duration\nclips/u.wav,1.02\ncall.wav,1\n"),
         "m/a:3: the stated duration is 1.00 s, but call.wav is 4.00 s long"},
        {TABLE("{\"audio_filepath\": \"call.wav\", \"duration\": 1}\n"), "so only its beginning is used"},
        {TABLE("path,offset,duration\ncall.wav,0,1\ncall.wav,3,2\n"),
         "m/a:3: the segment runs from 3.00 to 5.00 s"},
        {TABLE("path,start\ncall.wav,1.5\n"), "m/a:2: the segment has no end or duration"},
        {TABLE("path,start,end\ncall.wav,0,1\ncall.wav,2,2\n"), "1 too short"},
        {TABLE("wav,start,stop\ncall.wav,,16000\n"), "m/a:2: the segment has no start"},
        {TABLE("wav;start;stop\ncall.wav;1,000;3,000\n"), "if they are samples in thousands"},
        {TABLE("wav,start,stop,duration\ncall.wav,0,16000,1\ncall.wav,0,2000,2\ncall.wav,1,3001,3\n"),
         "the durations suggest another unit"},
        {TABLE("path,channel\ncall.wav,News\n"), "m/a:2: \"News\" is not a channel"},
        {{"m", {"m/metadata.csv", "file_name\nu.wav\n"}, "cp clips/* m"},
         "no line for 1 of its files, such as v.wav"},
        {{"m", {"m/more.tar.gz", ""}, "cp call.wav m"}, "left out 1 compressed archive"},
        {TABLE("path,begin_time,end_time\nclips/u.wav,0.5,1.5\nclips/v.wav,70,72\n"),
         "they have been cut already"},
    };
    expect_complaints(0, WARNINGS, COUNT_OF(WARNINGS));
    cr_expect_float_eq(printed_number("hours") * 3600, 3, 1e-6);
}

Test(manifests, what_cannot_be_read_rightly_is_refused_with_its_cause) {
    static const Complaint REFUSALS[] = {
        {TABLE("path,start,end\ncall.wav,1000,2000\n"), "the unit of \"start\" is unclear"},
        {TABLE("path,start_ms,duration\ncall.wav,1000,1\n"),
         "m/a:1: the units of \"start_ms\" and \"duration\""},
        {TABLE("path,start,end\ncall.wav,2,1\n"), "m/a:2: \"end\" is less than \"start\""},
        {TABLE("path,start,end\ncall.wav,1,2\npath,start,duration\ncall.wav,1,2\n"),
         "m/a:3: the header comes again"},
        {TABLE("A title\n{\"wav\": \"call.wav\"}\n"), "m/a:1: expected one JSON object"},
        {TABLE("path,channel\ncall.wav,A\ncall.wav,C\n"), "m/a:3: expected a channel"},
        {TABLE("path,channel\ncall.wav,1\ncall.wav,2\n"), "seems to count from 1"},
        {{"m/a", {0}, "{ echo path$(printf ,c%s {1..256}); echo call.wav; } >m/a"},
         "m/a:1: the row is over the limits of 256 columns"},
        {TABLE("[{\"wav\": \"call.wav\"},\n"), "so it is cut short"},
        {TABLE("{\"u\": {\"wav\": \"call.wav\"},\n\"v\": {\"wav\" 1}}"), "m/a:2: expected one JSON object"},
        {TABLE("{\"audio_filepath\": \"x.wav\", \"shard_id\": 3}"), "the tar archive audio_3.tar"},
        {TABLE(CUT(0, 1, 0, "") "{\"id\": \"x\", \"tracks\": [], \"type\": \"MixedCut\"}"),
         "m/a:2: \"x\" is a MixedCut"},
        {{"m/a",
          {"m/a", CUT(0, 1, 0, "")},
          "sed -i 's/\"sampling_rate/\"transforms\": [{\"name\": \"Speed\"}], &/' m/a"},
         "augmented with Speed"},
        {TABLE(CUT(0, 1, 2, "")), "m/a:1: the recording has no channel \"2\""},
        {{"m", {"m/wav.scp", "r call.wav\n", "m/segments", "u r 0 1\nv s 0 1\n"}},
         "m/segments:2: wav.scp has no recording \"s\""},
        {{"m", {"m/wav.scp", "r call.wav\nr call.flac\n"}},
         "m/wav.scp:2: the id \"r\" is on an earlier line"},
        {{"m", {"m/wav.scp", "r wav.ark:12\n"}}, "is a place in a Kaldi archive"},
        {{"m", {"m/train.parquet", "PAR1"}}, "train.parquet is a Parquet file"},
        {{"m/a.arrow", {"m/a.arrow", "x"}}, "a.arrow is an Arrow file"},
        {{"m/{0..1}.tar", {0}, "tar -cf m/0.tar clips"}, "m/1.tar"},
        {{"m/*.tar"}, "nothing matches"},
        {{"m/a.gz", {0}, "seq 9999 | gzip | head -c 999 >m/a.gz"}, "the gzip data is cut short"},
        {{"m/a.gz",
          {0},
          "yes '' | head -c 4000000 | gzip >m/b && for i in {1..99}; do cat m/b; done >m/a.gz"},
         "limit of 200 times its size"},
    };
    expect_complaints(2, REFUSALS, COUNT_OF(REFUSALS));
}

Test(manifests, a_file_past_the_limit_of_hours_is_skipped_as_that) {
    write_sound("clips/long.au", (Sound){1, 1000, 1, SF_FORMAT_AU | SF_FORMAT_PCM_S8});
    must_run(
        "printf '\\377\\377\\377\\377' | dd of=clips/long.au bs=1 seek=8 conv=notrunc &&" /* to the file's end
                                                                                           */
        "truncate -s 3700000000 clips/long.au && " DRY_RUN "clips");
    expect_printed_once("long.au: longer than the limit of 1,000 hours");
}

Test(manifests, a_command_is_never_run) {
    static const char *const COMMANDS[] = {"touch ran",
                                           "flac -c -d call.flac; touch ran",
                                           "flac -c -d \"$(touch ran)\"",
                                           "flac -c -d call.flac | sox - -t wav - speed 0.9",
                                           "flac -c -d --skip=9 call.flac",
                                           "sph2pipe -f wav -t 1:2 call.sph"};
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        write_file("m/wav.scp", phrase("a call.wav\nb %s |\n", COMMANDS[i]).chars);
        expect_status(2, DRY_RUN "m");
        expect_printed_once("m/wav.scp:2: commands are never run");
    }
    must_run("[ ! -e ran ]");
}

Test(manifests, the_dry_run_shows_how_each_column_was_understood) {
    write_file("a.csv", "id,wav,start,end,channel\nu,call.wav,16000,32000,B\n");
    must_run("ranks 2 " DRY_RUN "a.csv");
    expect_printed_once("\"form\": \"a table\", \"columns\": {\"id\": \"not used\", \"wav\": \"path\", "
                        "\"start\": \"start in samples\", "
                        "\"end\": \"end in samples\", \"channel\": \"channel\"}");
    expect_printed_once("start            start in samples");
}

Test(manifests, json_longer_than_the_window_keeps_every_record_and_its_line) {
    must_run("{ echo '{'; seq 3000 | sed \"s|.*|\\\"&\\\": {\\\"wav\\\": \\\"clips/u.wav\\\", \\\"x\\\": "
             "\\\"$(printf %%03000d 0)\\\"},|\";"
             "echo '\"z\": {\"wav\": \"call.wav\", \"duration\": 1}}'; } >a.json && " DRY_RUN "a.json");
    cr_expect_eq(printed_number("files_used"), 3001);
    expect_printed_once("a.json:3002: the stated duration");
}

Test(manifests, a_read_error_in_the_middle_of_a_manifest_loses_and_repeats_nothing) {
    must_run("{ echo path,start,end,id; seq -f call.wav,0.%%04g,1.5,$(printf %%0300d 0) 1000; } >a.csv && "
             "gzip -1k a.csv");
    set_faults("read EIO a.csv$ skip=4 times=1\nread HALF a.csv.gz$ skip=1 times=1\nread EIO a.csv.gz$ "
               "skip=1 times=1");
    for (int is_packed = 0; is_packed <= 1; is_packed++) {
        must_run("faulty " DRY_RUN "a.csv%s", is_packed ? ".gz" : "");
        cr_expect_eq(printed_number("files_used"), 1000);
    }
    must_run("[ $(grep -c EIO faults.log) = 2 ]");
}

Test(manifests, a_data_folder_of_fairseq_validates_on_its_valid_tsv) {
    write_file("m/train.tsv", "clips\nv.wav\t32000\n");
    write_file("m/valid.tsv", "clips\nu.wav\t16000\n");
    must_run(DRY_RUN "m data.valid=m");
    cr_expect_float_eq(printed_number("train_hours") * 3600, 2, 1e-6);
    cr_expect_float_eq(printed_number("valid_hours") * 3600, 1, 1e-6);
}

/* ---- Encodings ---- */

#define TRANSCRIBE "w2v-eval transcribe" MODEL "--json --data "
#define IN_TWO_LINES(name, first, second) \
    { name, first "\n" second "\n" }

/* The label LABEL is on line 2 of the first file. In each multi-byte one, a letter ends in a backslash and
 * another in a bar. */
Test(manifests, text_is_read_in_the_named_encoding_or_refused_with_its_line) {
    static const char *const LABELS[][2] = {
        {"WINDOWS-1251", "привет мир"}, {"CP932", "ポ表"}, {"GB18030", "東診"}};
    static const Form FORMS[] = {
        {"m/a", IN_TWO_LINES("m/a", "clips/u.wav|b", "clips/v.wav|LABEL")},
        {"m/a", IN_TWO_LINES("m/a", "path,text", "clips/v.wav,LABEL"), "gzip m/a && mv m/a.gz m/a"},
        {"m/a", IN_TWO_LINES("m/a", "", "{\"path\": \"clips/v.wav\", \"text\": \"LABEL\"}")},
        {"m", {"m/text", "\nv LABEL\n", "m/wav.scp", "v clips/v.wav\n"}},
        {"m/a.tsv", {"m/a.wrd", "b\nLABEL\n", "m/a.tsv", "clips\nu.wav\t16000\nv.wav\t32000\n"}},
        {"m", IN_TWO_LINES("m/metadata.csv", "file_name,text", "v.wav,LABEL"), "cp clips/v.wav m"},
        {"m", IN_TWO_LINES("m/1.trans.txt", "u b", "v LABEL"), "cp clips/* m"},
        {"m", IN_TWO_LINES("m/v.txt", "", "LABEL"), "cp clips/v.wav m"},
        {"m/a.tar", IN_TWO_LINES("m/v.txt", "", "LABEL"), "cp clips/v.wav m && tar -cf m/a.tar m/v.*"},
        {"m", IN_TWO_LINES("m/v.json", "{", "\"text\": \"LABEL\"}"), "cp clips/v.wav m"},
        {"m/a",
         IN_TWO_LINES(
             "m/a", "",
             "{\"id\": \"c\", \"start\": 0, \"duration\": 1, \"channel\": 0, \"recording\": {\"sources\": "
             "[{\"type\": \"file\", \"channels\": [0], \"source\": \"clips/v.wav\"}]}, "
             "\"supervisions\": [{\"start\": 0, \"duration\": 1, \"text\": \"LABEL\"}]}")},
    };
    for (const Form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++)
        for (int i = 0; i < COUNT_OF(LABELS); i++) {
            const char *file = form->files[0];
            Form encoded = *form;
            const Phrase command =
                phrase("sed s/LABEL/'%s'/ %s | iconv -f UTF-8 -t %s >bytes && mv bytes %s && %s",
                       LABELS[i][1], file, LABELS[i][0], file, form->command ? form->command : "true");
            encoded.command = command.chars;
            write_form(&encoded);
            expect_status(2, TRANSCRIBE "%s", form->source);
            expect_printed_once(phrase("%s:2: the text is not UTF-8", file).chars);
            expect_printed_once("with --encoding");
            must_run(TRANSCRIBE "%s --encoding %s", form->source, LABELS[i][0]);
            expect_printed_once(phrase("\"reference\": \"%s\"", LABELS[i][1]).chars);
        }
}

Test(manifests, a_byte_order_mark_wins_over_the_option) {
    static const char *const ENCODINGS[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    expect_status(2, "iconv -f UTF-8 -t UTF-16LE clips.csv >unmarked && " TRANSCRIBE "unmarked");
    expect_printed_once(
        "unmarked is not a text file (save it as UTF-8, or name its encoding with --encoding)");
    for (int i = 0; i < COUNT_OF(ENCODINGS); i++) {
        must_run("printf '\\xef\\xbb\\xbf' | cat - clips.csv | iconv -f UTF-8 -t %s >marked && " TRANSCRIBE
                 "marked --encoding KOI8-R",
                 ENCODINGS[i]);
        expect_printed_once("\"reference\": \"bé b a\"");
    }
}

/* Windows-1258 holds a letter back until it knows that no accent follows. */
Test(manifests, letters_survive_the_ends_of_pieces_and_of_the_file) {
    must_run("{ echo path,text,note; yes clips/u.wav,b,$(printf 'я表𐐀%%.0s' {1..300}) | head -3000; } >m/a "
             "&& " DRY_RUN "m/a");
    cr_expect_eq(printed_number("files_used"), 3000);
    must_run("{ echo path,text,note; yes clips/u.wav,b,$(printf '表%%.0s' {1..1000}) | head -3000; } | "
             "iconv -f UTF-8 -t CP932 >m/a && " DRY_RUN "m/a data.encoding=CP932");
    cr_expect_eq(printed_number("files_used"), 3000);
    expect_status(2, "printf 'clips/u.wav,b,\\x95' >>m/a && " DRY_RUN "m/a data.encoding=CP932");
    expect_printed_once("m/a:3002: the text is not CP932; name the file's encoding with data.encoding");
    must_run("printf clips/u.wav,ba >m/a && " TRANSCRIBE "m/a --encoding WINDOWS-1258");
    expect_printed_once("\"reference\": \"ba\"");
    write_file("m/metadata.csv", "file_name,start,end\nu.wav,0,0.5\n\x98\n");
    expect_status(2, "cp clips/u.wav m && " DRY_RUN "m data.encoding=WINDOWS-1251");
    expect_printed_once("m/metadata.csv:3: the text is not WINDOWS-1251");
}

Test(manifests, the_files_of_a_list_may_have_names_in_its_encoding_or_in_utf8) {
    must_run("cp clips/u.wav m/$'\\xff.wav' && cp clips/v.wav m && find m -type f | LC_ALL=C sort >list");
    expect_status(2, DRY_RUN "list");
    expect_printed_once("list:2: the text is not UTF-8; name the file's encoding with data.encoding");
    must_run(DRY_RUN "list data.encoding=WINDOWS-1251");
    cr_expect_eq(printed_number("files_used"), 2);
    must_run("mv m/$'\\xff.wav' m/я.wav && ranks 2 " DRY_RUN "list data.encoding=WINDOWS-1251");
    cr_expect_eq(printed_number("files_used"), 2);
}

Test(manifests, a_number_past_the_end_of_unicode_is_no_character) {
    expect_status(2, "printf 'clips/u.wav,a\\nclips/v.wav,\\xf4\\x90\\x80\\x80' >list && " TRANSCRIBE "list");
    expect_printed_once("list:2: the text is not UTF-8");
}

Test(manifests, an_unknown_encoding_is_refused_at_once) {
    expect_status(2, "w2v-train micro.ini data.encoding=klingon");
    expect_printed_once("data.encoding: \"klingon\" is not an encoding that `iconv --list` has");
    must_run("test ! -e run");
    expect_status(2, "w2v-eval features absent --data audio --out out --encoding CP1251//IGNORE");
    expect_printed_once("--encoding: \"CP1251//IGNORE\" is not an encoding");
}

Test(manifests, a_language_model_has_the_named_encoding_unless_it_came_with_a_model) {
#define WITH_LM TRANSCRIBE "audio/0.wav --lm "
    must_run("mkdir m/language_model");
    write_file("m/language_model/a.arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-0.5 b\n-1 мир\n\\end\\\n");
    expect_status(2, "iconv -f UTF-8 -t KOI8-R m/language_model/a.arpa | gzip >lm.gz && " WITH_LM "lm.gz");
    expect_printed_once("lm.gz:5: the text is not UTF-8; name the file's encoding with --encoding");
    must_run(WITH_LM "lm.gz --encoding KOI8-R");
    expect_printed_once("such as \"мир\"");
    expect_status(2, "printf 'mmap lm \\x98' >binary && " WITH_LM "binary --encoding CP1251");
    expect_printed_once("KenLM's binary form");
    must_run(WITH_LM "m --encoding KOI8-R");
    expect_printed_once("such as \"мир\"");
}
