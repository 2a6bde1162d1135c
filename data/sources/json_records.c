#include "data/sources/json_records.h"

#include "base/log.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

static bool opens_json(const char *text) {
    text += strspn(text, JSON_SPACE);
    return (*text == '{' || *text == '[') && strchr("\"{", text[1 + strspn(text + 1, JSON_SPACE)]);
}

/* A title above it does not make it a table. */
bool looks_like_json(const char *text) {
    static const char KEY[] = "\"audio_filepath\":";
    return opens_json(text) || opens_json(text + strcspn(text, "\r\n")) ||
           memmem(text, strnlen(text, PATH_MAX), KEY, strlen(KEY));
}

static const char *cursor_of(const JsonRecords *records) {
    return records->text->window.chars + records->position;
}

static void move_to(JsonRecords *records, const char *place) {
    for (const char *c = cursor_of(records); c < place; c++)
        records->line_ends += *c == '\n' || (*c == '\r' && c[1] != '\n');
    records->position = place - records->text->window.chars;
}

/* Moves past such characters, to a place where the window holds a whole record. */
static bool skip(JsonRecords *records, const char *characters, Error *error) {
    TextStream *text = records->text;
    for (;;) {
        move_to(records, cursor_of(records) + strspn(cursor_of(records), characters));
        records->line = records->line_ends + 1;
        if (text->has_ended || text->window.length - records->position > MAX_ROW_BYTES + 1)
            return true;
        text_stream_drop(text, records->position);
        if (!text_stream_fill(text, MANIFEST_PIECE_BYTES, error))
            return false;
        records->position = 0;
    }
}

bool fail_in_record(const JsonRecords *records, Error *error) {
    return FAIL_IN(error, "%s:%" PRId64, records->text->path, records->line);
}

/* A list or an object of objects. It may be too large to parse at once, and then its first child decides. */
static bool holds_records(const JsonNode *node, bool is_whole) {
    if (node->kind != NODE_OBJECT)
        return node->kind == NODE_LIST;
    FOR_EACH_CHILD (child, node)
        if (child->kind != NODE_OBJECT && (is_whole || child == node + 1))
            return false;
    return node->size > 1;
}

static bool skip_id(JsonRecords *records, Error *error) {
    const char *end = json_tree_parse(&records->tree, cursor_of(records), error);
    if (end && (records->tree.nodes->kind != NODE_STRING || end[strspn(end, JSON_SPACE)] != ':')) {
        error_set(error, "expected an id in double quotes, and a colon");
        end = NULL;
    }
    if (!end)
        return fail_in_record(records, error);
    move_to(records, end);
    return skip(records, ":" JSON_SPACE, error);
}

/* As Python takes it: any text is true, even "false". */
static bool is_true(const JsonNode *node) {
    double number;
    if (node->kind == NODE_WORD)
        return parse_real(node->text, &number) ? number != 0 : strcmp(node->text, "false") != 0;
    return *node->text || node->size > 1;
}

/* In lhotse's cuts, NeMo keeps the mark under "custom". */
static bool is_marked_to_skip(const JsonNode *record) {
    FOR_EACH_CHILD (child, record)
        if (child->kind == NODE_OBJECT && strcmp(child->key, "custom") == 0
                ? is_marked_to_skip(child)
                : *child->key == '_' && strcmp(child->key, "_skipme") == 0 && is_true(child))
            return true;
    return false;
}

static bool end_records(const JsonRecords *records, Error *error) {
    const char *path = records->text->path;
    if (records->closing)
        return FAIL(error, "%s ends before its closing %c, so it is cut short", path, records->closing);
    if (records->skipped > 0)
        log_note("%s: \"_skipme\" leaves out %s line%s", path, with_commas(records->skipped).chars,
                 plural(records->skipped));
    return true;
}

bool next_record(JsonRecords *records, const JsonNode **record, Error *error) {
    *record = NULL;
    while (skip(records, "," JSON_SPACE UTF8_MARK, error)) {
        const char first = *cursor_of(records);
        if (!first)
            return end_records(records, error);
        if (first == records->closing) {
            records->closing = '\0';
            records->position++;
            continue;
        }
        if (records->closing == '}' && !skip_id(records, error))
            return false;
        const char *end = json_tree_parse(&records->tree, cursor_of(records), error);
        if (!records->closing && holds_records(records->tree.nodes, end != NULL)) {
            records->closing = first == '[' ? ']' : '}';
            records->position++;
            continue;
        }
        if (!end) {
            error_prefix(error, "expected one JSON object on each line");
            return fail_in_record(records, error);
        }
        move_to(records, end);
        if (is_marked_to_skip(records->tree.nodes)) {
            records->skipped++;
            continue;
        }
        *record = records->tree.nodes;
        return true;
    }
    return false;
}

void json_records_free(JsonRecords *records) {
    json_tree_free(&records->tree);
}
