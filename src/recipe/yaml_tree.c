#include "src/recipe/yaml_tree.h"

#include "base/text.h"
#include "src/recipe/scalars.h"

#include <stdlib.h>
#include <yaml.h>

/* Aliases can make a small file endless. A value weighs 1, and a long text more. */
enum { MAX_WEIGHT = 1 << 14, BYTES_PER_WEIGHT = 64 };

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* name: [value, weight] */
    int64_t weight;
    Error *error;
} Reader;

#define FAIL_HERE(reader, ...)                \
    (error_set((reader)->error, __VA_ARGS__), \
     FAIL_IN((reader)->error, "line %zu", (reader)->event.start_mark.line + 1))

static bool advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    const yaml_parser_t *parser = &reader->parser;
    return yaml_parser_parse(&reader->parser, &reader->event) ||
           (parser->error == YAML_READER_ERROR ? FAIL(reader->error, "it is not YAML: %s, at byte %zu",
                                                      parser->problem, parser->problem_offset)
                                               : FAIL(reader->error, "it is not YAML: %s, on line %zu",
                                                      parser->problem, parser->problem_mark.line + 1));
}

static bool add_weight(Reader *reader, int64_t weight) {
    reader->weight += weight;
    return reader->weight <= MAX_WEIGHT ||
           FAIL_HERE(reader, "it has too many values, with those of its aliases");
}

/* It starts at the current event, and ends at its last. The caller releases the value, also after a failure.
 */
static bool read_value(Reader *reader, int depth, json_t **value);

static bool read_scalar(Reader *reader, json_t **value) {
    const char *text = (const char *)reader->event.data.scalar.value,
               *tag = (const char *)reader->event.data.scalar.tag;
    if (strlen(text) != reader->event.data.scalar.length)
        return FAIL_HERE(reader, "a text has a zero byte");
    if (!tag || strcmp(tag, YAML_STR_TAG) == 0) {
        *value = reader->event.data.scalar.plain_implicit ? yaml_scalar(text) : json_string_nocheck(text);
    } else if (strcmp(tag, YAML_FLOAT_TAG) == 0) {
        json_t *string = json_string_nocheck(text);
        *value = converted_to(OPTION_REAL, string);
        json_decref(string);
    }
    return *value ? add_weight(reader, (int64_t)strlen(text) / BYTES_PER_WEIGHT)
                  : FAIL_HERE(reader, "the tag %.80s is not read on this value; write it without", tag);
}

static bool read_alias(Reader *reader, json_t **value) {
    const char *name = (const char *)reader->event.data.alias.anchor;
    const json_t *anchor = json_object_get(reader->anchors, name);
    if (!anchor)
        return FAIL_HERE(reader, "*%.80s has no anchor that ends before it", name);
    *value = json_deep_copy(json_array_get(anchor, 0));
    return add_weight(reader, json_integer_value(json_array_get(anchor, 1)));
}

static bool read_list(Reader *reader, int depth, json_t *list) {
    bool ok = advance(reader);
    while (ok && reader->event.type != YAML_SEQUENCE_END_EVENT) {
        json_t *item;
        ok = read_value(reader, depth + 1, &item) && advance(reader);
        json_array_append_new(list, item);
    }
    return ok;
}

/* In a list of mappings, the earlier one wins. */
static bool merge(Reader *reader, json_t **merged, json_t *value) {
    if (*merged)
        return FAIL_HERE(reader, "<< is given twice; give one, with a list");
    *merged = json_object();
    const bool is_list = json_is_array(value);
    for (size_t i = is_list ? json_array_size(value) : 1; i-- > 0;)
        if (json_object_update(*merged, is_list ? json_array_get(value, i) : value) != 0)
            return FAIL_HERE(reader, "<< takes a mapping, or a list of mappings");
    return true;
}

static bool read_pair(Reader *reader, int depth, json_t *own, json_t **merged) {
    const bool is_plain = reader->event.type == YAML_SCALAR_EVENT && reader->event.data.scalar.plain_implicit;
    json_t *key, *value = NULL;
    bool ok = read_value(reader, depth + 1, &key);
    char *name = ok ? option_text(key) : NULL;
    ok = ok && (!(json_is_array(key) || json_is_object(key)) || FAIL_HERE(reader, "a key is not a name")) &&
         (!json_object_get(own, name) || FAIL_HERE(reader, "%.80s is given twice", name)) &&
         advance(reader) && read_value(reader, depth + 1, &value);
    if (ok && is_plain && is_text(key, "<<"))
        ok = merge(reader, merged, value);
    else if (ok)
        json_object_set_nocheck(own, name, value);
    free(name);
    json_decref(key);
    json_decref(value);
    return ok;
}

static bool read_mapping(Reader *reader, int depth, json_t *mapping) {
    json_t *merged = NULL;
    bool ok = advance(reader);
    while (ok && reader->event.type != YAML_MAPPING_END_EVENT)
        ok = read_pair(reader, depth, mapping, &merged) && advance(reader);
    if (merged)
        json_object_update_missing(mapping, merged);
    json_decref(merged);
    return ok;
}

static bool read_collection(Reader *reader, int depth, json_t **value) {
    const yaml_event_t *event = &reader->event;
    const bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const char *tag =
        (const char *)(is_list ? event->data.sequence_start.tag : event->data.mapping_start.tag);
    if (tag && strcmp(tag, is_list ? YAML_SEQ_TAG : YAML_MAP_TAG) != 0)
        return FAIL_HERE(reader, "the tag %.80s is not read; write the value without", tag);
    if (depth > MAX_NESTING)
        return FAIL_HERE(reader, "its options are nested too deeply");
    *value = is_list ? json_array() : json_object();
    return (is_list ? read_list : read_mapping)(reader, depth, *value);
}

static const char *anchor_of(const yaml_event_t *event) {
    return (const char *)(event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                          : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                                     : event->data.mapping_start.anchor);
}

static bool read_value(Reader *reader, int depth, json_t **value) {
    *value = NULL;
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, value);
    char *anchor = anchor_of(&reader->event) ? copy_string(anchor_of(&reader->event)) : NULL;
    const int64_t before = reader->weight;
    const bool ok = add_weight(reader, 1) &&
                    (reader->event.type == YAML_SCALAR_EVENT ? read_scalar(reader, value)
                                                             : read_collection(reader, depth, value)) &&
                    (!anchor || !json_object_get(reader->anchors, anchor) ||
                     FAIL_HERE(reader, "&%.80s is given twice", anchor));
    if (ok && anchor)
        json_object_set_new(reader->anchors, anchor,
                            json_pack("[O, I]", *value, (json_int_t)(reader->weight - before)));
    free(anchor);
    return ok;
}

/* Past an end or a start of the stream or of a document, to what follows the next one. */
static bool advance_twice(Reader *reader) {
    const bool ok = advance(reader);
    return ok && advance(reader);
}

static bool read_stream(Reader *reader, json_t **tree) {
    if (!advance_twice(reader) || !advance(reader))
        return false;
    if (reader->event.type != YAML_MAPPING_START_EVENT)
        return FAIL(reader->error, "it has no groups of options, such as task: and model:");
    return read_value(reader, 0, tree) && advance_twice(reader) &&
           (reader->event.type == YAML_STREAM_END_EVENT ||
            FAIL_HERE(reader, "it has more than one document"));
}

json_t *parse_yaml_tree(const char *text, Error *error) {
    Reader reader = {.anchors = json_object(), .error = error};
    const bool has_parser = yaml_parser_initialize(&reader.parser);
    REQUIRE(has_parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    json_t *tree = NULL;
    if (!read_stream(&reader, &tree)) {
        json_decref(tree);
        tree = NULL;
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    return tree;
}
