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
#include "src/store/pretrained.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_TOKENIZER_BYTES = 64 << 20 };

static const char *const TOKENIZER_FILES[] = {VOCABULARY_FILE, ADDED_TOKENS_FILE, TOKENIZER_CONFIG_FILE,
                                              SPECIAL_TOKENS_FILE};

/* Nothing is overwritten, so a slip cannot cost a model. */
static bool check_destination(const char *out, Error *error) {
    if (!is_folder(out))
        return true;
    StringList names;
    bool ok = list_folder(out, &names, error);
    if (ok && names.count > 0)
        ok = FAIL(error, "the folder %s is not empty", out);
    string_list_free(&names);
    return ok;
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
static bool write_weights(const Pretrained *model, const float *flat, const char *out, Error *error) {
    const Parameters *parameters = &model->match.parameters;
    const ParameterSource *sources = model->match.sources;
    SafetensorsPlan plan = {0};
    int64_t count = 0;
    for (int64_t i = 0; i < parameters->entry_count; i++) {
        const ParameterEntry *entry = &parameters->entries[i];
        if (sources[i].kind != SOURCE_SEED) {
            safetensors_declare(&plan, entry->name, entry->shape, entry->axes);
            count++;
        }
    }
    FileWriter writer = safetensors_begin(&plan, in_folder(out, WEIGHTS_FILE).chars);
    for (int64_t i = 0; i < parameters->entry_count; i++)
        if (sources[i].kind != SOURCE_SEED)
            put_parameter(&writer, &parameters->entries[i], flat);
    if (!writer_commit(&writer, error))
        return false;
    log_tensor_names("ignored", &model->match.ignored, "");
    log_info("wrote    %" PRId64 " tensors of %s to %s, as a %s", count, model->weights_path, out,
             class_name(model).chars);
    return true;
}

bool convert_model(const Request *request, Error *error) {
    const char *out = request->out;
    Pretrained source;
    PackedLm lm = {0};
    bool ok = pretrained_open(request->paths[0], &source, error) && check_destination(out, error) &&
              (!request->lm || (accept_recogniser(&source, request, error) &&
                                open_lm_to_pack(&lm, request, &source.vocabulary, error)));
    const Parameters *parameters = &source.match.parameters;
    float *flat = NEW(float, ok ? parameters->length : 0);
    /* The weights come last, so a folder that has them is whole. */
    ok = ok && pretrained_read(&source, parameters, 0, flat, error) && make_folders(out, error) &&
         write_configs(&source, out, error) && write_tokenizer(&source, out, error) &&
         write_card(&source, out, error) &&
         (request->lm ? pack_language_model(&lm, out, error)
                      : copy_language_model(source.folder, out, error)) &&
         write_weights(&source, flat, out, error);
    free(flat);
    language_model_free(&lm.model);
    pretrained_close(&source);
    return ok;
}
