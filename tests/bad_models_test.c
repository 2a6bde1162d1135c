/* Damaged, mislabelled and hostile models: each ends w2v-train with status 2 and its cause. */
#include "base/alloc.h"
#include "base/durable.h"
#include "base/text.h"
#include "tests/support/programs.h"

#include <stdlib.h>

TestSuite(bad_models, .init = enter_workspace, .fini = leave_workspace);

#define PRETRAINING "transformers5/pretraining"
#define OLD_FAIRSEQ "fairseq/base-args.pt" /* in the layout without checksums, so it can be edited */

/* Makes the model `m`, a copy of a good one. */
static void copy_model(const char *name) {
    must_run("rm -rf m && cp -r '%s/tests/data/models/%s' m", SOURCE_DIR, name);
}

static void expect_refused(const char *message) {
    expect_status(2, "timeout 20 w2v-train /dev/null run.init=m run.dir=run run.threads=1 data.train=audio "
                     "data.min_seconds=0.3 run.stop_after=1");
    expect_printed_once(message);
    must_run("test ! -e run/checkpoints/last");
}

static void expect_damage(const char *model, const char *command, const char *message) {
    copy_model(model);
    must_run("export LC_ALL=C; %s", command);
    expect_refused(message);
}

/* Members that come later in a JSON object win. */
static void expect_config_refused(const char *members, const char *message) {
    char *command = format_string("sed -i '$s/}/, %s}/' m/config.json", members);
    expect_damage(PRETRAINING, command, message);
    free(command);
}

/* Pickles one more option before "arch". */
static void expect_option_refused(const char *name, const char *value, const char *message) {
    char *command = format_string("sed -i 's/X\\x04\\x00\\x00\\x00arch/U\\x%02zx%sU\\x%02zx%s&/' m",
                                  strlen(name), name, strlen(value), value);
    expect_damage(OLD_FAIRSEQ, command, message);
    free(command);
}

Test(bad_models, files_that_are_not_whole_weights) {
    expect_refused("m does not exist");
    expect_damage(PRETRAINING, "rm m/model.safetensors", "holds no model.safetensors");
    expect_damage(PRETRAINING, "rm m/config.json", "config.json is missing");
    expect_damage(PRETRAINING, "ln -sf gone m/model.safetensors", "is a broken link");
    expect_damage(PRETRAINING, ": >m/model.safetensors", "model.safetensors is empty");
    expect_damage(PRETRAINING, "printf 'version https://git-lfs.github.com/spec/v1\\n' >m/model.safetensors",
                  "model.safetensors is a Git LFS pointer");
    expect_damage(PRETRAINING, "echo '<!DOCTYPE html>' >m/model.safetensors", "is a web page");
    expect_damage(PRETRAINING, "truncate -s 500 m/model.safetensors", "cut short inside its header");
    expect_damage(PRETRAINING, "truncate -s -1 m/model.safetensors", "past the end of the file");
    expect_damage(PRETRAINING, "echo >>m/model.safetensors", "goes on after its last tensor");
    expect_damage(PRETRAINING,
                  "printf '\\xff%.0s' {1..8} | dd of=m/model.safetensors bs=1 seek=10000 conv=notrunc",
                  "holds NaN or infinity");
    expect_damage("fairseq/base.pt", "cp audio/0.wav m", "neither a safetensors file nor one of torch's");
    expect_damage("fairseq/base.pt", "rm m && mkfifo m", "not a regular file");
    expect_damage("fairseq/base.pt", "truncate -s -30 m", "its zip archive is cut short");
    expect_damage("fairseq/base.pt", "sed -i s/encoder_layers/encoder_layerz/ m",
                  "data.pkl is damaged: CRC error");
    expect_damage(OLD_FAIRSEQ, "truncate -s 3000 m", "its pickle is cut short");
    expect_damage(OLD_FAIRSEQ, "truncate -s -1 m", "cut short inside the storage");
}

Test(bad_models, shards_that_are_missing_or_elsewhere) {
    const char *model = "transformers5/sharded-bf16";
    expect_damage(model, "rm m/model-00002*", "model-00002-of-00003.safetensors: No such file");
    expect_damage(model, "sed -i 's|model-00002|../m/&|' m/*.index.json", "leaves the model's folder");
    expect_damage(model, "sed -i \"s|model-00002|$PWD/m/&|\" m/*.index.json", "leaves the model's folder");
    expect_damage(model, "cp m/model-00001* m/model-00002*", "has one tensor twice");
    expect_damage(model, "echo {} >m/model.safetensors.index.json", "no weight_map");
    expect_damage(model, "rm m/* && mkdir m/{refs,snapshots} && echo ../.. >m/refs/main",
                  "does not name a snapshot");
}

Test(bad_models, configs_that_do_not_describe_the_weights) {
    expect_config_refused("\"intermediate_size\": 16",
                          "has the shape [12], but the model's config needs [16]");
    expect_config_refused("\"num_hidden_layers\": 3", "has no tensor wav2vec2.encoder.layers.2.");
    expect_config_refused("\"num_hidden_layers\": 1", "for which the model's config has no place");
    expect_config_refused("\"feat_extract_norm\": \"layer\"", "has no tensor wav2vec2.feature_extractor.");
    expect_config_refused("\"num_hidden_layers\": 1000000", "must be a whole number from 1 to 128");
    expect_config_refused("\"num_attention_heads\": 0", "must be a whole number from 1");
    expect_config_refused("\"hidden_size\": \"8\"", "hidden_size must be a whole number");
    expect_damage(PRETRAINING, "sed -i s/project_q.bias/project_z.bias/ m/model.safetensors",
                  "has no tensor project_q.bias");
    expect_damage(PRETRAINING, "sed -i s/F32/I32/ m/model.safetensors", "weights must be floats");
    expect_damage(PRETRAINING, "printf '[%.0s' {1..9999} >m/config.json", "maximum parsing depth");
}

/* Pickles a dictionary of eight symbols before "args". */
Test(bad_models, a_token_that_is_not_text) {
    expect_damage(
        "fairseq/ctc-args.pt",
        "sed -i '0,/X\\x04\\x00\\x00\\x00args/s//U\\x0atask_state}U\\x11target_dictionarycm\\nD\\n)\\x81}"
        "U\\x07symbols](NNNNU\\x01|U\\x01AU\\x01\\xffU\\x01Cesbs&/' m",
        "token 6 of its dictionary is not UTF-8");
}

Test(bad_models, architectures_that_we_lack) {
    expect_config_refused("\"model_type\": \"wav2vec2-conformer\"", "model_type is \"wav2vec2-conformer\"");
    expect_config_refused("\"add_adapter\": true", "does not support adapters");
    expect_config_refused("\"adapter_attn_dim\": 16", "does not support adapters");
    expect_config_refused("\"hidden_act\": \"gelu_new\"", "hidden_act is \"gelu_new\"");
    expect_config_refused("\"feat_extract_activation\": \"relu\"", "feat_extract_activation is \"relu\"");
    expect_config_refused("\"layer_norm_eps\": 1e-12", "layer_norm_eps is 1e-12");
    expect_config_refused("\"conv_dim\": [4, 4, 4, 4, 4, 4, 8]", "blocks differ in width");
    expect_damage(PRETRAINING, "sed -i s/16000/8000/ m/preprocessor_config.json", "sampling_rate is 8000");
    expect_option_refused("activation_fn", "relu", "activation_fn is \"relu\"");
    expect_option_refused("layer_type", "conformer", "does not support Conformer layers");
    expect_damage(OLD_FAIRSEQ, "sed -i s/wav2vec2/data2vec/g m", "arch is \"data2vec\"");
    expect_damage(OLD_FAIRSEQ, "sed -i 's/)]\\*4/)]*9/' m", "conv_feature_layers is not a sum of lists");
}

static void expect_header_refused(const char *header, const char *message) {
    const int64_t length = strlen(header);
    FileWriter writer = writer_open("m");
    writer_put(&writer, &length, sizeof length);
    writer_put(&writer, header, length);
    writer_put(&writer, "12345678", 8);
    Error error;
    cr_assert(writer_commit(&writer, &error));
    expect_refused(message);
}

#define ENTRY(name, shape, offsets) \
    "\"" name "\": {\"dtype\": \"F32\", \"shape\": [" shape "], \"data_offsets\": [" offsets "]}"

Test(bad_models, safetensors_headers_that_lie) {
    expect_header_refused("{" ENTRY("a", "2", "8000, 8008") "}", "a: it lies past the end of the file");
    expect_header_refused("{" ENTRY("a", "2", "-8, 0") "}", "its offsets do not match its shape");
    expect_header_refused("{" ENTRY("a", "4294967296, 4294967296", "0, 0") "}", "is malformed");
    expect_header_refused("{" ENTRY("a", "2", "0, 8") ", " ENTRY("b", "1", "4, 8") "}", "overlap");
    Text deep = {0};
    for (int i = 0; i < 9999; i++)
        text_append(&deep, "{\"a\":");
    expect_header_refused(deep.chars, "maximum parsing depth");
    free(deep.chars);
}

/* A file in torch's older layout. Its content is a format for the shell's printf, and its one storage, "0",
 * holds two floats. */
static void expect_pickle_refused(const char *content, const char *message) {
    must_run("printf '\\x80\\x02\\x8a\\x0a\\x6c\\xfc\\x9c\\x46\\xf9\\x20\\x6a\\xa8\\x50\\x19.N.N.%s.%s' >m",
             content, strstr(content, "Storage") ? "]U\\x010a.\\x02\\0\\0\\0\\0\\0\\0\\0abcdefgh" : "].");
    expect_refused(message);
}

/* {"w": a tensor}, from pickled integers. */
#define TENSOR(type, count, offset, extent, stride)                                                         \
    "}U\\x01wctorch._utils\\n_rebuild_tensor_v2\\n((U\\x07storagectorch\\n" type "Storage\\nU\\x010N" count \
    "tQ" offset extent "\\x85" stride "\\x85tRs"
#define ZERO "K\\x00"
#define ONE "K\\x01"
#define TWO "K\\x02"

Test(bad_models, pickles_that_lie_or_would_run_code) {
    expect_pickle_refused(TENSOR("Float", TWO, ZERO, TWO, ONE), "config.json is missing"); /* so far, sound */
    expect_pickle_refused(TENSOR("Float", TWO, ONE, TWO, ONE), "w: its offset or strides reach outside");
    expect_pickle_refused(TENSOR("Float", TWO, ZERO, TWO, TWO), "reach outside its storage");
    expect_pickle_refused(TENSOR("Float", TWO, ONE, TWO, "J\\xff\\xff\\xff\\xff"), "strides are malformed");
    expect_pickle_refused(TENSOR("Float", "K\\x09", ZERO, TWO, ONE), "does not have the size");
    expect_pickle_refused(TENSOR("Float", TWO, ZERO, "J\\xff\\xff\\xff\\x7f", ZERO), "far more elements");
    expect_pickle_refused(TENSOR("QInt8", TWO, ZERO, TWO, ONE), "torch.QInt8Storage is not supported");
    expect_pickle_refused("cos\\nsystem\\nU\\x09touch ran\\x85R", "holds no dictionary of tensors");
    must_run("test ! -e ran");
    expect_pickle_refused("}q\\x00U\\x05modelh\\x00s", "holds no dictionary of tensors"); /* a cycle */
    expect_pickle_refused("h\\x07", "its pickle is malformed at byte");
    expect_pickle_refused("X\\xff\\xff\\xff\\xff", "its pickle is cut short");
    expect_pickle_refused("N'$(printf '\\\\x85%.0s' {1..999})'", "nested more than 200 deep");
    expect_pickle_refused("'$(printf '(%.0s' {1..999})'", "nested more than 200 deep");
}
