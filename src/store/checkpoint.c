#include "src/store/checkpoint.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "model/files/parameter_files.h"
#include "model/files/transformers_config.h"
#include "model/files/vocabulary_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FIRST_MOMENTS "exp_avg."
#define SECOND_MOMENTS "exp_avg_sq."
#define KEEP_IS_OVERRIDE "keep_checkpoints_is_override"

static Label valid_key(const Score *score, int statistic) {
    Label key;
    snprintf(key.chars, sizeof key.chars, "valid_%s", score->statistics[statistic].name);
    return key;
}

static json_t *state_json(const CheckpointState *state) {
    const DataPosition *position = &state->progress.position;
    int64_t buckets = MAX_BUCKETS;
    while (buckets > 0 && position->taken[buckets - 1] == 0)
        buckets--;
    json_t *taken = json_array();
    for (int64_t i = 0; i < buckets; i++)
        json_array_append_new(taken, json_integer(position->taken[i]));
    json_t *json = json_pack("{s:i, s:I}", "format_version", CHECKPOINT_FORMAT, "update",
                             (json_int_t)state->progress.update);
    for (int i = 0; state->valid.statistics[i].name; i++)
        if (state->valid.statistics[i].decides_best)
            json_object_set_new(json, valid_key(&state->valid, i).chars,
                                json_number_or_null(state->valid.values[i]));
    const ValidationRecord *validation = &state->validation;
    json_object_set_new(json, "validation",
                        json_pack("{s:o, s:I, s:b}", "fingerprint", json_hash(validation->fingerprint),
                                  "most_clips", (json_int_t)validation->most_clips, "is_owed",
                                  validation->is_owed));
    json_object_set_new(json, KEEP_IS_OVERRIDE,
                        json_boolean(giver_of(&state->settings, KEEP_SETTING) == GIVEN_BY_OVERRIDE));
    json_object_set_new(json, "precision", json_string(precision_name(state->precision)));
    json_object_set_new(json, "running", running_figures_json(&state->running));
    json_object_update_new(json, json_pack("{s:{s:I, s:o}, s:o, s:{}, s:o}", "data_position", "attempt",
                                           (json_int_t)position->attempt, "taken", taken, "corpus",
                                           stamp_json(&state->corpus), "checksums", "settings",
                                           settings_json(&state->settings)));
    return json;
}

/* Muon keeps one moment of a matrix. */
static FlatSection second_moments(float *flat, OptimizerType optimizer) {
    return (FlatSection){SECOND_MOMENTS, flat, .lacks_hidden_matrices = optimizer == OPTIMIZER_MUON};
}

int64_t checkpoint_values(const Parameters *parameters, OptimizerType optimizer) {
    int64_t count = 2 * parameters->count;
    for (int64_t i = 0; i < parameters->entry_count; i++)
        if (is_in_section(second_moments(NULL, optimizer), &parameters->entries[i]))
            count += parameters->entries[i].count;
    return count;
}

static bool write_files(const char *folder, const CheckpointState *state, const Parameters *parameters,
                        Snapshot snapshot, Error *error) {
    const ModelConfig *config = &state->settings.model;
    const FlatSection weights = {"", snapshot.weights};
    const FlatSection moments[] = {{FIRST_MOMENTS, snapshot.first_moments},
                                   second_moments(snapshot.second_moments, state->settings.optimizer.type)};
    return write_parameter_file(in_folder(folder, WEIGHTS_FILE).chars, parameters, &weights, 1, error) &&
           write_parameter_file(in_folder(folder, MOMENTS_FILE).chars, parameters, moments, COUNT_OF(moments),
                                error) &&
           write_transformers_configs(folder, transformers_model_json(config), config,
                                      state->settings.data.normalize, error) &&
           (!snapshot.vocabulary || write_vocabulary(folder, snapshot.vocabulary, error)) &&
           write_text_file(in_folder(folder, SPLIT_FILE).chars, snapshot.split, error) &&
           state_file_write(folder, state_json(state), error);
}

/* A run's folder that has gone with its mount must not be made again in what lies beneath. */
static bool make_empty_folder(const char *path, Error *error) {
    char *checkpoints = path_parent(path);
    mkdir(checkpoints, 0777);
    free(checkpoints);
    return remove_tree(path, error) &&
           (mkdir(path, 0777) == 0 || FAIL_ERRNO(error, errno, "cannot create the folder %s", path));
}

static bool keep_metrics(const char *folder, const char *lines, Error *error) {
    return !*lines || write_text_file(in_folder(folder, UNWRITTEN_METRICS_FILE).chars, lines, error);
}

bool checkpoint_write(const char *folder, const CheckpointState *state, const Parameters *parameters,
                      Snapshot snapshot, const char *unwritten_metrics, Error *error) {
    char *partial = format_string("%s" PARTIAL_SUFFIX, folder);
    const bool ok = make_empty_folder(partial, error) && keep_metrics(partial, unwritten_metrics, error) &&
                    write_files(partial, state, parameters, snapshot, error) &&
                    rename_durably(partial, folder, error);
    Error ignored;
    remove_tree(partial, &ignored);
    free(partial);
    return ok;
}

bool checkpoint_amend(const char *folder, const CheckpointState *state, const char *unwritten_metrics,
                      Error *error) {
    return keep_metrics(folder, unwritten_metrics, error) &&
           state_file_replace(folder, state_json(state), error);
}

static ValidationRecord validation_record_from(const json_t *json) {
    ValidationRecord record = {.most_clips = json_integer_value(json_object_get(json, "most_clips")),
                               .is_owed = json_is_true(json_object_get(json, "is_owed"))};
    json_hash_value(json_object_get(json, "fingerprint"), &record.fingerprint);
    return record;
}

bool checkpoint_state_from(json_t *json, CheckpointState *state, Error *error) {
    json_int_t update, attempt;
    json_t *taken, *corpus, *settings;
    *state = (CheckpointState){0};
    if (json_unpack(json, "{s:I, s:{s:I, s:o}, s:o, s:o}", "update", &update, "data_position", "attempt",
                    &attempt, "taken", &taken, "corpus", &corpus, "settings", &settings) != 0 ||
        json_array_size(taken) > MAX_BUCKETS || !stamp_from_json(corpus, &state->corpus))
        return FAIL(error, "a field is missing or malformed");
    state->progress = (Progress){update, {.attempt = attempt}};
    for (size_t i = 0; i < json_array_size(taken); i++)
        state->progress.position.taken[i] = json_integer_value(json_array_get(taken, i));
    state->has_split = state_lists_file(json, SPLIT_FILE);
    state->validation = validation_record_from(json_object_get(json, "validation"));
    state->running = running_figures_from(json_object_get(json, "running"));
    const char *precision = json_string_value(json_object_get(json, "precision"));
    state->precision =
        precision && strcmp(precision, precision_name(PRECISION_BF16)) == 0 ? PRECISION_BF16 : PRECISION_FP32;
    if (!settings_from_json(&state->settings, settings, error))
        return false;
    if (json_is_false(json_object_get(json, KEEP_IS_OVERRIDE)))
        set_giver(&state->settings, KEEP_SETTING, GIVEN_IN_CONFIG);
    state->valid.statistics = statistics_of(&state->settings.model);
    for (int i = 0; state->valid.statistics[i].name; i++)
        state->valid.values[i] = json_number_or_nan(json_object_get(json, valid_key(&state->valid, i).chars));
    return true;
}

bool checkpoint_open(const char *folder, Verification verification, CheckpointState *state, Error *error) {
    json_t *json;
    bool ok = state_file_read(folder, verification, &json, error);
    if (ok && !checkpoint_state_from(json, state, error))
        ok = FAIL_IN(error, "%s/" STATE_FILE, folder);
    json_decref(json);
    return ok;
}

/* A state that matches its checksum and is not understood has settings that this release lacks. */
bool is_from_later_release(const char *folder) {
    json_t *json;
    CheckpointState state;
    Error ignored;
    const bool is_later = state_file_read(folder, VERIFY_STATE, &json, &ignored)
                              ? !checkpoint_state_from(json, &state, &ignored)
                              : state_format(json) > CHECKPOINT_FORMAT;
    json_decref(json);
    return is_later;
}

bool checkpoint_read_split(const char *folder, const CheckpointState *state, SplitRecord *record,
                           Error *error) {
    *record = (SplitRecord){SPLIT_IS_UNRECORDED};
    const bool ok = !state->has_split || split_read(in_folder(folder, SPLIT_FILE).chars, record, error);
    record->is_unclean = state->corpus.is_unclean;
    return ok;
}

bool checkpoint_read_weights(const char *folder, const Parameters *parameters, float *weights, Error *error) {
    return read_parameter_file(in_folder(folder, WEIGHTS_FILE).chars, parameters, &(FlatSection){"", weights},
                               1, error);
}

bool checkpoint_read_moments(const char *folder, const Parameters *parameters, OptimizerType optimizer,
                             Snapshot snapshot, Error *error) {
    const FlatSection moments[] = {{FIRST_MOMENTS, snapshot.first_moments},
                                   second_moments(snapshot.second_moments, optimizer)};
    return read_parameter_file(in_folder(folder, MOMENTS_FILE).chars, parameters, moments, COUNT_OF(moments),
                               error);
}
