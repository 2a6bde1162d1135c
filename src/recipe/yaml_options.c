#include "src/recipe/yaml_options.h"

#include "base/text_file.h"
#include "src/recipe/harmless_options.h"
#include "src/recipe/overrides.h"
#include "src/recipe/references.h"
#include "src/recipe/scalars.h"
#include "src/recipe/yaml_tree.h"

#include <stdlib.h>

enum { MAX_RECIPE_BYTES = 1 << 16 };

static void add_option(json_t *options, const char *name, const json_t *value) {
    char *text = option_text(value);
    if (!json_is_null(value))
        json_object_set_new_nocheck(options, name, json_string_nocheck(text));
    free(text);
}

/* Without a key, the group is a single word: "task: audio_pretraining" is short for one with that _name. */
static bool take_option(Resolver *resolver, const char *group, const char *key, json_t *written,
                        json_t *options, Error *error) {
    const Phrase name = phrase("%s.%.200s", group, key ? key : "_name");
    json_t *value = NULL;
    const bool is_read = type_of_option(name.chars) != OPTION_UNREAD,
               ok = !is_read || resolve_option(resolver, group, key, &value, error);
    if (ok)
        add_option(options, name.chars, is_read ? value : written);
    json_decref(value);
    return ok;
}

static bool take_group(Resolver *resolver, const char *name, json_t *options, Error *error) {
    json_t *group, *value;
    if (!find_group(resolver, name, &group, error))
        return false;
    if (!json_is_object(group))
        return take_option(resolver, name, NULL, group, options, error);
    const char *key;
    json_object_foreach (group, key, value)
        if (!take_option(resolver, name, key, value, options, error))
            return false;
    return true;
}

static bool refuse_file(const char *group, const json_t *file, Error *error) {
    char *name = option_text(file);
    error_set(
        error,
        "defaults names another file, %.80s%s%.80s, which is not read; copy its options into the recipe, "
        "and take it out of defaults",
        group, *group ? ": " : "", name);
    free(name);
    return false;
}

/* Those of Hydra itself say how jobs are launched. */
static bool check_defaults(const json_t *defaults, Error *error) {
    if (!json_is_array(defaults))
        return json_is_null(defaults) || refuse_file("", defaults, error);
    for (size_t i = 0; i < json_array_size(defaults); i++) {
        json_t *entry = json_array_get(defaults, i);
        if (!json_is_object(entry) && !is_text(entry, "_self_"))
            return refuse_file("", entry, error);
        const char *group;
        const json_t *file;
        json_object_foreach (entry, group, file)
            if (!json_is_null(file) && !strstr(group, "hydra/"))
                return refuse_file(group, file, error);
    }
    return true;
}

static bool take_top_level(Resolver *resolver, const char *name, const json_t *value, json_t *options,
                           Error *error) {
    if (strcmp(name, "defaults") == 0)
        return check_defaults(value, error);
    if (strchr(name, '.'))
        return FAIL(error, "%.80s must be nested in its group; only an override has dots", name);
    if (bears_on_training(name) || (json_is_object(value) && resembles_a_group(name)))
        return take_group(resolver, name, options, error);
    add_option(options, name, value);
    return true;
}

static bool flatten(json_t *tree, json_t *options, Error *error) {
    Resolver resolver = {tree};
    const char *name;
    const json_t *value;
    json_object_foreach (tree, name, value)
        if (!take_top_level(&resolver, name, value, options, error))
            return false;
    return true;
}

bool read_yaml_options(const char *path, char *const *overrides, int override_count, json_t **options,
                       Error *error) {
    *options = json_object();
    char *text;
    if (!read_text_file(path, MAX_RECIPE_BYTES, &text, error))
        return false;
    json_t *tree = parse_yaml_tree(text, error);
    bool ok = tree != NULL;
    for (int i = 0; ok && i < override_count; i++)
        ok = apply_override(tree, path, overrides[i], error);
    ok = ok && flatten(tree, *options, error);
    json_decref(tree);
    free(text);
    return ok || FAIL_IN(error, "%s", path);
}
