#include "src/recipe/yaml_options.h"

#include "base/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* Aliases can make a small file endless. */
enum { MAX_RECIPE_BYTES = 1 << 16, MAX_DEPTH = 16, MAX_VALUES = 1 << 14 };

typedef struct {
    yaml_document_t document;
    json_t *options;
    int64_t values;
} Walk;

static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "...";
}

static void set_option(json_t *options, const char *name, const char *text) {
    if (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0)
        json_object_del(options, name);
    else
        json_object_set_new_nocheck(options, name, json_string_nocheck(text));
}

static void take_list(Walk *walk, const char *name, const yaml_node_t *list) {
    Text text = {0};
    for (const yaml_node_item_t *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top && text.length < MAX_RECIPE_BYTES; item++)
        text_append(&text, "%s%s", text.length ? ", " : "",
                    text_of(yaml_document_get_node(&walk->document, *item)));
    set_option(walk->options, name, text.length ? text.chars : "");
    walk->values += text.length / 64;
    free(text.chars);
}

static bool take_group(Walk *walk, const char *prefix, const yaml_node_t *group, int depth, Error *error) {
    for (const yaml_node_pair_t *pair = group->data.mapping.pairs.start; pair < group->data.mapping.pairs.top;
         pair++) {
        const yaml_node_t *key = yaml_document_get_node(&walk->document, pair->key),
                          *value = yaml_document_get_node(&walk->document, pair->value);
        const Phrase name = phrase("%s%.200s", prefix, text_of(key));
        const bool is_merge = strcmp(text_of(key), "<<") == 0;
        if (depth > MAX_DEPTH || ++walk->values > MAX_VALUES)
            return FAIL(error, "it has too many options, or they are nested too deeply");
        if (value->type == YAML_SCALAR_NODE)
            set_option(walk->options, name.chars, text_of(value));
        else if (value->type == YAML_SEQUENCE_NODE)
            take_list(walk, name.chars, value);
        else if (!take_group(walk, is_merge ? prefix : phrase("%s.", name.chars).chars, value, depth + 1,
                             error))
            return false;
    }
    return true;
}

static bool parse_yaml(const char *text, json_t *options, Error *error) {
    Walk walk = {.options = options};
    yaml_parser_t parser;
    const bool has_parser = yaml_parser_initialize(&parser);
    REQUIRE(has_parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    bool ok = yaml_parser_load(&parser, &walk.document) ||
              FAIL(error, "it is not YAML: %s, on line %zu", parser.problem, parser.problem_mark.line + 1);
    if (ok) {
        const yaml_node_t *root = yaml_document_get_root_node(&walk.document);
        ok = root && root->type == YAML_MAPPING_NODE
                 ? take_group(&walk, "", root, 0, error)
                 : FAIL(error, "it has no groups of options, such as task: and model:");
        yaml_document_delete(&walk.document);
    }
    yaml_parser_delete(&parser);
    return ok;
}

static bool take_override(json_t *options, const char *override, Error *error) {
    const char *name = override + strspn(override, "+"), *equals = strchr(name, '=');
    if (!equals)
        return FAIL(error, "expected an override of fairseq, group.key=value, not \"%.200s\"", override);
    set_option(options, phrase("%.*s", (int)(equals - name), name).chars, equals + 1);
    return true;
}

/* One that leads nowhere stays as it is, and is then no valid value. */
static void follow_references(json_t *options) {
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        const char *text = json_string_value(json_object_iter_value(at));
        const int length = (int)strlen(text);
        if (!starts_with(text, "${") || text[length - 1] != '}')
            continue;
        json_t *target = json_object_get(options, phrase("%.*s", length - 3, text + 2).chars);
        if (target)
            json_object_iter_set(options, at, target);
    }
}

bool read_yaml_options(const char *path, char *const *overrides, int override_count, json_t **options,
                       Error *error) {
    char *text;
    *options = json_object();
    bool ok = read_text_file(path, MAX_RECIPE_BYTES, &text, error) &&
              (parse_yaml(text, *options, error) || FAIL_IN(error, "%s", path));
    for (int i = 0; ok && i < override_count; i++)
        ok = take_override(*options, overrides[i], error);
    follow_references(*options);
    free(text);
    return ok;
}
