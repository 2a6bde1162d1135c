#include "data/sources/json_manifest.h"

#include "base/alloc.h"
#include "data/sources/lhotse.h"
#include "data/sources/rows.h"

#include <stdlib.h>
#include <strings.h>

/* A record as a row, with its keys as the header. */
typedef struct {
    JsonNode *values; /* without their children; a list of one channel is that channel */
    const char **keys, **texts;
    int64_t count, value_capacity, key_capacity, text_capacity;
    StringList pairs; /* the texts of those that hold two numbers */
} Fields;

static bool is_path_key(const char *key) {
    return path_column_named((Header){&key, 1, true}) != NO_COLUMN;
}

static bool names_its_file(const JsonNode *object) {
    FOR_EACH_CHILD (child, object)
        if (child->kind == NODE_STRING && is_path_key(child->key))
            return true;
    return false;
}

/* Such as [1.5, 2.5], which may be a segment. */
static bool is_pair(const JsonNode *node) {
    return node->size == 3 && node[1].kind == NODE_WORD && node[2].kind == NODE_WORD;
}

static const char *keep_pair(Fields *fields, const JsonNode *pair) {
    string_list_take(&fields->pairs, format_string("[%s, %s]", pair[1].text, pair[2].text));
    return fields->pairs.items[fields->pairs.count - 1];
}

/* An object in the place of the path adds its own keys: {"wav": {"file": ..., "start": ..., "stop": ...}}. */
static void take_fields(Fields *fields, const JsonNode *object) {
    FOR_EACH_CHILD (child, object) {
        if (child->kind == NODE_OBJECT && is_path_key(child->key) && !names_its_file(object)) {
            take_fields(fields, child);
            continue;
        }
        RESERVE(fields->values, fields->value_capacity, fields->count + 1);
        RESERVE(fields->keys, fields->key_capacity, fields->count + 1);
        fields->values[fields->count] = *child;
        if (child->kind == NODE_LIST && child->size == 2 && strcasecmp(child->key, "channel") == 0)
            fields->values[fields->count] = child[1];
        RESERVE(fields->texts, fields->text_capacity, fields->count + 1);
        fields->texts[fields->count] =
            is_pair(child) ? keep_pair(fields, child) : fields->values[fields->count].text;
        fields->keys[fields->count++] = child->key;
    }
}

static bool has_same_keys(const Fields *fields, const StringList *names) {
    for (int64_t i = 0; i < fields->count && i < names->count; i++)
        if (strcmp(fields->keys[i], names->items[i]) != 0)
            return false;
    return fields->count == names->count && fields->count > 0;
}

/* A list or an object is no label, and of any other field a value that cannot be read. */
static const char *field_text(const Fields *fields, const Columns *columns, Field field) {
    const JsonNode *value = has_column(columns, field) ? &fields->values[columns->at[field]] : NULL;
    if (field == FIELD_LABEL && (!value || value->kind == NODE_NULL || value->kind >= NODE_LIST))
        return NO_LABEL;
    return !value ? "" : value->kind < NODE_LIST ? value->text : "[...]";
}

static bool read_record(RowReader *reader, const Fields *fields, int64_t line, Error *error) {
    const Header header = {fields->keys, fields->count, true};
    if (!has_same_keys(fields, &reader->names) &&
        !use_columns(reader, header, choose_columns(header, reader->request), error))
        return false;
    const Columns *columns = &reader->columns;
    if (fields->count == 0 || !has_column(columns, FIELD_PATH) ||
        fields->values[columns->at[FIELD_PATH]].kind != NODE_STRING)
        return FAIL(error, "expected an object with \"audio_filepath\", \"file_name\", \"wav\" or \"path\"");
    const char *text[FIELD_COUNT];
    for (Field field = 0; field < FIELD_COUNT; field++)
        text[field] = field_text(fields, columns, field);
    return add_row(reader, text, (Header){fields->texts, fields->count}, line, error);
}

static bool read_records(JsonRecords *records, const JsonNode *record, LabelRequest request, Listing *listing,
                         Error *error) {
    listing->form = records->closing == '}' ? "SpeechBrain's JSON" : "JSON";
    RowReader reader = {listing, request};
    Fields fields = {0};
    bool ok = true, has_labels = false;
    while (ok && record) {
        fields.count = 0;
        string_list_free(&fields.pairs);
        take_fields(&fields, record);
        ok = read_record(&reader, &fields, records->line, error) ? next_record(records, &record, error)
                                                                 : fail_in_record(records, error);
        has_labels |= has_column(&reader.columns, FIELD_LABEL);
    }
    ok = ok && finish_rows(&reader, error) && (has_labels || do_without_key(listing, request, error));
    row_reader_free(&reader);
    free(fields.values);
    free(fields.keys);
    free(fields.texts);
    string_list_free(&fields.pairs);
    return ok;
}

bool read_json_manifest(TextStream *text, LabelRequest request, Listing *listing, Error *error) {
    JsonRecords records = {text};
    const JsonNode *first;
    bool ok = next_record(&records, &first, error);
    if (ok && first && is_lhotse_record(first) && !names_its_file(first))
        ok = read_lhotse(&records, first, request, listing, error);
    else if (ok && first)
        ok = read_records(&records, first, request, listing, error);
    json_records_free(&records);
    return ok;
}
