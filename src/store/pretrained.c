#include "src/store/pretrained.h"

#include "base/alloc.h"
#include "base/log.h"
#include "model/files/fairseq_config.h"
#include "model/files/transformers_config.h"
#include "model/files/vocabulary_files.h"
#include "model/objectives/registry.h"
#include "src/settings/model_settings.h"
#include "src/spelling/phones.h"
#include "src/store/checkpoint_names.h"
#include "src/store/state_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_TO_SHOW = 8 };

static const PickleValue *pickled_root(const Pretrained *model) {
    return model->tensors.files[0].torch.pickle.root;
}

static bool was_set(const Pretrained *model, const char *flag) {
    const char *value = json_string_value(json_object_get(json_object_get(model->state, "settings"), flag));
    return value && strcmp(value, "true") == 0;
}

static bool read_state(Pretrained *model, Error *error) {
    bool ok = state_file_read(model->path, VERIFY_MODEL, &model->state, error);
    const json_t *settings = json_object_get(model->state, "settings");
    model->normalize = was_set(model, "data.normalize");
    model->update = json_integer_value(json_object_get(model->state, "update"));
    if (ok && !model_config_from_json(&model->config, settings, error))
        ok = FAIL_IN(error, "%s/" STATE_FILE, model->path);
    return ok;
}

static bool open_checkpoint(const char *path, Pretrained *model, Error *error) {
    if (!find_model_folder(path, AS_MODEL, &model->path, error) || !read_state(model, error))
        return false;
    model->is_earlier_best =
        is_run_folder(path) && model->update < last_checkpoint(in_folder(path, "checkpoints").chars);
    model->folder = copy_string(model->path);
    model->weights_path = path_join(model->path, WEIGHTS_FILE);
    return tensor_set_open(model->weights_path, &model->tensors, error);
}

/* A run that is training moves its shortcuts and removes its checkpoints. So all is read from one numbered
 * folder, and if that goes meanwhile, from the one that has taken its place. */
static bool open_trained(const char *path, Pretrained *model, Error *error) {
    for (;;) {
        *model = (Pretrained){.trained_here = true};
        char *before = resolve_checkpoint(path, AS_MODEL);
        const bool ok = open_checkpoint(path, model, error);
        char *after = ok ? NULL : resolve_checkpoint(path, AS_MODEL);
        const bool has_moved = before && after && strcmp(before, after) != 0;
        free(before);
        free(after);
        if (!has_moved)
            return ok;
        pretrained_close(model);
    }
}

static bool is_trained_here(const char *path) {
    char *checkpoint = resolve_checkpoint(path, TO_RESUME);
    const bool is_resolved = checkpoint != NULL;
    free(checkpoint);
    return is_resolved || folder_has(path, STATE_FILE);
}

static ModelTensors tensors_of(const Pretrained *model) {
    return (ModelTensors){&model->tensors, model->weights_path, model->from_fairseq};
}

static bool read_config(Pretrained *model, Error *error) {
    ModelConfig *config = &model->config;
    *config = default_model_config();
    if (!find_objective(tensors_of(model), config, error))
        return false;
    if (model->from_fairseq) {
        if (!read_fairseq_config(pickled_root(model), config, &model->normalize, error) ||
            !accept_model_config(config, error))
            return FAIL_IN(error, "%s", model->weights_path);
        return true;
    }
    if (!read_transformers_config(model->folder, config, error) ||
        !read_transformers_preprocessor(model->folder, &model->normalize, &model->normalize_is_assumed,
                                        error))
        return false;
    return accept_model_config(config, error) || FAIL_IN(error, "%s/" MODEL_CONFIG_FILE, model->folder);
}

static bool open_published(const char *path, Pretrained *model, Error *error) {
    if (!find_weights(path, &model->weights_path, error) ||
        !tensor_set_open(model->weights_path, &model->tensors, error))
        return false;
    model->folder = path_parent(model->weights_path);
    model->path = copy_string(is_folder(path) ? model->folder : path);
    model->from_fairseq = is_fairseq_checkpoint(pickled_root(model));
    return read_config(model, error);
}

static bool read_vocabulary(Pretrained *model, Error *error) {
    const int64_t count = model->config.classes;
    if (!model->from_fairseq)
        return read_transformers_vocabulary(model->folder, count, &model->vocabulary, error);
    return read_fairseq_vocabulary(pickled_root(model), model->folder, count, &model->vocabulary, error) ||
           FAIL_IN(error, "%s", model->path);
}

bool pretrained_open(const char *path, Pretrained *model, Error *error) {
    *model = (Pretrained){0};
    if (!(is_trained_here(path) ? open_trained(path, model, error) : open_published(path, model, error)))
        return false;
    const bool ok = match_tensors(tensors_of(model), &model->config, &model->match, error) &&
                    (!is_recogniser(&model->config) || read_vocabulary(model, error));
    if (!model->trained_here && lists_phones(&model->vocabulary))
        model->vocabulary.kind = TOKENS_PHONES;
    model->config.blank = model->vocabulary.blank;
    model->vocabulary.spelling.verbatim |= was_set(model, "data.verbatim"); /* older ones say so only there */
    return ok;
}

void pretrained_close(Pretrained *model) {
    json_decref(model->state);
    tensor_match_free(&model->match);
    tensor_set_close(&model->tensors);
    vocabulary_free(&model->vocabulary);
    free(model->path);
    free(model->folder);
    free(model->weights_path);
    *model = (Pretrained){0};
}

bool pretrained_read_entry(const Pretrained *model, const Parameters *parameters, int64_t index,
                           uint64_t seed, float *flat, Error *error) {
    if (index == 0 && model->normalize_is_assumed)
        log_warning("%s has no " PREPROCESSOR_CONFIG_FILE
                    ", so the model is taken to expect normalised audio, "
                    "as is transformers' default",
                    model->folder);
    if (index == 0 && model->is_earlier_best)
        log_note("the run's best checkpoint is used, which is not its last: %s", model->path);
    return read_matched_tensor(&model->match, parameters, index, seed, flat, error);
}

bool pretrained_read(const Pretrained *model, const Parameters *parameters, uint64_t seed, float *flat,
                     Error *error) {
    for (int64_t i = 0; i < parameters->entry_count; i++)
        if (!pretrained_read_entry(model, parameters, i, seed, flat, error))
            return false;
    return true;
}

void log_tensor_names(const char *label, const StringList *names, const char *remark) {
    if (names->count == 0)
        return;
    Text text = {0};
    for (int64_t i = 0; i < min64(names->count, NAMES_TO_SHOW); i++)
        text_append(&text, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > NAMES_TO_SHOW)
        text_append(&text, " and %" PRId64 " more", names->count - NAMES_TO_SHOW);
    log_info("%-8s %" PRId64 " tensor%s%s: %s", label, names->count, plural(names->count), remark,
             text.chars);
    free(text.chars);
}

void pretrained_describe(const Pretrained *model, const Parameters *parameters) {
    const TensorMatch *match = &model->match;
    StringList by_source[SOURCE_KIND_COUNT] = {0};
    for (int64_t i = parameters->entry_count - 1; i >= 0; i--) {
        const char *name = parameters->entries[i].name;
        string_list_take(&by_source[source_of(match, name).kind], copy_string(name));
    }
    log_info("loaded   %" PRId64 " tensors of %s", by_source[SOURCE_FILE].count, model->weights_path);
    log_tensor_names("ignored", &match->ignored, "");
    log_tensor_names("new", &by_source[SOURCE_SEED], ", initialised from the seed");
    log_tensor_names("new", &by_source[SOURCE_IDENTITY], ", the identity that fairseq leaves out");
    for (int kind = 0; kind < SOURCE_KIND_COUNT; kind++)
        string_list_free(&by_source[kind]);
}
