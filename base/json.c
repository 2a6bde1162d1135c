#include "base/json.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/escapes.h"
#include "base/log.h"
#include "base/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_number_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

double json_number_or_nan(const json_t *json) {
    return json_is_number(json) ? json_number_value(json) : NAN;
}

json_t *json_text(const char *text) {
    json_t *json = json_string(text);
    if (json)
        return json;
    Text escaped = {0};
    append_as_utf8(&escaped, text);
    json = json_string(escaped.chars);
    free(escaped.chars);
    return json;
}

char *from_json_text(const char *string) {
    char *bytes = unescape_bytes(copy_string(string));
    if (!is_utf8(bytes))
        return bytes;
    free(bytes); /* json_text() would not have escaped this, so the backslashes are the text's own */
    return copy_string(string);
}

json_t *json_hash(uint64_t hash) {
    return json_sprintf("%016" PRIx64, hash);
}

bool json_hash_value(const json_t *json, uint64_t *hash) {
    const char *digits = json_string_value(json);
    if (!digits || strlen(digits) != 16 || strspn(digits, "0123456789abcdef") != 16)
        return false;
    *hash = strtoull(digits, NULL, 16);
    return true;
}

bool json_read_object(const char *path, json_t **object, Error *error) {
    *object = NULL;
    char *text;
    if (!read_text_file(path, 64 << 20, &text, error))
        return false;
    json_error_t problem;
    json_t *json = json_loads(text, 0, &problem);
    free(text);
    if (!json)
        return FAIL(error, "%s:%d: not valid JSON: %s", path, problem.line, problem.text);
    if (!json_is_object(json)) {
        json_decref(json);
        return FAIL(error, "%s: expected a JSON object", path);
    }
    *object = json;
    return true;
}

/* jansson escapes only the control characters below the space. The others can stand only in strings. */
static char *dump(json_t *json, size_t flags) {
    char *body = json_dumps(json, flags);
    REQUIRE(body);
    Text text = {0};
    for (const char *next = body; *next;) {
        const char *start = next;
        const int32_t character = take_character(&next);
        if (character < ' ' || is_printable(character))
            text_put(&text, start, next - start);
        else
            text_append(&text, "\\u%04" PRIx32, (uint32_t)character);
    }
    text_put(&text, "\n", 1);
    free(body);
    json_decref(json);
    return text.chars;
}

bool json_write_file(const char *path, json_t *json, Error *error) {
    char *text = dump(json, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    const bool ok = write_text_file(path, text, error);
    free(text);
    return ok;
}

char *json_line(json_t *json) {
    return dump(json, JSON_REAL_PRECISION(9));
}

void json_print_line(json_t *json) {
    char *line = json_line(json);
    fputs(line, stdout);
    flush_output();
    free(line);
}
