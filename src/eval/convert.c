#include "src/eval/convert.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text_file.h"
#include "model/families.h"
#include "model/files/find_weights.h"
#include "model/files/parameter_files.h"
#include "model/files/transformers_config.h"
#include "model/files/vocabulary_files.h"
#include "model/objectives/registry.h"
#include "src/eval/lm_folder.h"
#include "src/eval/lm_packing.h"
#include "src/eval/model_card.h"
#include "src/eval/recogniser.h"
#include "src/outputs/staging.h"
#include "src/store/pretrained.h"
#include "src/store/state_file.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_TOKENIZER_BYTES = 64 << 20 };

#define TOKENIZER_NAMES VOCABULARY_FILE, ADDED_TOKENS_FILE, TOKENIZER_CONFIG_FILE, SPECIAL_TOKENS_FILE

static const char *const TOKENIZER_FILES[] = {TOKENIZER_NAMES};

/* Those that not every model has, so that an earlier model's would stay. */
static const char *const OPTIONAL_FILES[] = {TOKENIZER_NAMES, LANGUAGE_MODEL_FOLDER, ALPHABET_JSON, NULL};

/* A slip must not cost a run or the model itself, even with --overwrite. */
static bool check_destination(const Request *request, const Pretrained *source, Error *error) {
    const char *out = request->out;
    if (!request->overwrite)
        return check_is_empty(out, error);
    return !(is_same_file(out, source->folder) || is_run_folder(out) || folder_has(out, STATE_FILE)) ||
           FAIL(error, "%s is the model itself, a run or a checkpoint, so it is not replaced", out);
}

static Phrase class_name(const Pretrained *model) {
    return transformers_class(&model->config, has_head(model));
}

/* A transformers model keeps its own config, with the many keys that only fine-tuning reads. */
static bool write_configs(const Pretrained *model, const char *out, Error *error) {
    json_t *config = NULL;
    if (model->from_fairseq || model->trained_here)
        config = transformers_model_json(&model->config);
    else if (!json_read_object(in_folder(model->folder, MODEL_CONFIG_FILE).chars, &config, error))
        return false;
    json_object_set_new(config, "model_type", json_string(family_of(&model->config)->model_type));
    json_object_set_new(config, "architectures", json_pack("[s]", class_name(model).chars));
    json_object_set_new(config, "dtype", json_string("float32"));
    json_object_del(config, "torch_dtype");
    json_object_del(config, "auto_map"); /* it names Python files, which stay behind */
    if (is_recogniser(&model->config))
        json_object_set_new(config, "vocab_size", json_integer(model->config.classes));
    return write_transformers_configs(out, config, &model->config, model->normalize, error);
}

static bool copy_if_present(const char *from, const char *to, const char *name, Error *error) {
    if (!folder_has(from, name))
        return true;
    char *text;
    const bool ok = read_text_file(in_folder(from, name).chars, MAX_TOKENIZER_BYTES, &text, error) &&
                    write_text_file(in_folder(to, name).chars, text, error);
    free(text);
    return ok;
}

static bool write_tokenizer(const Pretrained *model, const char *out, Error *error) {
    if (model->vocabulary.tokens.count == 0)
        return true;
    if (model->from_fairseq || model->trained_here)
        return write_vocabulary(out, &model->vocabulary, error);
    for (int64_t i = 0; i < COUNT_OF(TOKENIZER_FILES); i++)
        if (!copy_if_present(model->folder, out, TOKENIZER_FILES[i], error))
            return false;
    return true;
}

/* A published model keeps its own card, which has its licence. */
static bool write_card(const Pretrained *model, const char *out, Error *error) {
    if (model->trained_here)
        return write_model_card(model, out, error);
    return model->from_fairseq || copy_if_present(model->folder, out, MODEL_CARD_FILE, error);
}

/* What the model lacks stays out: transformers then says so, where random values would pass for learnt. */
static bool write_weights(const Pretrained *model, const float *flat, const char *folder, int64_t *count,
                          Error *error) {
    const Parameters *parameters = &model->match.parameters;
    const ParameterSource *sources = model->match.sources;
    SafetensorsPlan plan = {0};
    for (int64_t i = 0; i < parameters->entry_count; i++) {
        const ParameterEntry *entry = &parameters->entries[i];
        if (sources[i].kind != SOURCE_SEED) {
            safetensors_declare(&plan, entry->name, entry->shape, entry->axes);
            ++*count;
        }
    }
    FileWriter writer = safetensors_begin(&plan, in_folder(folder, WEIGHTS_FILE).chars);
    for (int64_t i = 0; i < parameters->entry_count; i++)
        if (sources[i].kind != SOURCE_SEED)
            put_parameter(&writer, &parameters->entries[i], flat);
    return writer_commit(&writer, error);
}

/* The language model is optional. */
static bool write_model(const Pretrained *model, const float *flat, const PackedLm *lm, const char *out,
                        Error *error) {
    const PathText staging = staging_of(out);
    const char *folder = staging.chars;
    int64_t count = 0;
    if (!staging_start(out, error) || !write_configs(model, folder, error) ||
        !write_tokenizer(model, folder, error) || !write_card(model, folder, error) ||
        !(lm ? pack_language_model(lm, folder, out, error)
             : copy_language_model(model->folder, folder, error)) ||
        !write_weights(model, flat, folder, &count, error) ||
        !staging_commit(out, OPTIONAL_FILES, WEIGHTS_FILE, error)) {
        staging_abandon(out);
        return false;
    }
    log_tensor_names("ignored", &model->match.ignored, "");
    log_info("wrote    %" PRId64 " tensors of %s to %s, as a %s", count, model->weights_path, out,
             class_name(model).chars);
    return true;
}

ExitStatus convert_model(const Request *request, Error *error) {
    Pretrained source;
    PackedLm lm = {0};
    const bool is_open = pretrained_open(request->paths[0], &source, error) &&
                         check_destination(request, &source, error) &&
                         (!request->lm || (accept_recogniser(&source, request, error) &&
                                           open_lm_to_pack(&lm, request, &source.vocabulary, error)));
    const Parameters *parameters = &source.match.parameters;
    float *flat = NEW(float, is_open ? parameters->length : 0);
    ExitStatus status = STATUS_BAD_INPUT;
    if (is_open && pretrained_read(&source, parameters, 0, flat, error) && make_folders(request->out, error))
        status = write_model(&source, flat, request->lm ? &lm : NULL, request->out, error) ? STATUS_OK
                                                                                           : STATUS_FAILED;
    free(flat);
    language_model_free(&lm.model);
    pretrained_close(&source);
    return status;
}
