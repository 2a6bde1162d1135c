#include "model/files/tensor_match.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "model/files/parameter_files.h"
#include "model/files/tensor_names.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TOKENS = 1 << 20 };

typedef struct {
    const TensorSet *set;
    const char *path;
    json_t *unclaimed; /* the index of a tensor, by its standard name */
    TensorMatch *match;
    char *wrapper; /* the prefix of its names, or NULL */
} Matcher;

static bool find_wrapper(Matcher *m, bool from_fairseq, Error *error) {
    const char *first = NULL;
    for (int64_t i = 0; i < m->set->count; i++) {
        const char *name = m->set->items[i].name;
        char *prefix = wrapper_prefix(name, from_fairseq);
        if (prefix && !first) {
            first = name;
            m->wrapper = prefix;
            continue;
        }
        const bool is_another = prefix && strcmp(prefix, m->wrapper) != 0;
        free(prefix);
        if (is_another)
            return FAIL(error, "%s holds two networks, with %s and %s; save one of them alone", m->path,
                        first, name);
    }
    return true;
}

static bool list_names(Matcher *m, bool from_fairseq, const Objective *objective, Error *error) {
    for (int64_t i = 0; i < m->set->count; i++) {
        char *name =
            standard_name(m->set->items[i].name, m->wrapper ? m->wrapper : "", from_fairseq, objective);
        const json_t *earlier = json_object_get(m->unclaimed, name);
        if (!earlier)
            json_object_set_new_nocheck(m->unclaimed, name, json_integer(i));
        free(name);
        if (earlier)
            return FAIL(error, "%s has one tensor twice, as %s and %s", m->path,
                        m->set->items[json_integer_value(earlier)].name, m->set->items[i].name);
    }
    return true;
}

static const NamedTensor *claim(Matcher *m, const char *name) {
    const json_t *index = json_object_get(m->unclaimed, name);
    const NamedTensor *tensor = index ? &m->set->items[json_integer_value(index)] : NULL;
    json_object_del(m->unclaimed, name);
    return tensor;
}

static bool check_tensor(const NamedTensor *tensor, const int64_t *shape, int64_t axes, Error *error) {
    return check_stored_floats(&tensor->stored, tensor->name, shape, axes, error) ||
           FAIL_IN(error, "%s", tensor->file->path);
}

static bool are_finite(const float *values, int64_t count) {
    bool finite = true;
    for (int64_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

static bool check_finite(const NamedTensor *tensor, const float *values, Error *error) {
    return are_finite(values, tensor->stored.count) ||
           FAIL(error, "%s: %s holds NaN or infinity", tensor->file->path, tensor->name);
}

static bool load_floats(const NamedTensor *tensor, float **values, Error *error) {
    StoredTensor stored;
    *values = NEW(float, tensor->stored.count);
    if (!load_tensor(tensor, &stored, error))
        return false;
    for (int64_t i = 0; i < stored.count; i++)
        (*values)[i] = (float)stored_value(&stored, i);
    return true;
}

bool read_floats(const NamedTensor *tensor, float **values, Error *error) {
    return load_floats(tensor, values, error) && check_finite(tensor, *values, error);
}

/* A model that was fine-tuned without masks never uses its mask embedding, which may be anything. */
static bool drop_if_unusable(TensorMatch *match, ParameterSource *source, Error *error) {
    float *values;
    const bool ok = load_floats(source->tensor, &values, error);
    if (ok && !are_finite(values, source->tensor->stored.count)) {
        string_list_take(&match->ignored, format_string("%s (not finite)", source->tensor->name));
        *source = (ParameterSource){SOURCE_SEED};
    }
    free(values);
    return ok;
}

static bool match_entry(Matcher *m, int64_t index, bool may_be_identity, Error *error) {
    TensorMatch *match = m->match;
    const Weights *weights = match->parameters.weights;
    const ParameterEntry *entry = &match->parameters.entries[index];
    const bool is_mask = entry->owner == &weights->mask_embedding;
    ParameterSource *source = &match->sources[index];
    *source = (ParameterSource){SOURCE_FILE, claim(m, entry->name)};
    if (source->tensor)
        return check_tensor(source->tensor, entry->shape, entry->axes, error) &&
               (!is_mask || match->has_objective || drop_if_unusable(match, source, error));
    const Affine *projection = &weights->feature_projection;
    if (may_be_identity && (entry->owner == &projection->weight || entry->owner == &projection->bias))
        source->kind = SOURCE_IDENTITY;
    else if (is_mask || (!is_in_network(entry->name) && !match->has_objective))
        source->kind = SOURCE_SEED;
    else
        return FAIL(error, "%s has no tensor %s, which the model's config needs", m->path, entry->name);
    return true;
}

static bool has_any_objective(const Matcher *m) {
    const Parameters *parameters = &m->match->parameters;
    for (int64_t i = 0; i < parameters->entry_count; i++) {
        const char *name = parameters->entries[i].name;
        if (!is_in_network(name) && json_object_get(m->unclaimed, name))
            return true;
    }
    return false;
}

static bool match_ctc_head(Matcher *m, int64_t width, Error *error) {
    const NamedTensor *weight = m->match->ctc_weight = claim(m, CTC_WEIGHT);
    const NamedTensor *bias = m->match->ctc_bias = claim(m, CTC_BIAS);
    if (!weight || !bias)
        return weight == bias || FAIL(error, "%s has no tensor %s", m->path, weight ? CTC_BIAS : CTC_WEIGHT);
    const int64_t shape[] = {max64(1, min64(bias->stored.count, MAX_TOKENS)), width};
    return check_tensor(bias, shape, 1, error) && check_tensor(weight, shape, 2, error);
}

static bool set_rest_aside(Matcher *m, Error *error) {
    const char *name;
    const json_t *index;
    json_object_foreach (m->unclaimed, name, index) {
        const NamedTensor *tensor = &m->set->items[json_integer_value(index)];
        if (is_in_network(name))
            return FAIL(error, "%s has the tensor %s, for which the model's config has no place",
                        tensor->file->path, tensor->name);
        string_list_take(&m->match->ignored, copy_string(tensor->name));
    }
    return true;
}

bool match_tensors(const TensorSet *set, const char *path, const ModelConfig *config, bool from_fairseq,
                   TensorMatch *match, Error *error) {
    *match =
        (TensorMatch){.parameters = parameters_declare(config, objective_of(config)->head.declare, TYPE_F32)};
    match->sources = NEW(ParameterSource, match->parameters.entry_count);
    Matcher m = {set, path, json_object(), match};
    bool ok =
        find_wrapper(&m, from_fairseq, error) && list_names(&m, from_fairseq, objective_of(config), error);
    match->has_objective = has_any_objective(&m);
    for (int64_t i = match->parameters.entry_count - 1; ok && i >= 0; i--) /* in the order of forward */
        ok = match_entry(&m, i, from_fairseq && config->conv_dim == config->encoder_embed_dim, error);
    ok = ok && match_ctc_head(&m, config->encoder_embed_dim, error) && set_rest_aside(&m, error);
    json_decref(m.unclaimed);
    free(m.wrapper);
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
    return check_finite(tensor, flat + entry->offset, error);
}

ParameterSource source_of(const TensorMatch *match, const char *name) {
    const int64_t index = parameter_index(&match->parameters, name);
    if (index >= 0)
        return match->sources[index];
    const NamedTensor *tensor = strcmp(name, CTC_WEIGHT) == 0 ? match->ctc_weight
                                : strcmp(name, CTC_BIAS) == 0 ? match->ctc_bias
                                                              : NULL;
    return (ParameterSource){tensor ? SOURCE_FILE : SOURCE_SEED, tensor};
}

void ignore_ctc_head(TensorMatch *match) {
    if (!match->ctc_weight)
        return;
    string_list_take(&match->ignored, copy_string(match->ctc_weight->name));
    string_list_take(&match->ignored, copy_string(match->ctc_bias->name));
    match->ctc_weight = match->ctc_bias = NULL;
}

static int64_t network_size(const Parameters *parameters) {
    int64_t count = 0;
    for (int64_t i = 0; i < parameters->entry_count; i++)
        count += is_in_network(parameters->entries[i].name);
    return count;
}

bool read_matched_tensors(const TensorMatch *match, const Parameters *parameters, uint64_t seed, float *flat,
                          Error *error) {
    if (network_size(parameters) != network_size(&match->parameters))
        return FAIL(error, "the model's architecture is not the run's");
    for (int64_t i = 0; i < parameters->entry_count; i++) {
        const ParameterEntry *entry = &parameters->entries[i];
        const ParameterSource source = source_of(match, entry->name);
        activity_pulse();
        if (source.kind == SOURCE_SEED)
            parameter_draw(parameters, i, seed, flat);
        else if (source.kind == SOURCE_IDENTITY)
            fill_identity(entry, flat + entry->offset);
        else if (!read_entry(source.tensor, entry, flat, error))
            return false;
    }
    return true;
}
