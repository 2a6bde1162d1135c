#include "src/recipe/overrides.h"

#include "base/files.h"
#include "src/recipe/harmless_options.h"
#include "src/recipe/override_value.h"
#include "src/recipe/references.h"
#include "src/recipe/scalars.h"
#include "src/recipe/yaml_tree.h"

#include <stdlib.h>

#define IN_KEYS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-$./@"

typedef enum { REPLACE, ADD, ADD_OR_REPLACE, REMOVE } Action;

typedef struct {
    Action action;
    Phrase key;
    json_t *value; /* NULL after ~key */
} Override;

static bool parse_override(const char *text, Override *override, Error *error) {
    override->action = *text == '~'              ? REMOVE
                       : starts_with(text, "++") ? ADD_OR_REPLACE
                       : *text == '+'            ? ADD
                                                 : REPLACE;
    const char *start = text + (override->action != REPLACE) + (override->action == ADD_OR_REPLACE),
               *end = start + strspn(start, IN_KEYS);
    override->key = phrase("%.*s", (int)(end - start), start);
    if (end == start || *start == '.' || end[-1] == '.' || strstr(override->key.chars, "..") ||
        (*end != '=' && (*end || override->action != REMOVE)))
        return FAIL(error, "expected group.key=value, perhaps after + or ++, or else ~group.key");
    return !*end || parse_override_value(end + 1, &override->value, error);
}

static bool is_set(const json_t *value) {
    return value && !json_is_null(value) && !is_text(value, LEFT_OPEN);
}

static bool is_collection(const json_t *value) {
    return json_is_object(value) || json_is_array(value);
}

static bool names_a_file(const json_t *tree, const char *recipe, const Override *override) {
    const char *key = override->key.chars;
    if (strpbrk(key, "/@"))
        return true;
    if (strchr(key, '.') || !json_is_string(override->value))
        return false;
    char *folder = path_parent(recipe);
    const bool is_group = json_is_object(json_object_get(tree, key)) ||
                          (!json_object_get(tree, key) && is_folder(in_folder(folder, key).chars));
    free(folder);
    return is_group;
}

/* Keeps the value. */
static bool put(json_t *parent, const char *key, json_t *value, Error *error) {
    if (json_is_object(child_of(parent, key)) && json_is_object(value))
        json_object_update_recursive(child_of(parent, key), value);
    else if (json_is_object(parent))
        json_object_set_nocheck(parent, key, value);
    else if (child_of(parent, key))
        json_array_set(parent, strtoul(key, NULL, 10), value);
    else
        return FAIL(error, "the list has no item %s", key);
    return true;
}

static bool remove_from(json_t *parent, const char *key, const Override *override, Error *error) {
    const json_t *old = child_of(parent, key), *expected = override->value;
    if (!is_set(old))
        return FAIL(error, "the recipe does not set %s", override->key.chars);
    if (is_set(expected) && !json_equal(old, expected) &&
        !(json_is_number(old) && json_is_number(expected) &&
          json_number_value(old) == json_number_value(expected))) {
        char *text = option_text(old);
        error_set(error, "the recipe has %s there", text);
        free(text);
        return false;
    }
    if (json_is_object(parent))
        json_object_del(parent, key);
    else
        json_array_remove(parent, strtoul(key, NULL, 10));
    return true;
}

/* Goes one key down, and makes the group if there is none. */
static bool enter(json_t **parent, const char *key, Error *error) {
    json_t *group = json_object();
    const bool ok = is_set(child_of(*parent, key)) || put(*parent, key, group, error);
    json_decref(group);
    *parent = child_of(*parent, key);
    return ok &&
           (is_collection(*parent) ||
            FAIL(error, "%s is a single value in the recipe; write it there as a group, with _name:", key));
}

/* Hydra also knows fairseq's defaults, so an option that the recipe lacks needs no + here. */
static bool apply(json_t *tree, const Override *override, Error *error) {
    Phrase path = override->key;
    char *rest = path.chars;
    const char *key = strsep(&rest, ".");
    if (override->action == REPLACE && !json_object_get(tree, key) && !is_group_of_fairseq(key))
        return FAIL(error, "fairseq has no group %s; give the settings of w2v when you train", key);
    json_t *parent = tree;
    for (int depth = 0; rest; key = strsep(&rest, ".")) {
        if (++depth > MAX_NESTING)
            return FAIL(error, "the key is nested too deeply");
        if (!enter(&parent, key, error))
            return false;
    }
    if (override->action == REMOVE)
        return remove_from(parent, key, override, error);
    if (override->action == ADD && is_set(child_of(parent, key)) && !is_collection(override->value))
        return FAIL(error, "the recipe already sets it; write %s or ++%s", override->key.chars,
                    override->key.chars);
    return put(parent, key, override->value, error);
}

bool apply_override(json_t *tree, const char *recipe, const char *text, Error *error) {
    Override override = {0};
    const bool ok =
        parse_override(text, &override, error) &&
        (starts_with(override.key.chars, "hydra/") || /* how jobs are launched */
         (names_a_file(tree, recipe, &override)
              ? FAIL(error,
                     "it names another file, which is not read; copy the options of that into the recipe")
              : apply(tree, &override, error)));
    json_decref(override.value);
    return ok || FAIL_IN(error, "the override %.200s", text);
}
