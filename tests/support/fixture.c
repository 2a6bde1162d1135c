#include "tests/support/fixture.h"

#include "base/alloc.h"
#include "model/objectives/registry.h"
#include "src/selftest/mirror.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

StringList list_fixtures(const char *objective) {
    const bool is_ctc = strcmp(objective, "ctc") == 0;
    const char *folder = getenv(is_ctc ? "W2V_CTC_FIXTURES" : "W2V_FIXTURES");
    if (!folder)
        folder = is_ctc ? SOURCE_DIR "/tests/data/ctc-fixtures" : SOURCE_DIR "/tests/data/fixtures";
    StringList names, paths = {0};
    Error error;
    cr_assert(list_folder(folder, &names, &error), "%s", error.message);
    for (int64_t i = 0; i < names.count; i++) {
        const char *extension = strrchr(names.items[i], '.');
        if (extension && strcmp(extension, ".safetensors") == 0)
            string_list_take(&paths, path_join(folder, names.items[i]));
    }
    string_list_free(&names);
    cr_assert(paths.count > 0, "%s holds no fixtures", folder);
    return paths;
}

/* fairseq's options have our keys' names, so each goes to whichever section has it. */
static void apply_option(Settings *settings, const char *key, const json_t *value) {
    static const char *const SECTIONS[] = {"model", "objective", "optimizer"};
    char *text =
        json_is_string(value) ? copy_string(json_string_value(value)) : json_dumps(value, JSON_ENCODE_ANY);
    for (int64_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        char *name = format_string("%s.%s", SECTIONS[i], key);
        Error error;
        cr_assert(settings_set(settings, name, text, &error) || strstr(error.message, "unknown setting"),
                  "%s", error.message);
        free(name);
    }
    free(text);
}

void fixture_open(Fixture *fixture, const char *path, const char *objective) {
    Error error;
    cr_assert(safetensors_open(path, &fixture->file, &error), "%s", error.message);
    const json_t *text = json_object_get(json_object_get(fixture->file.header, "__metadata__"), "config");
    json_t *config = json_loads(json_string_value(text), 0, NULL);
    cr_assert(config, "%s has no config", path);

    settings_default(&fixture->settings);
    ModelConfig *model = &fixture->settings.model;
    model->dropout = model->attention_dropout = model->dropout_input = model->dropout_features = 0;
    model->encoder_layerdrop = 0;
    model->normalize_epsilon = 1e-5; /* fairseq's */
    cr_assert(settings_set(&fixture->settings, "objective.type", objective, &error), "%s", error.message);
    if (is_recogniser(model)) {
        model->feature_grad_mult = 0;
        fixture->settings.optimizer.schedule = SCHEDULE_TRI_STAGE;
        model->classes = json_integer_value(json_object_get(config, "vocab_size"));
    }
    const char *key;
    const json_t *value;
    json_object_foreach (config, key, value)
        apply_option(&fixture->settings, key, value);
    model->objective.diversity_weight =
        json_number_value(json_array_get(json_object_get(config, "loss_weights"), 0));
    model->objective.penalty_weight =
        json_number_value(json_array_get(json_object_get(config, "loss_weights"), 1));
    fixture->settings.data.normalize = json_is_true(json_object_get(config, "normalize"));
    fixture->training = json_is_true(json_object_get(config, "training"));
    fixture->padded = json_is_true(json_object_get(config, "enable_padding"));
    json_decref(config);

    const StoredTensor losses = fixture_tensor(fixture, "stat.loss");
    fixture->updates = losses.shape[0];
    fixture->micro_batches = losses.shape[1];
}

StoredTensor fixture_tensor(const Fixture *fixture, const char *format, ...) {
    char name[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    StoredTensor tensor;
    Error error;
    cr_assert(safetensors_get(&fixture->file, name, &tensor, &error), "%s", error.message);
    return tensor;
}

double *stored_values(StoredTensor tensor) {
    double *values = NEW(double, tensor.count);
    for (int64_t i = 0; i < tensor.count; i++)
        values[i] = stored_value(&tensor, i);
    return values;
}

float *fixture_parameters(const Fixture *fixture, const char *prefix, const Parameters *parameters) {
    const FlatSection section = {prefix, NEW(float, parameters->length)};
    Error error;
    cr_assert(read_parameter_file(fixture->file.path, parameters, &section, 1, &error), "%s", error.message);
    return section.flat;
}

void expect_within(const Fixture *fixture, const char *what, double error, double limit) {
    cr_expect(error <= limit, "%s: %s is off by %g; the limit is %g", fixture->file.path, what, error, limit);
}

void expect_value(const Fixture *fixture, const char *name, int64_t index, double found, double limit) {
    const StoredTensor stored = fixture_tensor(fixture, "%s", name);
    const double expected = stored_value(&stored, index);
    expect_within(fixture, name, relative_error(&found, &expected, 1), limit);
}

void expect_parameters(const Fixture *fixture, const Model *model, const char *prefix, Tensor flat,
                       double scale, const float *start, Limits limits) {
    const bool exact = model->device->compute_type == TYPE_F32;
    const Parameters *parameters = &model->parameters;
    float *stored = fixture_parameters(fixture, prefix, parameters);
    double *found = tensor_values(model->device, flat), *expected = NEW(double, parameters->length);
    for (int64_t i = 0; i < parameters->length; i++) {
        found[i] = scale * found[i] - (start ? start[i] : 0);
        expected[i] = (double)stored[i] - (start ? start[i] : 0);
    }
    if (!exact)
        expect_within(fixture, "the gradient", relative_error(found, expected, parameters->length),
                      BF16_GRADIENT_LIMIT);
    for (int64_t i = 0; exact && i < parameters->entry_count; i++) {
        const ParameterEntry *e = &parameters->entries[i];
        char *name = format_string("%s%s", prefix, e->name);
        const bool shift_only =
            strstr(name, "k_proj.bias") ||
            (strstr(name, "conv_layers.0.conv.bias") && model->config.extractor_mode == EXTRACTOR_GROUP_NORM);
        for (int64_t j = e->offset; shift_only && j < e->offset + e->count; j++)
            expect_within(fixture, name, fabs(found[j] - expected[j]), limits.shift_only);
        if (!shift_only)
            expect_within(fixture, name, relative_error(found + e->offset, expected + e->offset, e->count),
                          limits.relative);
        free(name);
    }
    free(stored);
    free(found);
    free(expected);
}
