#include "src/recipe/references.h"

#include "base/text.h"
#include "src/recipe/scalars.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_STEPS = 1 << 16, BYTES_PER_STEP = 16, MAX_CHAIN = 64, MAX_KEYS = 24 };

/* A value with what holds it, since a relative reference starts from where it is written. */
typedef struct {
    json_t *nodes[MAX_KEYS + 1]; /* from the root down */
    int depth;
    OptionType type;
    Label group;
} Place;

static json_t *node_at(const Place *place) {
    return place->nodes[place->depth];
}

json_t *child_of(const json_t *parent, const char *key) {
    const bool is_index = *key && !key[strspn(key, "0123456789")];
    return json_is_array(parent) && is_index ? json_array_get(parent, strtoul(key, NULL, 10))
                                             : json_object_get(parent, key);
}

/* False if there is no such key. */
static bool descend(Place *place, const char *key) {
    json_t *child = place->depth < MAX_KEYS ? child_of(node_at(place), key) : NULL;
    if (!child)
        return false;
    const OptionType above = place->type;
    place->nodes[++place->depth] = child;
    if (place->depth == 1)
        snprintf(place->group.chars, sizeof place->group.chars, "%s", key);
    place->type =
        place->depth == 2 ? type_of_option(phrase("%s.%s", place->group.chars, key).chars) : OPTION_UNREAD;
    if (place->depth == 3 && without_null(above) == OPTION_REALS)
        place->type = OPTION_REAL;
    return true;
}

static bool spend(Resolver *resolver, int64_t steps, Error *error) {
    resolver->steps += steps;
    if (resolver->depth > MAX_CHAIN)
        return FAIL(error, "its references go round in a circle, or through too many others");
    return resolver->steps <= MAX_STEPS || FAIL(error, "it has too many references");
}

/* Of the reference that starts here: its closing brace, or NULL. */
static const char *end_of_reference(const char *text) {
    for (int64_t open = 0; *text; text++) {
        open += (*text == '{') - (*text == '}');
        if (*text == '}' && open == 0)
            return text;
    }
    return NULL;
}

static bool is_one_reference(const json_t *node) {
    const char *text = json_string_value(node),
               *end = text && starts_with(text, "${") ? end_of_reference(text) : NULL;
    return end && !end[1];
}

static bool resolve(Resolver *resolver, const Place *place, json_t **value, Error *error);
static bool expand(Resolver *resolver, const Place *place, const char *text, Text *expanded, Error *error);
static bool follow(Resolver *resolver, Place *place, Error *error);

/* Of a path such as a.b[0].c, moves past the next key and gives it. It is empty if the path is malformed. */
static Phrase take_key(const char **path) {
    const bool has_brackets = **path == '[';
    const char *key = *path + has_brackets, *end = key + strcspn(key, ".[]"), *next = end + (*end == ']');
    const bool is_right =
        (*end == ']') == has_brackets && (*next == '.' ? next[1] != '\0' : !*next || *next == '[');
    *path = next + (*next == '.');
    return phrase("%.*s", is_right ? (int)(end - key) : 0, key);
}

static bool enter_next_key(Place *place, const char **path) {
    const Phrase key = take_key(path);
    return *key.chars && (is_text(node_at(place), LEFT_OPEN) || descend(place, key.chars));
}

/* From the place of a reference to that of `path`, which is what its braces hold. */
static bool walk(Resolver *resolver, Place *place, const char *path, Error *error) {
    const int64_t dots = (int64_t)strspn(path, ".");
    bool found = dots <= place->depth && path[dots];
    place->depth = dots && found ? place->depth - (int)dots : 0;
    for (const char *rest = path + dots; found && *rest; found = enter_next_key(place, &rest))
        if (!follow(resolver, place, error))
            return false;
    return found || FAIL(error, "it refers to ${%.200s}, which the recipe does not set", path);
}

/* Moves to what the reference at the start of `text` names. */
static bool jump(Resolver *resolver, Place *place, const char *text, Error *error) {
    const char *end = end_of_reference(text);
    if (!end)
        return FAIL(error, "the reference %.80s is not closed", text);
    char *inside = format_string("%.*s", (int)(end - text - 2), text + 2);
    Text path = {0};
    resolver->depth++;
    const bool ok =
        (!strchr(inside, ':') ||
         FAIL(error, "${%.200s} calls a resolver, and w2v runs none; give the value as an override",
              inside)) &&
        expand(resolver, place, trim(inside), &path, error) && walk(resolver, place, path.chars, error);
    resolver->depth--;
    free(path.chars);
    free(inside);
    return ok;
}

/* Until the place holds something else than one reference. */
static bool follow(Resolver *resolver, Place *place, Error *error) {
    const int depth = resolver->depth;
    bool ok = true;
    for (; ok && is_one_reference(node_at(place)); resolver->depth++)
        ok = jump(resolver, place, json_string_value(node_at(place)), error);
    resolver->depth = depth;
    return ok;
}

static bool resolve_reference(Resolver *resolver, Place place, const char *text, json_t **value,
                              Error *error) {
    *value = NULL;
    return jump(resolver, &place, text, error) && resolve(resolver, &place, value, error);
}

static bool append_reference(Resolver *resolver, const Place *place, const char *text, Text *expanded,
                             Error *error) {
    json_t *value;
    const bool ok = resolve_reference(resolver, *place, text, &value, error);
    char *part = ok ? python_text(value) : NULL;
    resolver->is_left_open |= is_text(value, LEFT_OPEN);
    json_decref(value);
    if (!part)
        return ok && FAIL(error, "%.80s holds several values, which cannot be part of a text", text);
    text_append(expanded, "%s", part);
    free(part);
    return true;
}

static bool expand(Resolver *resolver, const Place *place, const char *text, Text *expanded, Error *error) {
    if (!spend(resolver, 1 + (int64_t)strlen(text) / BYTES_PER_STEP, error))
        return false;
    for (const char *start; (start = strstr(text, "${")); text = end_of_reference(start) + 1) {
        if (start > text && start[-1] == '\\')
            return FAIL(
                error, "a backslash before ${ means one thing in fairseq's Hydra, and another in later ones");
        text_put(expanded, text, start - text);
        if (!append_reference(resolver, place, start, expanded, error))
            return false;
    }
    text_append(expanded, "%s", text);
    return true;
}

static bool resolve_list(Resolver *resolver, const Place *place, json_t *list, Error *error) {
    bool ok = true;
    Place inner = *place;
    for (size_t i = 0; ok && descend(&inner, phrase("%zu", i).chars); i++, inner = *place) {
        json_t *item;
        ok = resolve(resolver, &inner, &item, error);
        json_array_append_new(list, item);
    }
    return ok;
}

/* No option that w2v reads is a mapping, so those stay as they are written. */
static bool resolve_untyped(Resolver *resolver, const Place *place, json_t **value, Error *error) {
    json_t *node = node_at(place);
    if (is_one_reference(node))
        return resolve_reference(resolver, *place, json_string_value(node), value, error);
    if (json_is_array(node))
        return resolve_list(resolver, place, *value = json_array(), error);
    Text text = {0};
    const bool ok = !json_is_string(node) || expand(resolver, place, json_string_value(node), &text, error);
    *value = text.chars ? json_string_nocheck(text.chars) : json_incref(node);
    free(text.chars);
    return ok;
}

static bool resolve(Resolver *resolver, const Place *place, json_t **value, Error *error) {
    json_t *untyped = NULL;
    resolver->depth++;
    const bool ok = spend(resolver, 1, error) && resolve_untyped(resolver, place, &untyped, error);
    resolver->depth--;
    resolver->is_left_open |= is_text(untyped, LEFT_OPEN);
    /* A wrong type is reported for the option that has it. */
    json_t *typed = ok ? converted_to(place->type, untyped) : NULL;
    *value = typed ? typed : json_incref(untyped);
    json_decref(untyped);
    return ok;
}

static bool locate_group(Resolver *resolver, const char *group, Place *place, Error *error) {
    *place = (Place){{resolver->tree}};
    const bool exists = descend(place, group);
    REQUIRE(exists);
    return follow(resolver, place, error) || FAIL_IN(error, "%.200s", group);
}

bool find_group(Resolver *resolver, const char *group, json_t **found, Error *error) {
    Place place;
    const bool ok = locate_group(resolver, group, &place, error);
    *found = node_at(&place);
    return ok;
}

bool resolve_option(Resolver *resolver, const char *group, const char *key, json_t **value, Error *error) {
    *value = NULL;
    Place place;
    if (!locate_group(resolver, group, &place, error))
        return false;
    const Phrase name = key ? phrase("%s.%s", group, key) : phrase("%s._name", group);
    if (key && !descend(&place, key))
        return FAIL(error, "%s is nested too deeply", name.chars);
    json_t *found;
    resolver->is_left_open = false;
    bool ok = resolve(resolver, &place, &found, error) || FAIL_IN(error, "%s", name.chars);
    const OptionType type = type_of_option(name.chars);
    if (ok)
        *value = resolver->is_left_open ? json_string(LEFT_OPEN) : converted_to(type, found);
    if (ok && !*value) {
        char *text = option_text(found);
        ok = FAIL(error, "%s must be %s, not \"%s%.80s%s\"", name.chars, describe_type(type),
                  json_is_array(found) ? "[" : "", text, json_is_array(found) ? "]" : "");
        free(text);
    }
    json_decref(found);
    return ok;
}
