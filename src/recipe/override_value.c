#include "src/recipe/override_value.h"

#include "base/text.h"
#include "src/recipe/scalars.h"
#include "src/recipe/yaml_tree.h"

#include <ctype.h>
#include <stdlib.h>

#define BLANKS " \t"
#define ESCAPED "\\()[]{}:=," BLANKS
#define IN_WORDS "_/-\\+.$%*@?|:" BLANKS
#define USE_QUOTES "put the value in quotes that the shell passes on, as in \"key='a,b'\""

typedef struct {
    const char *rest;
    Error *error;
} Parser;

static bool accept(Parser *parser, char symbol) {
    parser->rest += strspn(parser->rest, BLANKS);
    const bool found = *parser->rest == symbol;
    parser->rest += found && symbol;
    return found;
}

static bool unexpected(const Parser *parser) {
    return *parser->rest ? FAIL(parser->error, "\"%.40s\" is not expected there; " USE_QUOTES, parser->rest)
                         : FAIL(parser->error, "the value ends too soon");
}

/* Backslashes are escapes only before a quote. */
static bool take_quoted(Parser *parser, Text *text) {
    const char quote = *parser->rest++;
    for (;;) {
        const int64_t backslashes = (int64_t)strspn(parser->rest, "\\");
        const char *next = parser->rest + backslashes;
        if (!*next)
            return FAIL(parser->error, "a quote is not closed");
        text_put(text, parser->rest, *next == quote ? backslashes / 2 : backslashes);
        parser->rest = next + 1;
        if (*next == quote && backslashes % 2 == 0)
            return true;
        text_put(text, next, 1);
    }
}

/* Hydra has only ASCII here, but other letters have one reading too. A key ends at a colon. */
static bool take_word(Parser *parser, bool is_key, Text *text) {
    int64_t without_blanks = 0;
    bool follows_colon = false;
    for (const char *c = parser->rest; *c && !(is_key && *c == ':'); c = parser->rest) {
        const bool is_escape = *c == '\\' && c[1] && strchr(ESCAPED, c[1]);
        const char *end = starts_with(c, "${") ? strchr(c, '}') : NULL;
        if (!isalnum((unsigned char)*c) && isascii(*c) && !strchr(IN_WORDS, *c))
            break;
        parser->rest = end ? end + 1 : c + is_escape + 1;
        text_put(text, c + is_escape, parser->rest - c - is_escape);
        if (!strchr(BLANKS, *c) || follows_colon) /* a colon takes its blanks along */
            without_blanks = text->length;
        follows_colon = *c == ':' || (follows_colon && strchr(BLANKS, *c));
    }
    if (without_blanks == 0)
        return unexpected(parser);
    text->chars[without_blanks] = '\0';
    return true;
}

static bool take_value(Parser *parser, int depth, json_t **value);

static bool take_item(Parser *parser, int depth, json_t *collection) {
    Text key = {0};
    json_t *item = NULL;
    parser->rest += strspn(parser->rest, BLANKS);
    const bool ok = (json_is_array(collection) ||
                     (take_word(parser, true, &key) && (accept(parser, ':') || unexpected(parser)))) &&
                    take_value(parser, depth + 1, &item);
    if (key.chars)
        json_object_set_new_nocheck(collection, key.chars, item);
    else
        json_array_append_new(collection, item);
    free(key.chars);
    return ok;
}

static bool take_items(Parser *parser, int depth, char end, json_t *collection) {
    if (depth > MAX_NESTING)
        return FAIL(parser->error, "the value is nested too deeply");
    if (accept(parser, end))
        return true;
    do {
        if (!take_item(parser, depth, collection))
            return false;
    } while (accept(parser, ','));
    return accept(parser, end) || unexpected(parser);
}

static bool take_value(Parser *parser, int depth, json_t **value) {
    if (accept(parser, '['))
        return take_items(parser, depth, ']', *value = json_array());
    if (accept(parser, '{'))
        return take_items(parser, depth, '}', *value = json_object());
    Text text = {0};
    const bool is_quoted = *parser->rest == '\'' || *parser->rest == '"',
               ok = is_quoted ? take_quoted(parser, &text) : take_word(parser, false, &text);
    *value = !ok ? NULL : is_quoted ? json_string_nocheck(text.chars) : override_scalar(text.chars);
    free(text.chars);
    return ok;
}

bool parse_override_value(const char *text, json_t **value, Error *error) {
    Parser parser = {text, error};
    if (accept(&parser, '\0')) {
        *value = json_string("");
        return true;
    }
    if (!take_value(&parser, 0, value))
        return false;
    if (accept(&parser, ','))
        return FAIL(error,
                    "a comma outside quotes asks for a sweep of several runs; for one run, " USE_QUOTES);
    return accept(&parser, '\0') || unexpected(&parser);
}
