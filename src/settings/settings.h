/* Reading, checking and writing a run's settings. */
#pragma once

#include "base/json.h"
#include "src/settings/sections.h"

void settings_default(Settings *settings);

/* The defaults, then the file, then overrides of the form section.key=value; then settings_check(), which
 * with run.init is left until the architecture is known. */
bool settings_load(Settings *settings, const char *path, char *const *overrides, int override_count,
                   Error *error);

/* `name` is section.key, in any case. */
bool settings_set(Settings *settings, const char *name, const char *value, Error *error);

/* section.key=value. The shell has done the quoting, so the value is taken as it is. */
bool settings_override(Settings *settings, const char *override, Error *error);
bool settings_override_all(Settings *settings, char *const *overrides, int count, Error *error);

/* The last one counts, so that a script can add to a command. But a second data.train may mean a list. */
void warn_of_repeated_overrides(char *const *overrides, int count);

Giver giver_of(const Settings *settings, const char *name);
void set_giver(Settings *settings, const char *name, Giver giver);

/* Gives those that the objective does not use their defaults. */
void settings_reset_unused(Settings *settings);

/* What the settings must satisfy together. */
bool settings_check(const Settings *settings, Error *error);

/* A config that reads back to the same settings. The caller frees it. */
char *settings_text(const Settings *settings);
char *given_settings_text(const Settings *settings); /* without those that were never set */

/* An object of "section.key": "value". A key that it lacks has its default, or Setting.if_not_stored. A value
 * that is not UTF-8 is escaped as in a config. */
json_t *settings_json(const Settings *settings);
bool settings_from_json(Settings *settings, json_t *json, Error *error);

/* A hash of those that a validation score depends on. */
uint64_t settings_scoring_hash(const Settings *settings);

void settings_print_help(void);

static inline int64_t seconds_to_samples(double seconds) {
    return (int64_t)(seconds * SAMPLE_RATE + 0.5);
}
