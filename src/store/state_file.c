#include "src/store/state_file.h"

#include "base/files.h"
#include "model/files/transformers_config.h"
#include "model/files/vocabulary_files.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const char *const FILES[] = {WEIGHTS_FILE, MODEL_CONFIG_FILE, PREPROCESSOR_CONFIG_FILE,
                                    MOMENTS_FILE, VOCABULARY_FILE,   TOKENIZER_CONFIG_FILE,
                                    SPLIT_FILE};

enum { FILES_OF_EVERY_CHECKPOINT = 4 }; /* the checksums say which of the others it has */

/* Of the state without this checksum, in a form that does not depend on white space or the order of keys. */
static uint64_t state_checksum(const json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    REQUIRE(text);
    const uint64_t checksum = XXH3_64bits(text, strlen(text));
    free(text);
    return checksum;
}

static bool seal(const char *folder, json_t *state, Error *error) {
    json_object_set_new(state, "state_checksum", json_hash(state_checksum(state)));
    return json_write_file(in_folder(folder, STATE_FILE).chars, state, error);
}

bool state_file_write(const char *folder, json_t *state, Error *error) {
    for (int64_t i = 0; i < COUNT_OF(FILES); i++) {
        if (i >= FILES_OF_EVERY_CHECKPOINT && !folder_has(folder, FILES[i]))
            continue;
        uint64_t checksum;
        if (!hash_file(in_folder(folder, FILES[i]).chars, &checksum, error)) {
            json_decref(state);
            return false;
        }
        json_object_set_new(json_object_get(state, "checksums"), FILES[i], json_hash(checksum));
    }
    return seal(folder, state, error);
}

json_int_t state_format(const json_t *state) {
    return json_integer_value(json_object_get(state, "format_version"));
}

bool state_lists_file(const json_t *state, const char *name) {
    return json_object_get(json_object_get(state, "checksums"), name) != NULL;
}

bool state_file_read(const char *folder, Verification verification, json_t **state, Error *error) {
    const PathText path = in_folder(folder, STATE_FILE);
    uint64_t found, expected;
    if (!json_read_object(path.chars, state, error))
        return false;
    if (state_format(*state) > CHECKPOINT_FORMAT)
        return FAIL(error,
                    "%s: it has format version %lld, from a later release of w2v; this one reads up to %d",
                    path.chars, state_format(*state), CHECKPOINT_FORMAT);
    if (!json_hash_value(json_object_get(*state, "state_checksum"), &expected) ||
        json_object_del(*state, "state_checksum") != 0 || expected != state_checksum(*state))
        return FAIL(error, "%s: it does not match its own checksum", path.chars);

    const json_t *checksums = json_object_get(*state, "checksums");
    const int64_t files = verification == VERIFY_ALL ? COUNT_OF(FILES) : verification == VERIFY_MODEL ? 1 : 0;
    for (int64_t i = 0; i < files; i++) {
        if (i >= FILES_OF_EVERY_CHECKPOINT && !state_lists_file(*state, FILES[i]))
            continue;
        if (!hash_file(in_folder(folder, FILES[i]).chars, &found, error))
            return false;
        if (!json_hash_value(json_object_get(checksums, FILES[i]), &expected) || found != expected)
            return FAIL(error, "%s/%s is damaged: it does not match its checksum", folder, FILES[i]);
    }
    return true;
}

bool state_file_replace(const char *folder, json_t *state, Error *error) {
    json_t *old;
    const bool ok = state_file_read(folder, VERIFY_STATE, &old, error);
    if (ok)
        json_object_set(state, "checksums", json_object_get(old, "checksums"));
    else
        json_decref(state);
    json_decref(old);
    return ok && seal(folder, state, error);
}
