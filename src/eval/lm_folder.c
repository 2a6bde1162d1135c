#include "src/eval/lm_folder.h"

#include "base/durable.h"
#include "model/files/transformers_config.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <unistd.h>

#define WEIGHTS_JSON "attrs.json"

static bool matches(const char *name, const char *pattern) {
    return fnmatch(pattern, name, FNM_CASEFOLD | FNM_PERIOD) == 0;
}

static bool choose_arpa(const char *folder, const StringList *names, PathText *arpa, Error *error) {
    const char *chosen = NULL, *binary = NULL;
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (matches(name, "*.arpa") || matches(name, "*.arpa.gz")) {
            if (chosen)
                return FAIL(error, "%s holds both %s and %s; give --lm one of those files", folder, chosen,
                            name);
            chosen = name;
        } else if (matches(name, "*.bin*") && folder_has(folder, WEIGHTS_JSON)) {
            binary = name;
        }
    }
    if (!chosen && binary)
        return FAIL(error,
                    "%s holds %s, KenLM's binary form, and no .arpa file; give --lm the ARPA file from "
                    "which build_binary made it",
                    folder, binary);
    if (!chosen)
        return FAIL(error, "%s holds no .arpa or .arpa.gz file; give --lm an n-gram model in that format",
                    folder);
    *arpa = in_folder(folder, chosen);
    return true;
}

static bool take_weight(const json_t *weights, const char *key, double *weight, Error *error) {
    enum { LARGEST = 1000 };
    const json_t *value = json_object_get(weights, key);
    if (value)
        *weight = json_number_or_nan(value);
    return fabs(*weight) <= LARGEST ||
           FAIL(error, "\"%s\" must be a number from %d to %d", key, -LARGEST, LARGEST);
}

static bool read_weights(const char *folder, TextScoring *scoring, Error *error) {
    json_t *weights;
    if (!read_optional_json(folder, WEIGHTS_JSON, &weights, error))
        return false;
    const json_t *scores_ends = json_object_get(weights, "score_boundary");
    scoring->scores_ends = !json_is_false(scores_ends);
    const bool ok = take_weight(weights, "alpha", &scoring->alpha, error) &&
                    take_weight(weights, "beta", &scoring->beta, error) &&
                    take_weight(weights, "unk_score_offset", &scoring->unknown_offset, error) &&
                    (!scores_ends || json_is_boolean(scores_ends) ||
                     FAIL(error, "\"score_boundary\" must be true or false"));
    json_decref(weights);
    return ok || FAIL_IN(error, "%s/" WEIGHTS_JSON, folder);
}

bool write_weights_json(const char *folder, const TextScoring *scoring, Error *error) {
    return json_write_file(in_folder(folder, WEIGHTS_JSON).chars,
                           json_pack("{s:f, s:f, s:f, s:b}", "alpha", scoring->alpha, "beta", scoring->beta,
                                     "unk_score_offset", scoring->unknown_offset, "score_boundary",
                                     scoring->scores_ends),
                           error);
}

bool find_language_model(const char *path, PathText *arpa, TextScoring *scoring, Error *error) {
    snprintf(arpa->chars, sizeof arpa->chars, "%s", path);
    if (!is_folder(path))
        return true;
    const PathText inner = in_folder(path, LANGUAGE_MODEL_FOLDER);
    const char *folder = is_folder(inner.chars) ? inner.chars : path;
    StringList names;
    const bool ok = list_folder(folder, &names, error) && choose_arpa(folder, &names, arpa, error) &&
                    read_weights(folder, scoring, error);
    string_list_free(&names);
    return ok;
}

/* In pieces, since it may have gigabytes. */
static bool copy_file(const char *from, const char *to, const char *name, Error *error) {
    enum { PIECE_BYTES = 1 << 16 };
    const PathText path = in_folder(from, name);
    const int source = open(path.chars, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return FAIL_ERRNO(error, errno, "cannot read %s", path.chars);
    FileWriter writer = writer_open(in_folder(to, name).chars);
    char piece[PIECE_BYTES];
    ssize_t size = 0;
    while (!writer.failure && (size = read(source, piece, sizeof piece)) > 0)
        writer_put(&writer, piece, size);
    const int cause = errno;
    close(source);
    if (size >= 0)
        return writer_commit(&writer, error);
    writer_abandon(&writer);
    return FAIL_ERRNO(error, cause, "cannot read %s", path.chars);
}

bool name_processor(const char *folder, Error *error) {
    const PathText path = in_folder(folder, PREPROCESSOR_CONFIG_FILE);
    json_t *config;
    if (!json_read_object(path.chars, &config, error))
        return false;
    json_object_set_new(config, "processor_class", json_string("Wav2Vec2ProcessorWithLM"));
    return json_write_file(path.chars, config, error);
}

bool copy_language_model(const char *from, const char *to, Error *error) {
    const PathText source = in_folder(from, LANGUAGE_MODEL_FOLDER),
                   copy = in_folder(to, LANGUAGE_MODEL_FOLDER);
    if (!is_folder(source.chars))
        return true;
    StringList names;
    bool ok = list_folder(source.chars, &names, error) && make_folders(copy.chars, error);
    for (int64_t i = 0; ok && i < names.count; i++)
        if (!is_folder(in_folder(source.chars, names.items[i]).chars))
            ok = copy_file(source.chars, copy.chars, names.items[i], error);
    string_list_free(&names);
    if (!ok || !folder_has(from, ALPHABET_JSON))
        return ok;
    return copy_file(from, to, ALPHABET_JSON, error) && name_processor(to, error);
}
