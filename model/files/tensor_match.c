#include "model/files/tensor_match.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "model/families.h"
#include "model/files/parameter_files.h"
#include "model/files/tensor_names.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CLASSES = 1 << 20 };

typedef struct {
    ModelTensors file;
    json_t *unclaimed; /* the index of a tensor, by its standard name */
} Matcher;

/* The prefix stays NULL if there is no network. */
static bool find_network(ModelTensors file, char **prefix, Error *error) {
    const char *first = NULL;
    for (int64_t i = 0; i < file.set->count; i++) {
        const char *name = file.set->items[i].name;
        char *own = network_prefix(name);
        if (own && !first) {
            first = name;
            *prefix = own;
            continue;
        }
        const bool is_another = own && strcmp(own, *prefix) != 0;
        free(own);
        if (is_another)
            return FAIL(error, "%s holds two networks, with %s and %s; save one of them alone", file.path,
                        first, name);
    }
    return true;
}

static bool list_names(Matcher *m, const ModelConfig *config, Error *error) {
    const TensorSet *set = m->file.set;
    char *prefix = NULL;
    bool ok = find_network(m->file, &prefix, error);
    const Naming naming = {prefix ? prefix : "", family_of(config)->prefix, m->file.from_fairseq};
    for (int64_t i = 0; ok && i < set->count; i++) {
        char *name = standard_name(set->items[i].name, naming);
        const json_t *earlier = json_object_get(m->unclaimed, name);
        if (earlier)
            ok = FAIL(error, "%s has one tensor twice, as %s and %s", m->file.path,
                      set->items[json_integer_value(earlier)].name, set->items[i].name);
        json_object_set_new_nocheck(m->unclaimed, name, json_integer(i));
        free(name);
    }
    free(prefix);
    return ok;
}

static const NamedTensor *look_up(const Matcher *m, const char *name) {
    const json_t *index = json_object_get(m->unclaimed, name);
    return index ? &m->file.set->items[json_integer_value(index)] : NULL;
}

/* Under the config's objective, for as many classes as the file has. */
static Parameters declare_for(const Matcher *m, ModelConfig *config) {
    const Objective *objective = objective_of(config);
    if (objective->needs.targets != TARGETS_NONE) {
        const NamedTensor *tensor = look_up(m, objective->spellings->class_tensor);
        config->classes = tensor ? max64(1, min64(tensor->stored.count, MAX_CLASSES)) : 1;
    }
    return parameters_declare(config, objective->head.declare, TYPE_F32);
}

static bool has_any_of_head(const Matcher *m, const Parameters *parameters) {
    for (const ParameterEntry *entry = parameters->entries; is_in_head(parameters, entry); entry++)
        if (look_up(m, entry->name))
            return true;
    return false;
}

bool find_objective(ModelTensors file, ModelConfig *config, Error *error) {
    Matcher m = {file, json_object()};
    const bool ok = list_names(&m, config, error);
    ModelConfig trial = *config;
    for (ObjectiveType type = 0; ok && OBJECTIVES[type]; type++) {
        set_objective(&trial, type);
        Parameters parameters = declare_for(&m, &trial);
        if (has_any_of_head(&m, &parameters))
            set_objective(config, type);
        parameters_destroy(&parameters, NULL);
    }
    json_decref(m.unclaimed);
    return ok;
}

static bool check_tensor(const NamedTensor *tensor, const int64_t *shape, int64_t axes, Error *error) {
    return check_stored_floats(&tensor->stored, tensor->name, shape, axes, error) ||
           FAIL_IN(error, "%s", tensor->file->path);
}

/* A model that was fine-tuned without masks never uses its mask embedding, which may be anything. */
static bool drop_if_unusable(TensorMatch *match, ParameterSource *source, Error *error) {
    StoredTensor stored;
    if (!load_tensor(source->tensor, &stored, error))
        return false;
    for (int64_t i = 0; source->tensor && i < stored.count; i++)
        if (!isfinite((float)stored_value(&stored, i))) {
            string_list_take(&match->ignored, format_string("%s (not finite)", source->tensor->name));
            *source = (ParameterSource){SOURCE_SEED};
        }
    return true;
}

static bool match_entry(Matcher *m, const ModelConfig *config, TensorMatch *match, int64_t index,
                        Error *error) {
    const Weights *weights = match->parameters.weights;
    const ParameterEntry *entry = &match->parameters.entries[index];
    const bool is_mask = entry->owner == &weights->mask_embedding,
               needs_mask = match->has_head && needs_of(config).reads_only_masked;
    ParameterSource *source = &match->sources[index];
    *source = (ParameterSource){SOURCE_FILE, look_up(m, entry->name)};
    json_object_del(m->unclaimed, entry->name);
    if (source->tensor)
        return check_tensor(source->tensor, entry->shape, entry->axes, error) &&
               (!is_mask || needs_mask || drop_if_unusable(match, source, error));
    const Affine *projection = &weights->feature_projection;
    if (m->file.from_fairseq && config->conv_dim == config->encoder_embed_dim &&
        (entry->owner == &projection->weight || entry->owner == &projection->bias))
        source->kind = SOURCE_IDENTITY;
    else if (is_mask || (is_in_head(&match->parameters, entry) && !match->has_head))
        source->kind = SOURCE_SEED;
    else
        return FAIL(error, "%s has no tensor %s, which the model's config needs", m->file.path, entry->name);
    return true;
}

static bool set_rest_aside(Matcher *m, const ModelConfig *config, StringList *ignored, Error *error) {
    const char *name;
    const json_t *index;
    json_object_foreach (m->unclaimed, name, index) {
        const NamedTensor *tensor = &m->file.set->items[json_integer_value(index)];
        if (starts_with(name, family_of(config)->prefix))
            return FAIL(error, "%s has the tensor %s, for which the model's config has no place",
                        tensor->file->path, tensor->name);
        string_list_take(ignored, copy_string(tensor->name));
    }
    return true;
}

bool match_tensors(ModelTensors file, ModelConfig *config, TensorMatch *match, Error *error) {
    Matcher m = {file, json_object()};
    bool ok = list_names(&m, config, error);
    *match = (TensorMatch){.parameters = declare_for(&m, config)};
    match->sources = NEW(ParameterSource, match->parameters.entry_count);
    match->has_head = has_any_of_head(&m, &match->parameters);
    for (int64_t i = match->parameters.entry_count - 1; ok && i >= 0; i--) /* in the order of forward */
        ok = match_entry(&m, config, match, i, error);
    ok = ok && set_rest_aside(&m, config, &match->ignored, error);
    json_decref(m.unclaimed);
    return ok;
}

void tensor_match_free(TensorMatch *match) {
    parameters_destroy(&match->parameters, NULL);
    free(match->sources);
    string_list_free(&match->ignored);
    *match = (TensorMatch){0};
}

/* Of a square weight or its bias. */
static void fill_identity(const ParameterEntry *entry, float *values) {
    for (int64_t i = 0; i < entry->count; i++)
        values[i] = entry->axes == 2 && i % (entry->shape[1] + 1) == 0 ? 1.0F : 0.0F;
}

static bool read_entry(const NamedTensor *tensor, const ParameterEntry *entry, float *flat, Error *error) {
    StoredTensor stored;
    if (!check_tensor(tensor, entry->shape, entry->axes, error) || !load_tensor(tensor, &stored, error))
        return false;
    place_parameter(entry, &stored, flat);
    release_tensor(tensor);
    int is_finite = true;
#pragma omp parallel for schedule(static) reduction(& : is_finite)
    for (int64_t i = 0; i < entry->count; i++)
        is_finite &= isfinite(flat[entry->offset + i]) != 0;
    return is_finite || FAIL(error, "%s: %s holds NaN or infinity", tensor->file->path, tensor->name);
}

/* A head may have more classes than the file's. Each new row is the mean of the others, so its logit is the
 * mean of theirs, and wins no frame until it has learnt to. */
static bool read_and_grow(const NamedTensor *tensor, const ParameterEntry *stored,
                          const ParameterEntry *entry, float *flat, Error *error) {
    ParameterEntry known = *entry;
    const int64_t width = entry->count / entry->shape[0], rows = min64(stored->shape[0], entry->shape[0]);
    known.shape[0] = rows;
    known.count = rows * width;
    if (!read_entry(tensor, &known, flat, error))
        return false;
    float *values = flat + entry->offset;
    for (int64_t column = 0; rows < entry->shape[0] && column < width; column++) {
        double sum = 0;
        for (int64_t row = 0; row < rows; row++)
            sum += values[row * width + column];
        for (int64_t row = rows; row < entry->shape[0]; row++)
            values[row * width + column] = (float)(sum / (double)rows);
    }
    return true;
}

/* Among the match's entries, or −1. */
static int64_t place_of(const TensorMatch *match, const char *name) {
    int64_t i = match->parameters.entry_count - 1;
    while (i >= 0 && strcmp(match->parameters.entries[i].name, name) != 0)
        i--;
    return i;
}

ParameterSource source_of(const TensorMatch *match, const char *name) {
    const int64_t place = place_of(match, name);
    return place >= 0 ? match->sources[place] : (ParameterSource){SOURCE_SEED};
}

void ignore_head(TensorMatch *match) {
    for (int64_t i = 0; match->has_head && is_in_head(&match->parameters, &match->parameters.entries[i]);
         i++) {
        string_list_take(&match->ignored, copy_string(match->sources[i].tensor->name));
        match->sources[i] = (ParameterSource){SOURCE_SEED};
    }
    match->has_head = false;
}

bool read_matched_tensor(const TensorMatch *match, const Parameters *parameters, int64_t index, uint64_t seed,
                         float *flat, Error *error) {
    const ParameterEntry *entry = &parameters->entries[index];
    const ParameterSource source = source_of(match, entry->name);
    activity_pulse();
    if (source.kind == SOURCE_SEED)
        parameter_draw(parameters, index, seed, flat);
    else if (source.kind == SOURCE_IDENTITY)
        fill_identity(entry, flat + entry->offset);
    return source.kind != SOURCE_FILE ||
           read_and_grow(source.tensor, &match->parameters.entries[place_of(match, entry->name)], entry, flat,
                         error);
}
