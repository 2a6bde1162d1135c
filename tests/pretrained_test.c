/* Models saved by fairseq and transformers (see tests/data/README.md), converted and continued. */
#include "base/alloc.h"
#include "model/files/vocabulary_files.h"
#include "src/store/pretrained.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <stdlib.h>

/* micro.ini without the architecture, and the published models as models/. */
static void prepare(void) {
    enter_workspace();
    must_run(
        "cp -r '%s/tests/data/models' . && grep -vE '^(conv_|encoder_(layers|embed|ffn|attention)|final_dim|"
        "latent_vars|normalize)' micro.ini >continue.ini",
        SOURCE_DIR);
}

TestSuite(pretrained, .init = prepare, .fini = leave_workspace);

static Safetensors open_weights(const char *path) {
    Safetensors file;
    Error error;
    cr_assert(safetensors_open(path, &file, &error), "%s", error.message);
    return file;
}

/* How many of the expected tensors whose names start so are in the file, with the same shape and bits. */
static int64_t count_equal(const char *path, const char *expected_name, const char *start, int64_t *of) {
    char *expected_path = format_string("models/expected/%s.safetensors", expected_name);
    Safetensors found = open_weights(path), expected = open_weights(expected_path);
    int64_t equal = *of = 0;
    const char *name;
    const json_t *entry;
    json_object_foreach (expected.header, name, entry) {
        StoredTensor a, b;
        Error error;
        if (strncmp(name, start, strlen(start)) != 0 || !safetensors_get(&expected, name, &b, &error))
            continue;
        ++*of;
        equal += safetensors_get(&found, name, &a, &error) && a.type == STORED_F32 &&
                 check_stored_floats(&a, name, b.shape, b.axes, &error) &&
                 memcmp(a.bytes, b.bytes, b.count * sizeof(float)) == 0;
    }
    safetensors_close(&found);
    safetensors_close(&expected);
    free(expected_path);
    return equal;
}

static int64_t expect_tensors(const char *path, const char *expected, const char *start) {
    int64_t count;
    const int64_t equal = count_equal(path, expected, start, &count);
    cr_expect(count > 0 && equal == count, "%s has %ld of the %ld tensors of %s", path, equal, count,
              expected);
    return count;
}

Test(pretrained, every_layout_converts_to_the_tensors_that_were_saved) {
    static const struct {
        const char *model, *expected, *start, *class;
        bool normalize;
    } CASES[] = {
        {"fairseq/base.pt", "base", "", "ForPreTraining"},
        {"fairseq/base-args.pt", "base", "", "ForPreTraining"},
        {"fairseq/large.pt", "large", "", "ForPreTraining", true},
        {"fairseq/large-omegaconf.pt", "large", "", "ForPreTraining", true},
        {"fairseq/ctc.pt", "ctc", "", "ForCTC"},
        {"fairseq/ctc-args.pt", "ctc", "", "ForCTC"},
        {"transformers4/zip", "base", "", "ForPreTraining"},
        {"transformers4/zip/pytorch_model.bin", "base", "", "ForPreTraining"},
        {"transformers4/zip-views", "large", "", "ForPreTraining", true},
        {"transformers4/old-views", "large", "", "ForPreTraining", true},
        {"transformers4/old-sharded-f16", "base-f16", "", "ForPreTraining"},
        {"transformers5/pretraining", "base", "", "ForPreTraining"},
        {"transformers5/sharded-bf16", "large-bf16", "", "ForPreTraining", true},
        {"transformers5/bare-f16", "base-f16", "wav2vec2.", "Model"},
        {"transformers5/ctc", "ctc", "", "ForCTC"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        must_run("rm -rf out again && w2v-eval convert models/%s --out out", CASES[i].model);
        const int64_t count = expect_tensors("out/model.safetensors", CASES[i].expected, CASES[i].start);
        Safetensors file = open_weights("out/model.safetensors");
        cr_expect_eq(json_object_size(file.header), (size_t)count + 1, "%s gains tensors", CASES[i].model);
        safetensors_close(&file);
        must_run("grep '\"Wav2Vec2%s\"' out/config.json && grep '\"do_normalize\": %s' "
                 "out/preprocessor_config.json && w2v-eval convert out --out again && diff -r out again",
                 CASES[i].class, CASES[i].normalize ? "true" : "false");
    }
}

/* The number of heads, the strides and the order of the norms show in no tensor's shape. */
Test(pretrained, fairseq_and_transformers_describe_the_same_architecture) {
    static const char *const PAIRS[][2] = {{"base.pt", "transformers4/zip"},
                                           {"base-args.pt", "transformers5/pretraining"},
                                           {"ctc.pt", "transformers5/ctc"},
                                           {"large.pt", "transformers4/zip-views"},
                                           {"large-omegaconf.pt", "transformers4/old-views"}};
    must_run("sed -i 's/\"transformers_version\": \"[^\"]*\"/\"normalize_epsilon\": 1e-5/' "
             "models/transformers4/*-views/config.json");
    for (int64_t i = 0; i < COUNT_OF(PAIRS); i++) {
        must_run(
            "rm -rf a b && w2v-train continue.ini run.stop_after=2 run.dir=a run.init=models/fairseq/%s && "
            "w2v-train continue.ini run.stop_after=2 run.dir=b run.init=models/%s",
            PAIRS[i][0], PAIRS[i][1]);
        expect_same_weights("a", "b");
    }
    must_run(
        "grep -x 'conv_stride = 5, 8, 8' a/config.ini && grep -x 'layer_norm_first = true' a/config.ini && "
        "grep -x 'encoder_attention_heads = 2' a/config.ini && grep -x 'normalize = true' a/config.ini");
}

Test(pretrained, a_checkpoint_converts_without_its_optimizer) {
    must_run("w2v-train micro.ini run.stop_after=2 && w2v-eval convert run --out out && "
             "cmp run/checkpoints/last/model.safetensors out/model.safetensors && echo out/*");
    expect_printed("out/config.json out/model.safetensors out/preprocessor_config.json\n");
    expect_status(2, "w2v-eval convert run --out run/checkpoints/last");
    expect_printed("is not empty");
}

static void expect_vocabulary(const char *path, const char *tokens) {
    static Pretrained model;
    Error error;
    cr_assert(pretrained_open(path, &model, &error), "%s", error.message);
    Text joined = {0};
    text_append(&joined, "%ld %ld:", model.vocabulary.blank, model.vocabulary.word_boundary);
    for (int64_t i = 0; i < model.vocabulary.tokens.count; i++)
        text_append(&joined, " %s", model.vocabulary.tokens.items[i]);
    cr_expect_str_eq(joined.chars, tokens, "%s has %s", path, joined.chars);
    free(joined.chars);
    pretrained_close(&model);
}

Test(pretrained, a_ctc_head_keeps_its_vocabulary) {
    const char *tokens = "0 4: <pad> <s> </s> <unk> | A B C";
    expect_vocabulary("models/transformers5/ctc", tokens);
    expect_vocabulary("models/fairseq/ctc.pt", tokens);
    expect_vocabulary("models/fairseq/ctc-args.pt", "0 -1:");
    write_file("models/fairseq/dict.ltr.txt", "| 9\nA 5\nB 3\nC 1\n");
    must_run("w2v-eval convert models/fairseq/ctc-args.pt --out out");
    expect_vocabulary("out", tokens);
    write_file("out/vocab.json", "{\"a\": 0, \"_\": 1, \"b\": 2, \"[PAD]\": 6}");
    write_file("out/added_tokens.json", "{\"<s>\": 7, \"</s>\": 8}");
    write_file(
        "out/tokenizer_config.json",
        "{\"pad_token\": {\"content\": \"[PAD]\"}, \"word_delimiter_token\": \"_\", \"unk_token\": \"?\"}");
    expect_vocabulary("out", "6 1: a _ b ? ? ? [PAD] <s>");
}

#define PHONEMES "\"tokenizer_class\": \"Wav2Vec2PhonemeCTCTokenizer\""

/* The texts are those of transformers 5.9. The second pass reads what the first has written. */
Test(pretrained, tokens_are_spelled_as_the_tokenizers_config_says) {
    static const char *const CASES[][2] = {
        {"", "A 'S . İ_AΣ tʃ"},
        {"\"do_lower_case\": true", "a 's . i\u0307_aς tʃ"},
        {"\"word_delimiter_token\": \"_\"", "A|'S|.|İ AΣ|tʃ"},
        {"\"word_delimiter_token\": null", "A|'S|.|İ_AΣ|tʃ"},
        {"\"replace_word_delimiter_char\": \"_\"", "A_'S_._İ_AΣ_tʃ"},
        {"\"clean_up_tokenization_spaces\": true", "A 'S. İ_AΣ tʃ"},
        {PHONEMES, "A | ' S | . | İ _ A Σ | tʃ"},
        {PHONEMES ", \"word_delimiter_token\": \"|\"", "A ' S . İ _ A Σ tʃ"},
    };
    static const int32_t IDS[] = {2, 1, 5, 6, 1, 7, 1, 4, 8, 2, 3, 1, 9};
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        write_file("vocab.json", "{\"<pad>\": 0, \"|\": 1, \"A\": 2, \"Σ\": 3, \"İ\": 4, \"'\": 5, \"S\": 6, "
                                 "\".\": 7, \"_\": 8, \"tʃ\": 9}");
        write_file("tokenizer_config.json", phrase("{%s}", CASES[i][0]).chars);
        for (int pass = 0; pass < 2; pass++) {
            Vocabulary vocabulary;
            Error error;
            cr_assert(read_transformers_vocabulary(".", 10, &vocabulary, &error) &&
                          write_vocabulary(".", &vocabulary, &error),
                      "%s", error.message);
            char *text = spell_tokens(&vocabulary, IDS, COUNT_OF(IDS));
            cr_expect_str_eq(text, CASES[i][1], "{%s} gives %s in pass %d", CASES[i][0], text, pass);
            free(text);
            vocabulary_free(&vocabulary);
        }
    }
}

/* Makes the model `wrapped`: the tiny recogniser, with a sed script applied to its tensors' names. */
static void rename_tensors(const char *script) {
    must_run("rm -rf wrapped && cp -r models/transformers5/ctc wrapped");
    Safetensors file = open_weights("models/transformers5/ctc/model.safetensors");
    char *header = json_dumps(file.header, JSON_INDENT(1));
    write_file("header.json", header);
    free(header);
    const char *renamed = shell("sed -E '%s' header.json", script).out;
    const int64_t length = strlen(renamed);
    FileWriter writer = writer_open("wrapped/model.safetensors");
    writer_put(&writer, &length, sizeof length);
    writer_put(&writer, renamed, length);
    writer_put(&writer, file.file.bytes + file.data_start, file.file.size - file.data_start);
    Error error;
    cr_assert(writer_commit(&writer, &error), "%s", error.message);
    safetensors_close(&file);
}

Test(pretrained, weights_under_a_wrappers_prefix_are_the_same_model) {
    static const char *const SCRIPTS[] = {
        "s/wav2vec2[.]|lm_head/_orig_mod.&/",
        "s/wav2vec2[.]|lm_head/module.asr.&/",
        "s/wav2vec2[.]/model./",
        "s/encoder.layers.[0-9]+./&_fsdp_wrapped_module._checkpoint_wrapped_module./",
    };
    for (int64_t i = 0; i < COUNT_OF(SCRIPTS); i++) {
        rename_tensors(SCRIPTS[i]);
        expect_status(1, "cmp {wrapped,models/transformers5/ctc}/model.safetensors");
        must_run("rm -rf out && w2v-eval convert wrapped --out out");
        expect_tensors("out/model.safetensors", "ctc", "");
    }
    rename_tensors("s/lm_head.bias/teacher.feature_extractor.conv_layers.0.conv.weight/");
    expect_status(2, "w2v-eval convert wrapped --out two");
    expect_printed("holds two networks");
}

/* An x-vector's head has a feature_extractor, and a head of one's own may have any name of the network's. */
Test(pretrained, a_head_that_is_not_known_is_ignored) {
    static const char *const NAMES[] = {"classifier", "feature_extractor", "encoder.pooler", "adapter.0"};
    for (int64_t i = 0; i < COUNT_OF(NAMES); i++) {
        rename_tensors(phrase("s/lm_head/%s/", NAMES[i]).chars);
        must_run("rm -rf out && w2v-eval convert wrapped --out out");
        expect_printed_once("ignored  2 tensors");
        expect_printed_once("as a Wav2Vec2Model");
        expect_tensors("out/model.safetensors", "ctc", "wav2vec2.");
    }
    rename_tensors("s/lm_head/wav2vec2.encoder.pooler/");
    expect_status(2, "w2v-eval convert wrapped --out inside");
    expect_printed_once("for which the model's config has no place");
}

/* Its variance is under 1e-6, so ε counts. */
static void write_quiet_sound(void) {
    float samples[8000];
    for (int i = 0; i < COUNT_OF(samples); i++)
        samples[i] = voice_at(1, i / 16000.0) / 400;
    write_samples("quiet.wav", samples, COUNT_OF(samples));
}

static double distance_on_quiet_sound(const char *a, const char *b) {
    must_run("w2v-eval features %s --data quiet.wav --out a && w2v-eval features %s --data quiet.wav --out b",
             a, b);
    return npy_distance("a/quiet.wav.npy", 0, "b/quiet.wav.npy", 0, 0);
}

Test(pretrained, a_model_keeps_its_epsilon_in_runs_and_copies) {
    static const char *const CASES[][2] = {
        {"micro.ini model.extractor_mode=layer_norm model.conv_bias=true", "1e-07"},
        {"micro.ini model.extractor_mode=layer_norm model.conv_bias=true model.normalize_epsilon=1e-3",
         "0.001"},
        {"continue.ini run.init=models/transformers4/zip-views", "1e-07"},
        {"continue.ini run.init=models/fairseq/large.pt", "1e-05"},
    };
    write_quiet_sound();
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        must_run(
            "rm -rf run copy next && w2v-train %s run.stop_after=1 && w2v-eval convert run --out copy && "
            "w2v-train continue.ini run.init=copy run.dir=next run.stop_after=1 && "
            "grep -x 'normalize_epsilon = %s' next/config.ini",
            CASES[i][0], CASES[i][1]);
        cr_expect_eq(distance_on_quiet_sound("run", "copy"), 0, "%s", CASES[i][0]);
    }
    cr_expect_eq(distance_on_quiet_sound("models/fairseq/large.pt", "next"), 0); /* the first rate is 0 */
    cr_expect_gt(distance_on_quiet_sound("models/transformers4/zip-views", "next"), 1e-3);
    must_run("sed -i '1s/{/{\"transformers_version\": \"5.9.0\",/' copy/config.json"); /* saved again there */
    must_run("w2v-train continue.ini run.init=copy run.dir=back run.stop_after=1 && grep -x "
             "'normalize_epsilon = 1e-07' back/config.ini");
}

Test(pretrained, a_checkpoint_that_names_no_epsilon_has_fairseqs) {
    must_run("mkdir -p run/checkpoints && cp -r '%s/tests/data/checkpoint-v1' run/checkpoints/000010 && "
             "w2v-eval convert run --out copy",
             SOURCE_DIR);
    write_quiet_sound();
    cr_expect_eq(distance_on_quiet_sound("run", "copy"), 0);
    must_run("cp -r run alone && w2v-train micro.ini run.dir=alone model.normalize_epsilon=1e-5 && "
             "ranks 2 w2v-train micro.ini && grep -x 'normalize_epsilon = 1e-05' run/config.ini");
    cr_expect_float_eq(metric("run", "valid", 20, "loss"), metric("alone", "valid", 20, "loss"), 1e-4);
    expect_status(2, "w2v-train micro.ini model.normalize_epsilon=1e-7");
    expect_printed_once("cannot change on resume: model.normalize_epsilon (1e-05 -> 1e-07)");
}

Test(pretrained, a_pretrained_model_exports_the_masks_of_fine_tuning) {
    must_run("w2v-train micro.ini run.stop_after=1 && w2v-eval convert models/fairseq/base.pt --out base && "
             "w2v-eval convert '%s/tests/data/checkpoint-v1' --out old",
             SOURCE_DIR);
    static const char *const FOLDERS[] = {"run/checkpoints/last", "base", "old"};
    for (int64_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        must_run("tr -d '\\n' <%s/config.json", FOLDERS[i]);
        cr_expect_float_eq(printed_number("mask_time_prob"), 0.05, 1e-9, "%s", FOLDERS[i]);
    }
}

Test(pretrained, the_hubs_cache_and_a_sparse_config_are_read) {
    must_run("mkdir -p cache/{blobs,refs,snapshots/{old,f00d}} && printf f00d >cache/refs/main && n=0 && "
             "for file in models/transformers5/sharded-bf16/*; do n=$((n + 1)); cp $file cache/blobs/$n; "
             "ln -s ../../blobs/$n cache/snapshots/f00d/${file##*/}; done && w2v-eval convert cache --out a");
    expect_tensors("a/model.safetensors", "large-bf16", "");

    must_run("mkdir sparse && cp models/transformers5/pretraining/model.safetensors sparse");
    write_file(
        "sparse/config.json",
        "{\"conv_dim\": [4, 4, 4, 4, 4, 4, 4], \"hidden_size\": 8, \"intermediate_size\": 12, "
        "\"num_hidden_layers\": 2, \"num_attention_heads\": 2, \"num_conv_pos_embeddings\": 6, "
        "\"num_conv_pos_embedding_groups\": 2, \"num_codevectors_per_group\": 5, \"codevector_dim\": 6, "
        "\"proj_codevector_dim\": 6}");
    must_run("w2v-train continue.ini run.stop_after=2 run.init=sparse data.normalize=false");
    expect_printed("has no preprocessor_config.json");
    must_run(
        "w2v-train continue.ini run.stop_after=2 run.init=models/transformers5/pretraining run.dir=full");
    expect_same_weights("run", "full");
}

Test(pretrained, init_says_what_it_loads_and_draws_the_rest) {
    must_run("ranks 2 w2v-train continue.ini run.init=models/transformers5/ctc run.stop_after=1 "
             "objective.latent_vars=7 objective.latent_temp=1.5,0.5,0.9");
    expect_printed_once("loaded   51 tensors");
    expect_printed_once("ignored  2 tensors: lm_head.weight, lm_head.bias");
    expect_printed_once("new      7 tensors");
    expect_printed_once("quantizer.codevectors");
    expect_printed_once("Gumbel temperature 1.5");
    expect_tensors("run/checkpoints/last/model.safetensors", "ctc", "wav2vec2."); /* the first rate is 0 */
    must_run("grep '\"num_codevectors_per_group\": 7' run/checkpoints/last/config.json");
}

Test(pretrained, a_setting_that_contradicts_the_model_is_refused_by_name) {
    expect_status(2, "ranks 2 w2v-train continue.ini run.init=models/fairseq/base.pt "
                     "model.encoder_attention_heads=4 model.encoder_layers=12 objective.latent_vars=7");
    expect_printed_once("model.encoder_attention_heads is 4, but the model has 2");
    expect_printed_once("model.encoder_layers is 12, but the model has 2"); /* although 12 is the default */
    expect_printed_once("objective.latent_vars is 7, but the model has 5");
    must_run("test ! -e run && w2v-train continue.ini run.init=models/fairseq/base.pt run.stop_after=1 "
             "model.encoder_layers=2 objective.latent_dim=6 data.normalize=true");
    expect_printed("data.normalize is true, but the model expects audio that is not normalised");
}

Test(pretrained, a_dry_run_and_a_benchmark_have_the_models_architecture) {
    must_run("w2v-train --dry-run continue.ini run.init=models/fairseq/base.pt && "
             "w2v-train --bench continue.ini run.init=models/fairseq/base.pt");
    cr_expect_eq(times_printed("1,822 parameters"), 2, "%s", last_output());
    expect_status(2,
                  "w2v-train --dry-run continue.ini run.init=models/fairseq/base.pt data.min_seconds=0.01");
    expect_printed("data.min_seconds must be at least");
}

Test(pretrained, a_continued_run_resumes_exactly_once_its_model_is_gone) {
    const char *command = "w2v-train continue.ini run.init=models/fairseq/large.pt optimizer.max_update=6";
    must_run("%s run.dir=whole && %s run.stop_after=3 && rm -r models && %s", command, command, command);
    expect_printed_once("resume   after update 3");
    expect_same_weights("run", "whole");
}

Test(pretrained, init_from_a_run_starts_at_its_validation_score) {
    must_run("w2v-train micro.ini run.dir=first && "
             "w2v-train continue.ini run.init=first run.stop_after=1 run.validate_interval_updates=1");
    cr_expect_eq(metric("run", "valid", 1, "loss"), metric("first", "valid", 20, "loss"));
}

Test(pretrained, a_frozen_extractor_keeps_its_bits_while_the_rest_learns) {
    must_run("w2v-train '%s/configs/continue.ini' run.init=models/fairseq/large.pt run.dir=run run.threads=1 "
             "data.train=audio data.min_seconds=0.5 data.batch_seconds=16 data.batches_per_update=1 "
             "model.feature_grad_mult=0 optimizer.warmup_updates=0 optimizer.max_update=3",
             SOURCE_DIR);
    expect_printed("the extractor is frozen");
    const char *weights = "run/checkpoints/last/model.safetensors";
    expect_tensors(weights, "large", "wav2vec2.feature_extractor.");
    int64_t count;
    cr_expect_eq(count_equal(weights, "large", "wav2vec2.feature_projection.", &count), 0);
    cr_expect_eq(count, 4);
}
