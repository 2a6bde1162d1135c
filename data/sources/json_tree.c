#include "data/sources/json_tree.h"

#include "base/alloc.h"
#include "base/json.h"
#include "data/sources/forms.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DEPTH = 64 };

typedef struct {
    JsonTree *tree;
    const char *start, *at;
    char *room; /* in tree->texts, where a text takes at most twice what it took in the source */
    Error *error;
} Parser;

static bool expected(const Parser *parser, const char *what) {
    if (!*parser->at)
        return FAIL(parser->error, "expected %s, but the file ends", what);
    const int shown = (int)strcspn(parser->at, "\r\n");
    return FAIL(parser->error, "expected %s before `%.*s`", what, shown < 20 ? shown : 20, parser->at);
}

static bool move_to(Parser *parser, const char *place) {
    parser->at = place;
    return place - parser->start <= MAX_ROW_BYTES ||
           FAIL(parser->error, "the line is over the limit of 1 MiB");
}

static bool skip_space(Parser *parser) {
    return move_to(parser, parser->at + strspn(parser->at, JSON_SPACE));
}

static const char *keep_text(Parser *parser, const char *text, size_t size) {
    char *kept = memcpy(parser->room, text, size);
    kept[size] = '\0';
    parser->room += size + 1;
    return kept;
}

/* Escapes are left to jansson. */
static bool parse_string(Parser *parser, const char **text) {
    const char *open = parser->at, *close = open + 1;
    bool has_escapes = false;
    while (*(close += strcspn(close, "\"\\\r\n")) == '\\' && close[1]) {
        has_escapes = true;
        close += 2;
    }
    if (!move_to(parser, close))
        return false;
    if (*close != '"')
        return FAIL(parser->error, "a string has no closing quote");
    parser->at++;
    if (!has_escapes) {
        *text = keep_text(parser, open + 1, (size_t)(close - open - 1));
        return true;
    }
    json_error_t problem;
    json_t *string = json_loadb(open, (size_t)(parser->at - open), JSON_DECODE_ANY, &problem);
    if (!string)
        return FAIL(parser->error, "%s", problem.text);
    *text = keep_text(parser, json_string_value(string), json_string_length(string));
    json_decref(string);
    return true;
}

static bool parse_word(Parser *parser, JsonNode *node) {
    const char *start = parser->at;
    const size_t size = strcspn(start, ",]}" JSON_SPACE);
    if (!move_to(parser, start + size))
        return false;
    const char *word = keep_text(parser, start, size);
    if (strcmp(word, "null") == 0 || strcmp(word, "NaN") == 0)
        return true;
    node->kind = NODE_WORD;
    node->text = word;
    if ((size > 0 && strspn(word, "0123456789+-.eE") == size) || strcmp(word, "true") == 0 ||
        strcmp(word, "false") == 0 || strcmp(word + (*word == '-'), "Infinity") == 0)
        return true;
    parser->at = start;
    return expected(parser, "a JSON value");
}

static bool parse_key(Parser *parser, const char **key) {
    if (*parser->at != '"')
        return expected(parser, "a key in double quotes");
    if (!parse_string(parser, key) || !skip_space(parser))
        return false;
    if (*parser->at != ':')
        return expected(parser, "a colon");
    parser->at++;
    return skip_space(parser);
}

static bool parse_value(Parser *parser, const char *key, int depth);

static bool parse_children(Parser *parser, bool have_keys, int depth) {
    const char close = have_keys ? '}' : ']';
    if (depth == MAX_DEPTH)
        return FAIL(parser->error, "the JSON is nested deeper than the limit of %d levels", MAX_DEPTH);
    for (bool is_first = true;; is_first = false) {
        parser->at++; /* past the bracket or the comma */
        if (!skip_space(parser))
            return false;
        if (is_first && *parser->at == close)
            break;
        const char *key = "";
        if ((have_keys && !parse_key(parser, &key)) || !parse_value(parser, key, depth + 1) ||
            !skip_space(parser))
            return false;
        if (*parser->at == close)
            break;
        if (*parser->at != ',')
            return expected(parser, have_keys ? "a comma or }" : "a comma or ]");
    }
    parser->at++;
    return true;
}

static bool parse_value(Parser *parser, const char *key, int depth) {
    JsonTree *tree = parser->tree;
    const int64_t index = tree->count++;
    RESERVE(tree->nodes, tree->capacity, tree->count);
    const char first = *parser->at;
    const NodeKind kind = first == '{'   ? NODE_OBJECT
                          : first == '[' ? NODE_LIST
                          : first == '"' ? NODE_STRING
                                         : NODE_NULL;
    tree->nodes[index] = (JsonNode){kind, key, ""};
    const bool ok = kind == NODE_NULL     ? parse_word(parser, &tree->nodes[index])
                    : kind == NODE_STRING ? parse_string(parser, &tree->nodes[index].text)
                                          : parse_children(parser, kind == NODE_OBJECT, depth);
    tree->nodes[index].size = tree->count - index;
    return ok;
}

const char *json_tree_parse(JsonTree *tree, const char *text, Error *error) {
    if (!tree->texts)
        tree->texts = NEW(char, INT64_C(2) * (MAX_ROW_BYTES + 1));
    tree->count = 0;
    Parser parser = {tree, text, text, tree->texts, error};
    return skip_space(&parser) && parse_value(&parser, "", 0) ? parser.at : NULL;
}

void json_tree_free(JsonTree *tree) {
    free(tree->nodes);
    free(tree->texts);
    *tree = (JsonTree){0};
}

const JsonNode *child_named(const JsonNode *object, const char *key) {
    static const JsonNode ABSENT = {NODE_NULL, "", "", 1};
    FOR_EACH_CHILD (child, object)
        if (strcasecmp(child->key, key) == 0)
            return child;
    return &ABSENT;
}
