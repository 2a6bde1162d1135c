#include "src/recipe/scalars.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <strings.h>

/* ---- Words ---- */

/* Compiled at its first use, by the only thread. */
typedef struct {
    const char *source;
    int flags;
    bool is_compiled;
    regex_t compiled;
} Pattern;

#define WHOLE(source) "^(" source ")$"
#define SIGNED(source) "^[-+]?(" source ")$"
#define DIGITS "[0-9](_?[0-9])*"
#define EXPONENT "[eE][-+]?"
#define BASE_60 "(:[0-5]?[0-9])+"
#define NO_LEADING_0 "(0|[1-9](_?[0-9])*)"

static bool matches(Pattern *pattern, const char *text) {
    if (!pattern->is_compiled)
        pattern->is_compiled =
            regcomp(&pattern->compiled, pattern->source, REG_EXTENDED | REG_NOSUB | pattern->flags) == 0;
    REQUIRE(pattern->is_compiled);
    return regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}

static char *without_underscores(const char *text) {
    char *copy = copy_string(text), *to = copy;
    for (; *text; text++)
        if (*text != '_')
            *to++ = *text;
    *to = '\0';
    return copy;
}

/* With a base of 0, the prefix tells. NULL if it is too large. */
static json_t *integer_from(const char *text, int base) {
    char *digits = without_underscores(text + (strchr("+-", *text) != NULL));
    const bool is_binary = starts_with(digits, "0b");
    errno = 0;
    const json_int_t size = strtoll(digits + (is_binary ? 2 : 0), NULL, is_binary ? 2 : base);
    json_t *integer = errno ? NULL : json_integer(*text == '-' ? -size : size);
    free(digits);
    return integer;
}

/* YAML also counts in base 60, as in 1:30. */
static double real_from(const char *text) {
    char *digits = without_underscores(text + (strchr("+-", *text) != NULL)), *rest;
    double size = strtod(digits, &rest);
    while (*rest == ':')
        size = 60 * size + strtod(rest + 1, &rest);
    free(digits);
    return *text == '-' ? -size : size;
}

static json_t *or_text(json_t *value, const char *text) {
    return value ? value : json_string_nocheck(text);
}

/* What JSON cannot hold is spelled as Python would. */
static json_t *real_or_text(double value) {
    return isfinite(value) ? json_real(value) : json_string(as_exact_real(value).chars);
}

json_t *yaml_scalar(const char *text) {
    static Pattern null = {WHOLE("~|null|Null|NULL")}, yes = {WHOLE("yes|Yes|YES|true|True|TRUE|on|On|ON")},
                   no = {WHOLE("no|No|NO|false|False|FALSE|off|Off|OFF")},
                   integer = {SIGNED("0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+")},
                   clock = {SIGNED("[1-9][0-9_]*" BASE_60)},
                   real = {SIGNED("[0-9][0-9_]*(\\.[0-9_]*(" EXPONENT "[0-9]+)?|" EXPONENT "[0-9]+|" BASE_60
                                  "\\.[0-9_]*)")},
                   fraction = {WHOLE("\\.[0-9][0-9_]*([eE][-+][0-9]+)?")},
                   infinity = {SIGNED("\\.(inf|Inf|INF)")}, not_a_number = {WHOLE("\\.(nan|NaN|NAN)")};
    if (!*text || matches(&null, text))
        return json_null();
    if (matches(&yes, text) || matches(&no, text))
        return json_boolean(matches(&yes, text));
    if (matches(&integer, text))
        return or_text(integer_from(text, 0), text);
    if (matches(&clock, text) && fabs(real_from(text)) < 0x1p53)
        return json_integer((json_int_t)real_from(text));
    if (matches(&infinity, text) || matches(&not_a_number, text))
        return real_or_text(*text == '-' ? -INFINITY : matches(&infinity, text) ? INFINITY : NAN);
    return matches(&real, text) || matches(&fraction, text) ? real_or_text(real_from(text))
                                                            : json_string_nocheck(text);
}

json_t *override_scalar(const char *text) {
    static Pattern integer = {SIGNED(NO_LEADING_0)}, real = {SIGNED("(" NO_LEADING_0 "\\.?|" NO_LEADING_0
                                                                    "?\\." DIGITS ")(" EXPONENT DIGITS ")?")};
    if (strcasecmp(text, "null") == 0)
        return json_null();
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return json_boolean(strcasecmp(text, "true") == 0);
    return or_text(matches(&integer, text) ? integer_from(text, 10)
                   : matches(&real, text)  ? real_or_text(real_from(text))
                                           : NULL,
                   text);
}

bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

/* ---- Types ---- */

/* As Python's int() or float() of a text. */
static json_t *number_in(const json_t *string, bool is_whole) {
    static Pattern integer = {SIGNED(DIGITS)},
                   real = {SIGNED("(" DIGITS "\\.?|(" DIGITS ")?\\." DIGITS ")(" EXPONENT DIGITS ")?")};
    if (!json_is_string(string))
        return NULL;
    char *copy = copy_string(json_string_value(string));
    const char *text = trim(copy);
    json_t *number = !matches(is_whole ? &integer : &real, text) ? NULL
                     : is_whole ? integer_from(text, 10)
                                : json_real(real_from(text));
    free(copy);
    return number;
}

static json_t *as_integer(json_t *value) {
    return json_is_integer(value) ? json_incref(value) : number_in(value, true);
}

static json_t *as_flag(json_t *value) {
    static Pattern yes = {WHOLE("yes|y|on|true"), REG_ICASE}, no = {WHOLE("no|n|off|false"), REG_ICASE};
    const char *text = json_string_value(value);
    if (json_is_boolean(value))
        return value;
    if (text && (matches(&yes, text) || matches(&no, text)))
        return json_boolean(matches(&yes, text));
    json_t *integer = as_integer(value), *flag = integer ? json_boolean(json_integer_value(integer)) : NULL;
    json_decref(integer);
    return flag;
}

static json_t *as_text(const json_t *value) {
    char *text = json_is_array(value) ? NULL : python_text(value);
    json_t *string = text ? json_string_nocheck(text) : NULL;
    free(text);
    return string;
}

static json_t *as_list(OptionType item_type, const json_t *value) {
    json_t *list = json_is_array(value) ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_array_append_new(list, converted_to(item_type, json_array_get(value, i))) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

json_t *converted_to(OptionType type, json_t *value) {
    if (type <= OPTION_ANY || is_text(value, LEFT_OPEN))
        return json_incref(value);
    if (json_is_null(value))
        return type & OR_NULL ? value : NULL;
    switch (without_null(type)) {
    case OPTION_FLAG:
        return as_flag(value);
    case OPTION_INTEGER:
        return as_integer(value);
    case OPTION_REAL:
        return json_is_number(value) ? json_real(json_number_value(value)) : number_in(value, false);
    case OPTION_INTEGERS:
        return as_list(OPTION_INTEGER, value);
    case OPTION_REALS:
        return as_list(OPTION_REAL, value);
    default:
        return as_text(value);
    }
}

const char *describe_type(OptionType type) {
    static const char *const NAMES[OR_NULL] = {[OPTION_FLAG] = "true or false",
                                               [OPTION_INTEGER] =
                                                   "a whole number, without a point or an exponent",
                                               [OPTION_REAL] = "a number",
                                               [OPTION_TEXT] = "a text",
                                               [OPTION_INTEGERS] = "a list of whole numbers, in [ ]",
                                               [OPTION_REALS] = "a list of numbers, in [ ]"};
    return NAMES[without_null(type)];
}

/* ---- Text ---- */

/* Python writes an exponent from 1e16 on, and always a point or an exponent. */
static char *real_text(double value) {
    const Label shortest = as_exact_real(value);
    return value == floor(value) && fabs(value) < 1e16 ? format_string("%.1f", value)
                                                       : copy_string(shortest.chars);
}

char *python_text(const json_t *value) {
    if (json_is_boolean(value) || json_is_null(value))
        return copy_string(json_is_null(value) ? "None" : json_is_true(value) ? "True" : "False");
    if (!json_is_array(value))
        return json_is_object(value) ? NULL : option_text(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_number(json_array_get(value, i)))
            return NULL;
    char *items = option_text(value), *list = format_string("[%s]", items);
    free(items);
    return list;
}

char *option_text(const json_t *value) {
    if (json_is_string(value))
        return copy_string(json_string_value(value));
    if (json_is_integer(value))
        return format_string("%" PRId64, (int64_t)json_integer_value(value));
    if (json_is_real(value))
        return real_text(json_real_value(value));
    if (json_is_object(value))
        return copy_string("{...}");
    if (!json_is_array(value))
        return copy_string(json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    Text text = {0};
    text_put(&text, "", 0);
    for (size_t i = 0; i < json_array_size(value); i++) {
        char *item = option_text(json_array_get(value, i));
        text_append(&text, "%s%s", i ? ", " : "", item);
        free(item);
    }
    return text.chars;
}
