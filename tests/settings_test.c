/* Configs and command lines, as w2v-train reads them. */
#include "base/text.h"
#include "tests/support/programs.h"

TestSuite(settings, .init = enter_workspace, .fini = leave_workspace);

static void expect_refused(const char *config, const char *message) {
    write_file("bad.ini", config);
    expect_status(2, "w2v-train bad.ini");
    expect_printed_once(message);
    must_run("test ! -e runs");
}

Test(settings, mistakes_are_refused_with_file_line_and_cause) {
    expect_refused("[model]\n\nencoder_layer = 3\n",
                   "bad.ini:3: unknown setting model.encoder_layer; the nearest is model.encoder_layers");
    expect_refused("[model]\nlr = 3\n", "the nearest is optimizer.lr");
    expect_refused("[optimizer]\nlearning_rate = 3\n", "the nearest is optimizer.lr");
    expect_refused("seed = 3\n", "the nearest is run.seed");
    expect_refused("[run]\nseed = 1\n[RUN]\nSeed = 2\n", "bad.ini:4: run.seed is already set on line 2");
    expect_refused("[model]\ndropout = 1\n",
                   "bad.ini:2: model.dropout must be a number at least 0 and below 1, not \"1\"");
    expect_refused("[model]\ndropout = 0,1\n", "write decimals with a point");
    expect_refused("[model]\ndropout = nan\n", "model.dropout must be");
    expect_refused("[model]\nencoder_layers = 3x\n", "must be a whole number from 1 to 128");
    expect_refused("[model]\nencoder_layers =\n", "must be a whole number");
    expect_refused("[run]\ndevice = gpu\n", "auto, cpu or cuda");
    expect_refused("[objective]\nlatent_temp = 2, 0.5\n", "must be 3 numbers");
    expect_refused("[run\n", "bad.ini:1: expected [section]");
    expect_refused("[run]\nseed\n", "bad.ini:2: expected key = value");
    expect_refused("[run]\ndir = \"a\n", "the closing \" is missing");
    expect_refused("[model]\nencoder_attention_heads = 7\n",
                   "must be a multiple of model.encoder_attention_heads");
    expect_refused("[data]\nbatch_seconds = 3\n", "must hold one clip of data.max_seconds");
    expect_refused("[data]\nmin_seconds = 0.01\n", "data.min_seconds must be at least 0.065");
    expect_refused("[objective]\ntype = ctc\nnum_negatives = 5\nlogit_temp = .10\nmask_prob = 0\n",
                   "objective.type is ctc, which does not use objective.num_negatives. Leave");
    expect_refused("[model]\nfinal_dropout = 0.1\n[objective]\nvocabulary = vocab.json\n",
                   "is wav2vec2, which does not use model.final_dropout, objective.vocabulary. Leave");
    expect_refused("[objective]\nmask_prob = 0\n", "objective.mask_prob must be above 0");
    expect_refused("[optimizer]\nphase_ratio = 0.1, 0.4, 0.4\n", "must add up to 1, not 0.9");
    expect_refused("", "data.train is not set");
}

Test(settings, bad_usage_is_status_2) {
    expect_status(2, "w2v-train");
    expect_status(2, "w2v-train --fast micro.ini");
    expect_status(2, "w2v-train absent.ini");
    expect_printed("absent.ini: No such file");
    expect_status(2, "w2v-train audio");
    expect_status(2, "w2v-train audio/0.wav");
    expect_printed("not a text file");
    expect_status(2, "w2v-train micro.ini run.seed");
    expect_status(2, "w2v-train micro.ini run.precision=fp16");
    expect_status(2, "ranks 3 w2v-train micro.ini run.sed=2");
    expect_printed_once("command line: unknown setting run.sed; the nearest is run.seed");
    expect_status(2, "w2v-eval");
    expect_status(2, "w2v-eval run --data");
    must_run("w2v-train --help && w2v-eval --help && w2v-train --version && w2v-eval --version");
    expect_printed("w2v-eval " W2V_VERSION);
}

Test(settings, each_command_has_its_own_help) {
    static const struct {
        const char *command, *own, *foreign;
    } CASES[] = {{"w2v-eval score", "--min-seconds", "--layer"},
                 {"w2v-eval features", "--layer", "--ctc"},
                 {"w2v-eval probe", "--ctc", "--lm"},
                 {"w2v-eval transcribe", "--lm", "--layer"},
                 {"w2v-eval report", "--out", "--json"},
                 {"w2v-eval convert", "--out", "--device"},
                 {"w2v-train --dry-run", "--strict", "--bench"},
                 {"w2v-train --bench", "noise", "--strict"},
                 {"w2v-train --selftest", "quick", "--strict"},
                 {"w2v-train --from-fairseq", "Hydra", "--strict"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        must_run("%s --help", CASES[i].command);
        expect_printed(phrase("Usage: %s", CASES[i].command).chars);
        expect_printed(CASES[i].own);
        expect_not_printed(CASES[i].foreign);
    }
}

Test(settings, a_config_as_people_save_it_reads_like_a_clean_one) {
    static const char *const EDITS[] = {
        "{ printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' micro.ini; }",
        "iconv -t UTF-16 micro.ini",
        "tr '\\n' '\\r' <micro.ini",
        "sed 's/^/\\t  /; s/$/  /' micro.ini",
        "sed 's/= \\(.*\\)/= \"\\1\" # note/; s/]$/] ; note/' micro.ini",
        "sed \"s/ = \\(.*\\)/: '\\1'/\" micro.ini",
        "sed 's/^[a-z_]* =/\\U&/; s/^\\[.*/\\U&/; s/true/Yes/; s/cpu/CPU/' micro.ini",
        "sed 's/2, 0.5, 0.95/(2,0.5,.95)/; s/max_update = 20/max_update = 2e1/' micro.ini | head -c -1",
    };
    must_run("w2v-train micro.ini run.stop_after=1 && mv run clean");
    for (size_t i = 0; i < sizeof EDITS / sizeof *EDITS; i++)
        must_run("%s >edited.ini && w2v-train edited.ini run.stop_after=1 && cmp run/config.ini "
                 "clean/config.ini && rm -r run",
                 EDITS[i]);
}

Test(settings, the_saved_config_reads_back_whatever_is_in_its_paths) {
    must_run("deep=$(printf 'a long name = %%0200d/' 1 2 3)'it'\\''s \"#1\" ; $(x)'; mkdir -p \"$deep\" && "
             "mv audio \"$deep\" &&"
             "w2v-train micro.ini \"data.train=$deep/audio\" run.stop_after=1 && cp run/config.ini saved.ini "
             "&& rm -r run &&"
             "cd / && w2v-train \"$OLDPWD/saved.ini\" && cd - && cmp saved.ini run/config.ini");
}

Test(settings, help_config_is_a_config_of_the_base_recipe) {
    must_run("w2v-train --help-config >defaults.ini && w2v-train --dry-run defaults.ini data.train=audio "
             "data.min_seconds=0.3");
    expect_printed("95,044,608 parameters");
}

Test(settings, the_manual_has_the_table_of_settings) {
    must_run("set -o pipefail; sed '1,/^<!-- /d' '%s/docs/settings.md' | diff - <(settings-tables) ||"
             "{ echo 'run scripts/write-settings-page'; false; }",
             SOURCE_DIR);
}
