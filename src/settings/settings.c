#include "src/settings/settings.h"

#include "base/alloc.h"
#include "base/encoding.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "data/sampling/mask.h"
#include "model/objectives/registry.h"
#include "src/settings/ini.h"
#include "src/settings/lookup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_CONFIG_BYTES = 1 << 20 };

void settings_default(Settings *settings) {
    memset(settings, 0, sizeof *settings);
    Error error;
    for (int64_t i = 0; i < SETTING_COUNT; i++)
        if (!parse_value(&SETTINGS[i], SETTINGS[i].default_value, settings, &error))
            fatal("%s", error.message);
}

static bool give(Settings *settings, const Setting *setting, const char *value, Giver giver, Error *error) {
    settings->given[setting - SETTINGS] = (uint8_t)giver;
    return parse_value(setting, value, settings, error);
}

bool settings_set(Settings *settings, const char *name, const char *value, Error *error) {
    const Setting *setting;
    return find_setting(name, &setting, error) && give(settings, setting, value, GIVEN_BY_OVERRIDE, error);
}

typedef struct {
    Settings *settings;
    int64_t *line_of; /* each setting's, or 0 */
} Reading;

static bool set_once(void *context, const char *name, const char *value, int64_t line, Error *error) {
    const Reading *reading = context;
    const Setting *setting;
    if (!find_setting(name, &setting, error))
        return false;
    int64_t *earlier = &reading->line_of[setting - SETTINGS];
    if (*earlier)
        return FAIL(error, "%s is already set on line %" PRId64, setting->name, *earlier);
    *earlier = line;
    return give(reading->settings, setting, value, GIVEN_IN_CONFIG, error);
}

/* Its first statement opens a document or a group. */
static bool looks_like_yaml(const char *text) {
    for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n"))
        text += strcspn(text, "\r\n");
    const char *end = text + strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    return starts_with(text, "---") || (*end == ':' && strchr("#{\r\n", end[1 + strspn(end + 1, " \t")]));
}

static bool read_config(Settings *settings, const char *path, Error *error) {
    char *text;
    Reading reading = {settings, NEW(int64_t, SETTING_COUNT)};
    bool ok = read_text_file(path, MAX_CONFIG_BYTES, &text, error);
    const bool is_yaml = ok && looks_like_yaml(text);
    ok = ok && parse_ini(text, path, set_once, &reading, error);
    if (!ok && is_yaml)
        error_set(error,
                  "%s is YAML, and a config is an INI file. If it is a recipe of fairseq, convert it: "
                  "w2v-train --from-fairseq %s > config.ini",
                  path, path);
    free(text);
    free(reading.line_of);
    return ok;
}

bool settings_override(Settings *settings, const char *override, Error *error) {
    const char *equals = strchr(override, '=');
    if (!equals)
        return FAIL(error, "expected section.key=value, not \"%.200s\"", override);
    char *name = format_string("%.*s", (int)(equals - override), override);
    const bool ok = settings_set(settings, trim(name), equals + 1, error);
    free(name);
    return ok;
}

bool settings_override_all(Settings *settings, char *const *overrides, int count, Error *error) {
    for (int i = 0; i < count; i++)
        if (!settings_override(settings, overrides[i], error))
            return false;
    return true;
}

void warn_of_repeated_overrides(char *const *overrides, int count) {
    const char *earlier[MAX_SETTINGS] = {0};
    for (int i = 0; i < count; i++) {
        char *name = format_string("%.*s", (int)strcspn(overrides[i], "="), overrides[i]);
        const Setting *setting;
        Error error;
        if (find_setting(trim(name), &setting, &error)) {
            if (earlier[setting - SETTINGS])
                log_warning("%s is given twice on the command line, and %s replaces %s", setting->name,
                            overrides[i], earlier[setting - SETTINGS]);
            earlier[setting - SETTINGS] = overrides[i];
        }
        free(name);
    }
}

Giver giver_of(const Settings *settings, const char *name) {
    return settings->given[setting_named(name) - SETTINGS];
}

void set_giver(Settings *settings, const char *name, Giver giver) {
    settings->given[setting_named(name) - SETTINGS] = (uint8_t)giver;
}

/* Cropped clips must have some length, but one short word with its transcript is good data. Whole clips
 * thus span more lengths, and take more buckets to keep their padding small. They cannot be cut either. */
static void take_defaults_for_whole_clips(Settings *settings) {
    enum { PADDED_BUCKETS = 20 };
    if (giver_of(settings, "data.min_seconds") == NOT_GIVEN)
        settings->data.min_seconds = 0;
    if (giver_of(settings, "data.buckets") == NOT_GIVEN)
        settings->data.buckets = PADDED_BUCKETS;
    if (giver_of(settings, "data.max_seconds") == NOT_GIVEN)
        settings->data.max_seconds = AUTO;
}

bool settings_load(Settings *settings, const char *path, char *const *overrides, int override_count,
                   Error *error) {
    settings_default(settings);
    if (!read_config(settings, path, error))
        return false;
    if (!settings_override_all(settings, overrides, override_count, error))
        return FAIL_IN(error, "command line");
    if (needs_of(&settings->model).whole_clips)
        take_defaults_for_whole_clips(settings);
    if (!settings->run.init[0] && !settings_check(settings, error))
        return FAIL_IN(error, "%s%s", path, override_count ? " with the command line" : "");
    return true;
}

static bool check_unused_settings(const Settings *settings, Error *error) {
    Text unused = {0};
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (!is_used_with(setting, &settings->model) && !has_default_value(setting, settings))
            text_append(&unused, "%s%s", unused.length ? ", " : "", setting->name);
    if (unused.length)
        error_set(error, "objective.type is %s, which does not use %s. Leave such keys out",
                  objective_name(&settings->model), unused.chars);
    free(unused.chars);
    return unused.length == 0;
}

void settings_reset_unused(Settings *settings) {
    Error error;
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (!is_used_with(setting, &settings->model))
            REQUIRE(parse_value(setting, setting->default_value, settings, &error));
}

/* Those that follow the labels have no rule for a run without them. */
static bool check_fitted(const Settings *settings, Error *error) {
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (is_left_to_fit(setting, settings) && !is_recogniser(&settings->model) &&
            is_used_with(setting, &settings->model) && !starts_with(setting->name, "run."))
            return FAIL(error, "%s can be auto only in fine-tuning; give a number", setting->name);
    return true;
}

static bool check_phases(const double ratio[3], Error *error) {
    const double sum = ratio[0] + ratio[1] + ratio[2], rounding = 1e-6;
    return fabs(sum - 1) < rounding || FAIL(error, "optimizer.phase_ratio must add up to 1, not %g", sum);
}

bool settings_check(const Settings *settings, Error *error) {
    const DataSettings *data = &settings->data;
    if (!check_unused_settings(settings, error) || !check_fitted(settings, error) ||
        !model_config_check(&settings->model, error) || !check_phases(settings->optimizer.phase_ratio, error))
        return false;
    const int64_t fewest = samples_for_frames(&settings->model, MIN_MASKABLE_FRAMES);
    if (!needs_of(&settings->model).whole_clips && seconds_to_samples(data->min_seconds) < fewest)
        return FAIL(error, "data.min_seconds must be at least %g, which gives %d frames",
                    (double)fewest / SAMPLE_RATE, MIN_MASKABLE_FRAMES);
    if (data->max_seconds != AUTO && data->min_seconds > data->max_seconds)
        return FAIL(error, "data.min_seconds (%g) is more than data.max_seconds (%g)", data->min_seconds,
                    data->max_seconds);
    if (!needs_of(&settings->model).whole_clips && data->max_seconds > data->batch_seconds)
        return FAIL(error, "data.batch_seconds (%g) must hold one clip of data.max_seconds (%g)",
                    data->batch_seconds, data->max_seconds);
    if (data->weights.count > 0 && data->mix_exponent != 1)
        return FAIL(error, "give data.weights or data.mix_exponent, not both");
    if (!is_utf8(data->keep) || strchr(data->keep, '|'))
        return FAIL(error,
                    "data.keep must be UTF-8 text without |, which parts words. The dental click is \u01c0");
    if (!settings->run.dir[0])
        return FAIL(error, "run.dir is empty");
    return true;
}

/* Starts a section unless the setting before, if any, is of the same one. Returns the setting's key. */
static const char *enter_section(Text *text, const Setting *setting, const Setting *before) {
    const int length = (int)strcspn(setting->name, ".");
    if (!before || strncmp(setting->name, before->name, (size_t)length + 1) != 0)
        text_append(text, "%s[%.*s]\n", before ? "\n" : "", length, setting->name);
    return setting->name + length + 1;
}

static char *config_text(const Settings *settings, Giver weakest) {
    Text text = {0};
    for (const Setting *setting = SETTINGS, *before = NULL; setting < SETTINGS + SETTING_COUNT; setting++) {
        if (settings->given[setting - SETTINGS] < weakest)
            continue;
        char *value = format_value(setting, settings);
        const char *key = enter_section(&text, setting, before);
        text_append(&text, "%s =%s", key, *value ? " " : "");
        append_ini_value(&text, value);
        text_append(&text, "\n");
        free(value);
        before = setting;
    }
    return text.chars;
}

char *settings_text(const Settings *settings) {
    return config_text(settings, NOT_GIVEN);
}

char *given_settings_text(const Settings *settings) {
    return config_text(settings, GIVEN_IN_CONFIG);
}

void settings_print_help(void) {
    Text text = {0};
    for (int64_t i = 0; i < SETTING_COUNT; i++) {
        const Setting *setting = &SETTINGS[i];
        char *range = describe_range(setting);
        const char *key = enter_section(&text, setting, i ? setting - 1 : NULL);
        text_append(&text, "%s =%s%s\n    ; %s\n    ; (%s%s)\n", key, *setting->default_value ? " " : "",
                    setting->default_value, describe_meaning(setting).chars, range,
                    setting->flags & FIXED ? "; cannot change on resume"
                    : setting->flags & (ORDERS_CLIPS | SELECTS_AUDIO)
                        ? "; a change on resume starts a new epoch"
                        : "");
        free(range);
    }
    fputs(text.chars, stdout);
    free(text.chars);
}

json_t *settings_json(const Settings *settings) {
    json_t *json = json_object();
    for (int64_t i = 0; i < SETTING_COUNT; i++) {
        char *value = format_value(&SETTINGS[i], settings);
        Text spelled = {0};
        if (!is_utf8(value))
            append_ini_value(&spelled, value);
        json_object_set_new(json, SETTINGS[i].name, json_string(spelled.chars ? spelled.chars : value));
        free(spelled.chars);
        free(value);
    }
    return json;
}

bool settings_from_json(Settings *settings, json_t *json, Error *error) {
    settings_default(settings);
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (setting->if_not_stored)
            REQUIRE(parse_value(setting, setting->if_not_stored, settings, error));
    const char *name;
    const json_t *value;
    json_object_foreach (json, name, value) {
        if (!json_is_string(value))
            return FAIL(error, "the value of %s is not a string", name);
        char *text = copy_string(json_string_value(value));
        const bool ok = (!is_escaped_value(text) || unescape_value(text, error)) &&
                        settings_set(settings, name, text, error);
        free(text);
        if (!ok)
            return false;
    }
    settings_reset_unused(settings);
    return settings_check(settings, error);
}

/* Validation masks no whole clips. */
static bool is_scored(const Setting *setting, const ModelConfig *config) {
    return setting->flags & SCORED && is_used_with(setting, config) &&
           !(needs_of(config).whole_clips && starts_with(setting->name, "objective.mask_"));
}

uint64_t settings_scoring_hash(const Settings *settings) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < SETTING_COUNT; i++) {
        if (!is_scored(&SETTINGS[i], &settings->model))
            continue;
        char *value = format_value(&SETTINGS[i], settings);
        hash = XXH3_64bits_withSeed(value, strlen(value), hash);
        free(value);
    }
    return hash;
}
