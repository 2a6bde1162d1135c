/* From a pretrained model to a recogniser, through the programs. */
#include "base/text.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>

#define TRAIN "w2v-train tune.ini "
#define RECOGNISER "'" SOURCE_DIR "/tests/data/models/transformers5/ctc'"

/* pretrained/ is a run of micro.ini. words.tsv gives the clips of audio/, whose lengths differ, transcripts
 * that a model cannot learn. Every kind of mask and dropout is on, and the encoder thaws after update 4. */
static void start(void) {
    enter_workspace();
    write_file("tune.ini",
               "[run]\ndir = run\ninit = pretrained\ndevice = cpu\nthreads = 1\nlog_interval = 3\n"
               "validate_interval_updates = 5\nsave_interval_updates = 5\n"
               "[data]\ntrain = words.tsv\nvalid_fraction = 0.25\nmax_seconds = 1.2\nmax_clips = 2\n"
               "buckets = 3\nbatches_per_update = 8\n"
               "[model]\nactivation_dropout = 0.1\nfinal_dropout = 0.1\nencoder_layerdrop = 0.25\n"
               "feature_grad_mult = 0\n"
               "[objective]\ntype = ctc\nmask_prob = 0.3\nmask_length = 2\nmask_channel_prob = 0.3\n"
               "mask_channel_length = 2\n"
               "[optimizer]\nlr = 2e-3\nschedule = tri_stage\nmax_update = 10\nweight_decay = 0\n"
               "freeze_finetune_updates = 4\n");
    must_run("{ echo $'path\\ttext'; for i in {0..23}; do "
             "echo $(find audio -name $i.wav)$'\\t'ab $(tr 0-9 abcabcabca <<<$i); done; } >words.tsv && "
             "w2v-train micro.ini run.dir=pretrained optimizer.max_update=3");
}

TestSuite(fine_tuning, .init = start, .fini = leave_workspace);

/* A melody's transcript is one word, with a letter for each of its four notes. */
Test(fine_tuning, it_learns_to_transcribe_and_every_command_gives_the_same_score) {
    write_melodies();
    must_run(
        "awk 'BEGIN { print \"path,text\"; for (c = 0; c < 24; c++) { printf \"melodies/%%d.wav,\", c; "
        "for (n = 0; n < 4; n++) printf \"%%c\", 97 + (c + n * (1 + int(c / 8) * 2)) %% 8; print \"\" } }' "
        ">notes.csv");
    must_run(TRAIN
             "run.init= data.train=notes.csv data.valid=notes.csv data.batches_per_update=1 "
             "data.max_clips=4 data.normalize=true objective.mask_prob=0 objective.mask_channel_prob=0 "
             "model.conv_dim=32 model.extractor_mode=layer_norm model.layer_norm_first=true "
             "model.encoder_layers=1 model.encoder_embed_dim=32 model.encoder_ffn_embed_dim=32 "
             "model.encoder_attention_heads=2 model.conv_pos=8 model.conv_pos_groups=2 "
             "model.encoder_layerdrop=0 optimizer.lr=1e-2 optimizer.max_update=400 run.log_interval=100 "
             "run.validate_interval_updates=10 run.save_interval_updates=200 run.stop_after=10");
    cr_expect_gt(metric("run", "valid", 10, "cer"), 0.5);
    must_run("w2v-train run/config.ini run.stop_after=0 run.validate_interval_updates=0");
    expect_printed_once("said   \"abcd\"");
    expect_not_printed("only blanks");
    const double wer = metric("run", "valid", 400, "wer"), cer = metric("run", "valid", 400, "cer"),
                 loss = metric("run", "valid", 400, "loss");
    cr_expect_lt(cer, 0.15);
    must_run("w2v-eval transcribe run --data notes.csv --json");
    cr_expect_float_eq(printed_number("cer"), cer, 1e-6);
    must_run("ranks 2 w2v-eval run --json");
    cr_expect_float_eq(printed_number("wer"), wer, 1e-6);
    cr_expect_float_eq(printed_number("cer"), cer, 1e-6);
    cr_expect_float_eq(printed_number("loss"), loss, 1e-4 * loss);
    expect_printed("\"verdict\": \"healthy\"");
}

Test(fine_tuning, a_stopped_run_resumes_to_the_same_bytes_across_the_thaw) {
    must_run("sed -i 's/log_interval = 3/log_interval = 1/' tune.ini && " TRAIN "run.dir=whole");
    expect_printed("ignored  7 tensors");
    expect_printed("new      2 tensors, initialised from the seed: lm_head.bias, lm_head.weight");
    must_run(TRAIN "run.stop_after=3 && rm -r pretrained && " TRAIN "run.stop_after=4 && " TRAIN
                   "run.stop_after=6 run.keep_features=false && " TRAIN);
    expect_undisturbed_run("whole", "run");
}

Test(fine_tuning, only_the_head_learns_until_the_thaw) {
    const char *const same_features = "rm -rf now && w2v-eval features run --data audio/0.wav --out now && "
                                      "cmp $(find before now -name 0*.npy)";
    must_run("w2v-eval features pretrained --data audio/0.wav --out before && " TRAIN "run.stop_after=4");
    must_run("%s", same_features);
    must_run(TRAIN "run.stop_after=5");
    expect_status(1, "%s", same_features);
    expect_printed("differ");
}

Test(fine_tuning, one_two_and_eight_ranks_agree_to_rounding) {
    must_run(TRAIN "run.dir=start run.stop_after=1 && " TRAIN "run.dir=1");
    for (int ranks = 2; ranks <= 8; ranks *= 4) {
        must_run("rm -rf run && ranks %d " TRAIN, ranks);
        cr_expect_lt(weight_distance("run/checkpoints/last", "1/checkpoints/last", "start/checkpoints/last"),
                     1e-3);
        cr_expect_float_eq(metric("run", "valid", 10, "loss"), metric("1", "valid", 10, "loss"), 1e-3);
        cr_expect_eq(metric("run", "valid", 10, "cer"), metric("1", "valid", 10, "cer"));
    }
}

Test(fine_tuning, a_checkpoint_is_a_recogniser_and_its_vocabulary_is_guarded) {
    must_run(TRAIN "run.stop_after=6 && cat run/checkpoints/last/{config,vocab}.json");
    expect_printed("\"Wav2Vec2ForCTC\"");
    expect_printed("\"vocab_size\": 8");
    expect_printed("\"pad_token_id\": 0");
    expect_printed("\"<pad>\": 0");
    must_run("sed -i 's/\"a\"/\"x\"/' run/checkpoints/000006/vocab.json && " TRAIN);
    expect_printed_once("vocab.json is damaged");
    expect_printed("after update 5, from");
}

Test(fine_tuning, a_recogniser_can_start_another_run_of_either_objective) {
    must_run(TRAIN "&& " TRAIN "run.init=run run.dir=again optimizer.lr=0");
    expect_printed_once("the model's own head, which is kept");
    expect_same_weights("run", "again");
    must_run("w2v-train micro.ini run.init=run run.dir=back optimizer.max_update=2");
    expect_printed_once("ignored  2 tensors: lm_head.weight, lm_head.bias");
}

/* Every clip is the same steady hum, in which no frame tells of a letter. So the blank is always likeliest.
 */
Test(fine_tuning, a_run_that_gives_only_blanks_says_so_once) {
    static float hum[16000];
    for (int i = 0; i < 16000; i++)
        hum[i] = 0.3 * sin(2 * M_PI * i / 160);
    write_samples("hum.wav", hum, 16000);
    must_run("{ echo path,offset,text; printf 'hum.wav,0,%%s\\n' abc bca cab cba; } >hum.csv && " TRAIN
             "data.train=hum.csv data.valid=hum.csv data.batches_per_update=1 optimizer.lr=0.02 "
             "optimizer.freeze_finetune_updates=350 optimizer.max_update=350 run.log_interval=1000 "
             "run.validate_interval_updates=0 run.save_interval_updates=0 model.encoder_layerdrop=0 "
             "objective.mask_prob=0 objective.mask_channel_prob=0");
    expect_printed_once("still gives only blanks");
    must_run("w2v-eval run");
    expect_printed("at chance");
}

Test(fine_tuning, the_best_checkpoint_starts_afresh_when_the_references_change) {
    must_run("cp words.tsv valid.tsv && " TRAIN "data.valid=valid.tsv run.stop_after=5 && "
             "sed -i '2s/$/ c/' valid.tsv && " TRAIN "data.valid=valid.tsv");
    expect_printed_once("the validation set has changed, so the search for `best` starts again");
}

/* With a learning rate of 0 the run is its initial model. */
Test(fine_tuning, a_published_recogniser_is_scored_beside_a_run_on_its_labels) {
    must_run(TRAIN "run.init=" RECOGNISER " optimizer.lr=0 optimizer.max_update=1 && "
                   "w2v-eval pretrained run " RECOGNISER " --json");
    const double loss = metric("run", "valid", 1, "loss");
    cr_expect_float_eq(printed_number("loss"), loss, 1e-3 * loss);
    cr_expect_float_eq(printed_number("cer"), metric("run", "valid", 1, "cer"), 1e-6);
    expect_printed_once("\"loss_contrastive\"");
    expect_status(2, "w2v-eval run --data audio");
    expect_printed("transcript");
}

Test(fine_tuning, convert_adds_a_card_with_the_scores_and_no_local_path) {
    must_run(TRAIN "&& w2v-eval convert run --out model && cat model/README.md");
    expect_printed("pipeline_tag: automatic-speech-recognition");
    expect_printed(
        phrase("| Character error rate | %.2f%% |", 100 * metric("run", "valid", 10, "cer")).chars);
    expect_printed("| `optimizer.freeze_finetune_updates` | 4 |");
    expect_status(1, "grep -E 'words.tsv|pretrained|latent_vars' model/README.md");
    must_run(
        "w2v-eval convert model --out copy && cmp {model,copy}/README.md && cmp {model,copy}/vocab.json");
    must_run(
        TRAIN
        "run.dir=early run.stop_after=2 && w2v-eval convert early --out unscored && cat unscored/README.md");
    expect_printed("This checkpoint was not validated");
}

Test(fine_tuning, the_report_gives_each_objective_its_own_charts) {
    must_run(TRAIN "&& w2v-eval report run pretrained --out page.html && cat page.html");
    expect_printed_once("<h1>run <small>CTC fine-tuning</small>");
    expect_printed_once("<h1>pretrained <small>wav2vec 2.0 pretraining</small>");
    expect_printed_once("<h2>Word error rate</h2>");
    expect_printed(phrase("<td>%.2f%%</td>", 100 * metric("run", "valid", 10, "cer")).chars);
    must_run("grep -c wer run/events.out.tfevents.*");
}

Test(fine_tuning, the_shipped_recipes_run) {
    must_run("w2v-train '%s/configs/finetune.ini' run.init=pretrained run.device=cpu data.train=words.tsv "
             "objective.mask_channel_length=4 optimizer.max_update=2",
             SOURCE_DIR);
    expect_printed("finished after update 2");
    must_run(
        "w2v-train '%s/configs/finetune-tiny.ini' run.device=cpu data.train=words.tsv optimizer.max_update=2",
        SOURCE_DIR);
    expect_printed("weights  random");
}

/* Whole, its attention would take more memory and time than any batch of the run. */
Test(fine_tuning, a_long_validation_clip_goes_in_the_windows_of_transcribe) {
    write_sound("long.wav", (Sound){65, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("printf 'long.wav,%%s\\n' \"$(yes abc | head -n 200 | xargs)\" >long.csv");
    must_run("w2v-train --dry-run --json tune.ini");
    const double usual_memory = printed_number("peak_memory_mib");
    cr_expect_gt(printed_number("kept_features_mib"), 0);
    must_run("w2v-train --dry-run --json tune.ini data.valid=long.csv");
    cr_expect_gt(printed_number("peak_memory_mib"), usual_memory + 3);
    must_run(TRAIN "data.valid=long.csv optimizer.max_update=1 optimizer.freeze_finetune_updates=1");
    expect_not_printed("-nan");
    must_run("w2v-eval transcribe run --data long.csv --json");
    const double cer = printed_number("cer");
    cr_expect_float_eq(metric("run", "valid", 1, "cer"), cer, 1e-6);
    must_run("w2v-eval run --json");
    cr_expect_float_eq(printed_number("cer"), cer, 1e-6);
    must_run("w2v-eval transcribe run --data long.csv --json --window 70");
    cr_expect_float_neq(printed_number("cer"), cer, 1e-6);
}

Test(fine_tuning, a_copy_is_scored_as_its_run_is) {
    must_run(TRAIN "&& w2v-eval convert run --out copy && w2v-eval run --data words.tsv --json");
    const double loss = printed_number("loss"), cer = printed_number("cer");
    must_run("w2v-eval copy --data words.tsv --json");
    cr_expect_eq(printed_number("loss"), loss);
    cr_expect_eq(printed_number("cer"), cer);
    must_run("w2v-eval copy pretrained");
    expect_printed_once("copy has no head that can be scored on this audio");
}

Test(fine_tuning, an_update_without_a_usable_clip_is_no_divergence) {
    write_samples("silent.wav", (float[8000]){0}, 8000);
    must_run(
        "printf '%%s,a\\n' silent.wav audio/0.wav >two.csv && head -n 1 two.csv >one.csv && sed -i "
        "'s/max_clips = 2/max_clips = 1/; s/per_update = 8/per_update = 1/; s/fraction = 0.25/fraction = 0/' "
        "tune.ini && " TRAIN "data.train=two.csv run.max_skipped_updates=1");
    expect_not_printed("not finite");
    expect_printed("left out during training: 1 silent");
    expect_status(2, TRAIN "data.train=one.csv run.dir=none");
    expect_printed("no usable clip");
}
