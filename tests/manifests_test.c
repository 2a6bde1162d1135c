/* Segments, channels and transcripts in every form of manifest, and the guards against the wrong audio. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/faults.h"
#include "tests/support/manifest_forms.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

TestSuite(manifests, .init = record_call, .fini = leave_workspace);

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
        TABLE("path,start_ts,end_ts,text\nclips/u.wav,71.5,72.5,b b\nclips/v.wav,80,82,bé b a\n"),
        TABLE("path,original,text\nclips/u.wav,/a/longer/name.wav,b b\nclips/v.wav,/a/longer/name.wav,bé b "
              "a\n"),
        TABLE("wav,start,stop,duration,channel,wrd\ncall.wav,1000,2000,1.0,A,b "
              "b\ncall.wav,2000,4000,2.0,B,bé b a\n"),
        TABLE("wav;start;stop;duration;channel;wrd\ncall.wav;1,000;2,000;1;A;b "
              "b\ncall.wav;2,000;4,000;2;B;bé b a\n"),
        TABLE("path\ttmin\ttext\ttmax\tchannel\ncall.wav\t1\tb b\t2\t0\ncall.wav\t2\tbé b a\t4\t1\n"),
        TABLE("path,xmin,xmax,channel,text,word_start\ncall.wav,1.0,2.0,0,b b,1.2\ncall.wav,2.0,-1,1,bé b "
              "a,2.1\n"),
        TABLE("path,duration,source_start,source_end,text\nclips/u.wav,1,61,62,b b\nclips/v.wav,2,70,72,bé b "
              "a\n"),
        TABLE("wav,start,stop,wrd\nclips/u.wav,160000,176000,b b\nclips/v.wav,320000,352000,bé b a\n"),
        TABLE("path,start_date,timestamp,seconds,from,channel,text\nclips/"
              "u.wav,2021-03-04,1614816000,1,Ann,News,b b\n"
              "clips/v.wav,2021-03-05,1614902400,2,Bo,Sport,bé b a\n"),
        {"m/a.gz", {0}, "{ head -1 clips.csv | gzip; tail -1 clips.csv | gzip; } >m/a.gz"},
        {"m/{a,b}.csv",
         {"m/a.csv", "clips/u.wav,b b\n", "m/b.csv", "path,start,end,channel,text\ncall.wav,2,4,1,bé b a\n"}},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
}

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
        TABLE("{\"wav\": \"call.wav\", \"offset\": 1, \"duration\": 1, \"channel_selector\": 0, \"text\": "
              "\"b b\"}\n"
              "{\"wav\": \"clips/v.wav\", \"channel_selector\": \"average\", \"text\": \"bé b a\"}\n"),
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

Test(manifests, segments_that_may_be_misread_are_refused_with_their_column) {
    static const Complaint REFUSALS[] = {
        {TABLE("path,начало,конец\ncall.wav,1,2\nclips/u.wav,0,1\ncall.wav,0:02,0:04\n"),
         "m/a:4: the file comes again with other values under \"начало\", \"конец\""},
        {TABLE("path,Kanal\ncall.wav,A\ncall.wav,B\n"), "other values under \"Kanal\""},
        {TABLE("{\"wav\": \"call.wav\", \"at\": [1, 2]}\n{\"wav\": \"call.wav\", \"at\": [2, 4]}\n"),
         "other values under \"at\""},
        {TABLE("{\"wav\": \"call.wav\", \"timestamp\": [1, 2]}\n"), "m/a:1: \"timestamp\" looks like a time"},
        {TABLE("path,from,to\ncall.wav,1,2\ncall.flac,2,4\n"), "m/a:2: \"from\" looks like a time"},
        {TABLE("path,pos_ms,len_ms\ncall.wav,1000,1000\n"), "m/a:2: \"pos_ms\" looks like a time"},
        {TABLE("Title\npath,seg_start\ncall.wav,1\n"), "m/a:3: \"seg_start\" looks like a time"},
        {TABLE("path,start,seg_end\ncall.wav,1,2\n"), "m/a:2: \"seg_end\" looks like a time"},
        {TABLE("{\"audio_filepath\": \"call.wav\", \"duration\": 1, \"t_start\": 2}\n"),
         "m/a:1: \"t_start\" looks like a time"},
        {TABLE("{\"wav\": \"clips/u.wav\"}\n{\"wav\": \"call.wav\", \"micChannel\": 1}\n"),
         "m/a:2: \"micChannel\" looks like a channel"},
        {TABLE("path,channel\ncall.wav,agent\n"), "m/a:2: \"channel\" looks like a channel"},
        {TABLE("path,start\ncall.wav,1.5\n"),
         "m/a:2: the segment has its \"start\", but no column gives its end"},
        {TABLE("wav,start,stop\ncall.wav,,16000\n"), "m/a:2: the segment has no \"start\""},
        {TABLE("wav;start;stop\ncall.wav;1,000;3,000\n"), "samples in thousands"},
        {TABLE("wav,start,stop\ncall.wav,1500,2500\n"),
         "fit their files as milliseconds, so the unit of \"start\""},
        {TABLE("wav,start,stop,duration\ncall.wav,8000,24000,2\n"), "do not have the stated durations"},
        {TABLE("path,offset,duration\ncall.wav,0,1000\ncall.wav,1500,1000\n"),
         "\"offset\" (start in seconds) and \"duration\" (duration in seconds) may be misread"},
        {TABLE("wav,start,stop\ncall.wav,0,48000\ncall.wav,96000,192000\ncall.flac,0,48000\ncall.flac,96000,"
               "144000\n"),
         "\"start\" (start in samples) and \"stop\" (end in samples) may be misread"},
        {TABLE("path,duration\ncall.wav,1\ncall.flac,2\n"), "If the lines are segments, add a \"start\""},
        {{"m", {"m/wav.scp", "r call.wav\n", "m/segments", "u r 100 200\nv r 200 400\n"}},
         "\"segments\" (start and end in seconds) may be misread"},
        {TABLE("wav,start,stop\ncall.wav,0,48000\ncall.wav,96000,120000\ncall.wav,144000,192000\n"),
         "most segments start past the end"},
        {{"m/all.scp", {"m/all.scp", "r call.wav\n", "m/segments", "u r 1 2\n"}}, "m/segments may belong to"},
    };
    expect_complaints(2, REFUSALS, COUNT_OF(REFUSALS));
    expect_status(2,
                  "printf 'path,duration\\ncall.wav,1\\ncall.flac,2\\n' >a.csv && ranks 2 " DRY_RUN "a.csv");
    expect_printed_once("may be misread");
}

Test(manifests, a_whole_file_with_one_transcript_after_another_needs_an_offset) {
    write_file("a.csv", "id,path,text\ncall_100_200,call.wav,b b\ncall_200_400,call.wav,bé b a\n");
    expect_status(2, "w2v-eval transcribe" MODEL "--data a.csv");
    expect_printed_once("a.csv:3: call.wav comes again with another transcript");
    must_run("sed -i '1s/id/offset/; s/^call_[^,]*/0/' a.csv && w2v-eval transcribe" MODEL "--data a.csv");
    expect_printed_once("on 2 clips");
}

Test(manifests, a_duration_shows_that_a_file_which_comes_again_is_meant_whole) {
    write_file("a.csv", "path,duration,rating\nclips/u.wav,1.0,3\nclips/u.wav,1.0,4\n");
    must_run("w2v-eval transcribe" MODEL "--data a.csv");
}

Test(manifests, where_only_the_text_is_wanted_its_times_do_not_matter) {
    write_file("a.csv", "path,from,to,text\ncall.wav,1,2,b b\ncall.wav,2,4,a b a\n");
    must_run("w2v-eval lm" MODEL "--text a.csv --out a.arpa && grep -qi 'a b a' a.arpa");
}

Test(manifests, an_odd_row_or_a_short_recording_is_warned_of_with_its_line) {
    static const Complaint WARNINGS[] = {
        {TABLE("id,path,snr\n1,call.wav,20\n2,clips/u.wav,9\n3,call.wav,20\n"),
         "m/a:4: call.wav is listed whole again, as on line 2"},
        {TABLE("path,start,end\ncall.wav,0,1\ncall.wav,0.5,1\ncall.wav,1,2\ncall.wav,2,3\ncall.wav,2,4\ncall."
               "wav,3,\n"),
         "m/a:7: the segment has no \"end\", so it is skipped"},
        {TABLE(
             "path,offset,duration\ncall.wav,0,2\ncall.wav,2,2\ncall.wav,4,2\ncall.wav,6,2\ncall.wav,8,2\n"),
         "m/a:4: the segment runs from 4.00 to 6.00 s"},
        {TABLE("path,start,end\ncall.wav,0.5,2.5\ncall.wav,2.5,6.5\n"),
         "m/a:3: the segment runs from 2.50 to 6.50 s"},
        {TABLE("path,offset,duration\nclips/v.wav,0,1\nclips/v.wav,1,3\ncall.wav,0,3\ncall.wav,3,3\n"),
         "2 of the 4 lines"},
        {TABLE("path,duration\nclips/u.wav,1.02\ncall.wav,1\n"),
         "m/a:3: the stated duration is 1.00 s, but call.wav is 4.00 s long"},
        {TABLE("{\"audio_filepath\": \"call.wav\", \"duration\": 1}\n"), "so only its beginning is used"},
        {TABLE("path,offset,duration\ncall.wav,0,1\ncall.wav,3,2\n"),
         "m/a:3: the segment runs from 3.00 to 5.00 s"},
        {TABLE("path,start,end\ncall.wav,0,1\ncall.wav,2,2\n"), "1 too short"},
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
        {TABLE("path,text\ncall.wav,b\ntext,path\nb,call.flac\n"), "m/a:3: the header comes again"},
        {TABLE("clips\nu.wav\t16000\nm\nu.wav\t16000\n"), "m/a:3: the line names another root folder"},
        {TABLE("ID,words\n0,good morning\n"), "m/a:1: expected a header that names the column of paths"},
        {TABLE("call.wav,1.5,2.5\n"), "m/a:1: \"call.wav,1.5,2.5\" is not an audio file"},
        {TABLE("доброе утро\n"), "m/a:1: \"доброе утро\" is not an audio file"},
        {TABLE("path,text\n"), "m/a lists no audio files"},
        {{"m", {"m/wav.scp", "u \nv \n"}}, "m/wav.scp:1: expected the id of a recording and its path"},
        {TABLE("{\"storage_type\": \"lilcom_files\", \"recording_id\": \"r\", \"duration\": 2}"),
         "holds lhotse's features"},
        {TABLE("{\"recording_id\": \"r\", \"text\": \"b\"}"),
         "m/a:1: expected an object with \"audio_filepath\""},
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
        {{"m/feats.scp", {"m/feats.scp", "u a.ark:12\n", "m/segments", "u r 0 1\n"}},
         "is a place in a Kaldi archive"},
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

Test(manifests, a_refusal_names_only_the_options_of_its_command) {
#define FINE_TUNE "w2v-train --dry-run ctc.ini objective.type=ctc data.train="
    write_file("a.csv", "path,said,speaker\nclips/u.wav,b b,x\n");
    write_file("a.json", "{\"path\": \"clips/u.wav\", \"said\": \"b b\"}\n");
    write_file("m/wav.scp", "u clips/u.wav\n");
    must_run("grep -vE '^(latent_|num_neg|diversity_|penalty_|final_)' micro.ini >ctc.ini");
    for (const char *const *source = (const char *const[]){"a.csv", "a.json", "m", NULL}; *source; source++) {
        expect_status(2, FINE_TUNE "%s", *source);
        expect_printed_once("with data.label_column");
        expect_not_printed("--column");
        expect_status(2, "w2v-eval transcribe" MODEL "--data %s --column other", *source);
        expect_printed_once("with --column");
        must_run("w2v-eval" MODEL "--data %s --min-seconds 0.5", *source);
        expect_not_printed("choose");
    }
    expect_status(2, "w2v-eval" MODEL "--data clips/u.wav --min-seconds 3");
    expect_printed_once("(--min-seconds is 3)");
    expect_status(2, "w2v-eval compare a.csv --data clips.csv");
    expect_printed_once("with --answer-column");
    must_run("printf 'path,start,end\\ncall.wav,1.0,2.0\\n' >b.csv && w2v-eval transcribe" MODEL
             "--data b.csv");
    expect_printed_once("b.csv has no column \"text\"\n");
    expect_status(2, "printf 'path,start,end,text\\ncall.wav,2,1,b\\n' >b.csv && " FINE_TUNE "b.csv");
    expect_not_printed("transcript");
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

Test(manifests, quoted_line_breaks_and_joined_files_lose_no_text) {
    static const Form FORMS[] = {
        TABLE("path\ttext\r\nclips/u.wav\t\"b\nb\"\r\nclips/v.wav\t\"bé\tb\r\n\r\na\"\r\n"),
        TABLE("text\tpath\n\"b\nb\"\tclips/u.wav\n\"bé\nb\ta\"\tclips/v.wav\n"),
        TABLE("clips/u.wav\t\"b\nb\"\nclips/v.wav\tbé b a\n"),
        TABLE("path\tsentence\tvotes\nclips/u.wav\t\"b b\t2\nclips/v.wav\tbé b a\"\t2\n"), /* which quotes
                                                                                              nothing */
        TABLE(MARK "clips/u.wav\tb b\n" MARK "clips/v.wav\tbé b a\n"),
        TABLE(MARK "File;Text\r\nclips/u.wav;b b\r\n" MARK "File;Text\r\nclips/v.wav;bé b a\r\n"),
        TABLE(MARK "path,text\nclips/u.wav,\"b b\"" MARK "path,text\nclips/v.wav," MARK "bé b a"),
        TABLE(MARK "{\"wav\": \"clips/u.wav\", \"text\": \"b b\"}" MARK
                   "{\"wav\": \"clips/v.wav\", \"text\": \"bé b a\"}"),
        {"m",
         {"m/wav.scp", MARK "u clips/u.wav\n" MARK "v clips/v.wav\n", "m/text",
          MARK "u b b" MARK "v bé b a"}},
        {"m", {"m/1.trans.txt", MARK "u b b\n" MARK "v bé b a\n"}, "cp clips/* m"},
        {"m/a.tsv",
         {"m/a.tsv", MARK "clips\nu.wav\t16000\n" MARK "clips\nv.wav\t32000\n", "m/a.wrd",
          MARK "b b\n" MARK "bé b a\n"}},
        {"m/a", {0}, "for i in 1 2; do sed -n ${i}p clips.csv | iconv -f UTF-8 -t UTF-16; done >m/a"},
    };
    expect_same_clips(FORMS, COUNT_OF(FORMS));
}

/* A table without audio is read in batches, which must end between its rows. */
Test(manifests, a_long_table_of_text_keeps_its_quoted_lines_and_drops_its_repeated_header) {
    must_run("{ printf '" MARK "id,text\\n'; yes $'1,\"a\\nb\\na\\nb\\na\\nb\\na\"' | head -1400000; } >half "
             "&& cat half half >a.csv && "
             "w2v-eval lm" MODEL "--text a.csv --out a.arpa");
    expect_printed_once("2,800,000 words in 400,000 sentences; 2 different");
}
