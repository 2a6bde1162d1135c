#include "src/settings/ini.h"

#include "base/alloc.h"
#include "base/escapes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_comment_mark(char c) {
    return c == '#' || c == ';';
}

static char *without_comment(char *text) {
    char *c = text;
    while (*c && !(is_comment_mark(*c) && (c == text || isspace((unsigned char)c[-1]))))
        c++;
    *c = '\0';
    return trim(text);
}

/* Inside quotes, a doubled quote stands for one. */
static bool unquote(char *text, Error *error) {
    const char quote = *text;
    char *to = text, *from = text + 1;
    for (; *from && (*from != quote || from[1] == quote); from += *from == quote ? 2 : 1)
        *to++ = *from;
    if (!*from)
        return FAIL(error, "the closing %c is missing", quote);
    *to = '\0';
    return !*without_comment(from + 1) || FAIL(error, "unexpected text after the closing %c", quote);
}

bool unescape_value(char *text, Error *error) {
    char *to = text, *from = text + strlen("$'");
    while (*from && *from != '\'') {
        if (*from != '\\') {
            *to++ = *from++;
            continue;
        }
        if (from[1] != 'x' || strspn(from + 2, "0123456789abcdefABCDEF") < 2 || starts_with(from, "\\x00"))
            return FAIL(error, "in $'...', a backslash starts one of \\x01 to \\xff");
        *to++ = (char)strtol((char[]){from[2], from[3], '\0'}, NULL, 16);
        from += strlen("\\xNN");
    }
    if (!*from)
        return FAIL(error, "the closing ' is missing");
    *to = '\0';
    return !*without_comment(from + 1) || FAIL(error, "unexpected text after the closing '");
}

static bool parse_section(char *line, const char **section, Error *error) {
    char *end = strchr(line, ']');
    if (!end || *without_comment(end + 1))
        return FAIL(error, "expected [section]");
    *end = '\0';
    *section = trim(line + 1);
    return true;
}

static bool parse_assignment(char *line, char **key, char **value, Error *error) {
    char *separator = line + strcspn(line, "=:#;");
    if (separator == line || (*separator != '=' && *separator != ':'))
        return FAIL(error, "expected key = value, not \"%.80s\"", line);
    *separator = '\0';
    *key = trim(line);
    *value = trim(separator + 1);
    if (is_escaped_value(*value))
        return unescape_value(*value, error);
    if (**value == '"' || **value == '\'')
        return unquote(*value, error);
    *value = without_comment(*value);
    return true;
}

static bool handle_assignment(char *line, const char *section, int64_t number, IniHandler *handler,
                              void *context, Error *error) {
    char *key, *value;
    if (!parse_assignment(line, &key, &value, error))
        return false;
    char *name = *section && !strchr(key, '.') ? format_string("%s.%s", section, key) : copy_string(key);
    const bool ok = handler(context, name, value, number, error);
    free(name);
    return ok;
}

bool parse_ini(char *text, const char *source, IniHandler *handler, void *context, Error *error) {
    const char *section = "";
    char *line;
    for (int64_t number = 1; (line = next_line(&text)); number++) {
        line = trim(line);
        if (!*line || is_comment_mark(*line))
            continue;
        if (!(*line == '[' ? parse_section(line, &section, error)
                           : handle_assignment(line, section, number, handler, context, error)))
            return FAIL_IN(error, "%s:%" PRId64, source, number);
    }
    return true;
}

static bool needs_escapes(const char *value) {
    while (*value)
        if (!is_printable(take_character(&value)))
            return true;
    return false;
}

void append_ini_value(Text *text, const char *value) {
    if (needs_escapes(value)) {
        text_append(text, "$'");
        append_visible(text, value, "\\'");
        text_append(text, "'");
        return;
    }
    if (!strpbrk(value, "#;\"'") && !(*value && isspace((unsigned char)value[strlen(value) - 1]))) {
        text_append(text, "%s", value);
        return;
    }
    text_append(text, "\"");
    for (const char *c = value; *c; c++)
        text_append(text, *c == '"' ? "%c\"" : "%c", *c);
    text_append(text, "\"");
}
