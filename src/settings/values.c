#include "src/settings/values.h"

#include "base/alloc.h"
#include "base/files.h"
#include "src/settings/sections.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool in_range(const Setting *setting, double value) {
    return (setting->flags & ABOVE_LOW ? value > setting->low : value >= setting->low) &&
           (setting->flags & BELOW_HIGH ? value < setting->high : value <= setting->high);
}

static bool asks_for_auto(const Setting *setting, const char *text) {
    return setting->flags & OR_AUTO && strcasecmp(text, "auto") == 0;
}

static bool parse_integer_value(const Setting *setting, const char *text, int64_t *value) {
    *value = AUTO;
    return asks_for_auto(setting, text) || (parse_integer(text, value) && in_range(setting, (double)*value));
}

static bool parse_real_value(const Setting *setting, const char *text, double *value) {
    *value = AUTO;
    return asks_for_auto(setting, text) || (parse_real(text, value) && in_range(setting, *value));
}

/* Items may be separated by commas or spaces, and stand in brackets as fairseq writes them. Returns how many
 * there are, or −1 if one is bad or there are too many. */
static int64_t parse_list(const Setting *setting, const char *text, int64_t most, void *items) {
    static const char SEPARATORS[] = ", \t()[]";
    char *copy = copy_string(text), *rest;
    int64_t count = 0;
    for (char *item = strtok_r(copy, SEPARATORS, &rest); item && count >= 0;
         item = strtok_r(NULL, SEPARATORS, &rest)) {
        const bool ok = count < most && (setting->kind == VALUE_SIZES
                                             ? parse_integer_value(setting, item, (int64_t *)items + count)
                                             : parse_real_value(setting, item, (double *)items + count));
        count = ok ? count + 1 : -1;
    }
    free(copy);
    return count;
}

/* Slurm's [days-]hours:minutes:seconds. Its shorter forms are refused, since they read two ways. */
static bool parse_clock_time(const char *text, double *seconds) {
    const size_t day_digits = strspn(text, "0123456789");
    const bool has_days = day_digits > 0 && text[day_digits] == '-';
    const char *field = has_days ? text + day_digits + 1 : text;
    *seconds = 0;
    for (int i = 0; i < 3; i++) {
        const size_t digits = strspn(field, "0123456789");
        if (digits == 0 || field[digits] != (i < 2 ? ':' : '\0'))
            return false;
        *seconds = 60 * *seconds + (double)strtoll(field, NULL, 10);
        field += digits + 1;
    }
    *seconds += has_days ? 86400 * (double)strtoll(text, NULL, 10) : 0;
    return true;
}

static bool parse_duration(const char *text, double *seconds) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *unit;
    const double number = strtod(text, &unit);
    for (int64_t i = 0; unit != text && i < COUNT_OF(UNITS); i++)
        if (strcasecmp(unit + strspn(unit, " "), UNITS[i].name) == 0) {
            *seconds = number * UNITS[i].seconds;
            return true;
        }
    return parse_clock_time(text, seconds);
}

static bool parse_flag(const char *text, bool *value) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int64_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strcasecmp(text, WORDS[i]) == 0) {
            *value = i % 2;
            return true;
        }
    return false;
}

static bool parse_choice(const Setting *setting, const char *text, int *value) {
    if (strcasecmp(text, "default") == 0)
        text = setting->default_value;
    bool flag;
    const char *as_flag = !parse_flag(text, &flag) ? text : flag ? "true" : "false";
    for (*value = 0; setting->choices[*value]; ++*value)
        if (strcasecmp(text, setting->choices[*value]) == 0 || strcmp(as_flag, setting->choices[*value]) == 0)
            return true;
    return false;
}

static bool parse_channel(const Setting *setting, const char *text, ChannelChoice *channel) {
    int64_t index;
    if (parse_integer_value(setting, text, &index)) {
        *channel = 1 + index;
        return true;
    }
    *channel = strcasecmp(text, "each") == 0 ? EACH_CHANNEL : CHANNEL_MIX;
    return *channel == EACH_CHANNEL || strcasecmp(text, "mix") == 0;
}

static char *format_channel(ChannelChoice channel) {
    return channel > CHANNEL_MIX ? format_string("%" PRId64, channel - 1)
                                 : copy_string(channel == CHANNEL_MIX ? "mix" : "each");
}

static bool parse_path(const char *text, char *path) {
    const char *home = getenv("HOME");
    char *expanded = home && starts_with(text, "~/") ? path_join(home, text + 2) : copy_string(text);
    char *absolute = *text ? path_absolute(expanded) : copy_string("");
    const bool ok = snprintf(path, sizeof(Path), "%s", absolute) < (int)sizeof(Path);
    free(expanded);
    free(absolute);
    return ok;
}

static bool parse_sources(const char *text, char *sources) {
    StringList items = split_sources(text);
    bool ok = items.count <= MAX_CORPORA;
    size_t length = 0;
    *sources = '\0';
    for (int64_t i = 0; ok && i < items.count; i++) {
        Path path;
        ok = parse_path(items.items[i], path) && length + strlen(path) + 2 < sizeof(Sources);
        length += ok ? (size_t)sprintf(sources + length, "%s%s", i ? ", " : "", path) : 0;
    }
    string_list_free(&items);
    return ok;
}

static bool parse_field(const Setting *setting, const char *text, void *field) {
    BlockSizes *sizes = field;
    CorpusWeights *weights = field;
    switch (setting->kind) {
    case VALUE_INTEGER:
        return parse_integer_value(setting, text, field);
    case VALUE_REALS:
        if (setting->count == 0)
            return parse_real_value(setting, text, field);
        return parse_list(setting, text, setting->count, field) == setting->count;
    case VALUE_DURATION:
        return parse_duration(text, field) && in_range(setting, *(double *)field);
    case VALUE_SIZES:
        sizes->count = parse_list(setting, text, MAX_CONV_BLOCKS, sizes->items);
        return sizes->count > 0;
    case VALUE_FLAG:
        return parse_flag(text, field);
    case VALUE_CHOICE:
        return parse_choice(setting, text, field);
    case VALUE_NAME:
        return snprintf(field, sizeof(Name), "%s", text) < (int)sizeof(Name);
    case VALUE_CHANNEL:
        return parse_channel(setting, text, field);
    case VALUE_PATH:
        return parse_path(text, field);
    case VALUE_SOURCES:
        return parse_sources(text, field);
    case VALUE_WEIGHTS:
        weights->count = parse_list(setting, text, MAX_CORPORA, weights->items);
        return weights->count >= 0;
    }
    return false;
}

bool parse_value(const Setting *setting, const char *text, void *values, Error *error) {
    if (parse_field(setting, text, (char *)values + setting->offset))
        return true;
    char *range = describe_range(setting);
    const bool one_number =
        setting->kind == VALUE_INTEGER || (setting->kind == VALUE_REALS && setting->count == 0);
    error_set(error, "%s must be %s, not \"%.200s\"%s", setting->name, range, text,
              one_number && strchr(text, ',') ? " (write decimals with a point, and no thousands separator)"
                                              : "");
    free(range);
    return false;
}

static char *format_reals(const double *values, int64_t count) {
    Text text = {0};
    for (int64_t i = 0; i < count; i++)
        text_append(&text, "%s%s", i ? ", " : "", as_exact_real(values[i]).chars);
    return count ? text.chars : copy_string("");
}

bool is_auto(const Setting *setting, const void *values) {
    const void *field = (const char *)values + setting->offset;
    return setting->flags & OR_AUTO && (setting->kind == VALUE_INTEGER ? *(const int64_t *)field == AUTO
                                                                       : *(const double *)field == AUTO);
}

char *format_value(const Setting *setting, const void *values) {
    if (is_auto(setting, values))
        return copy_string("auto");
    const void *field = (const char *)values + setting->offset;
    const BlockSizes *sizes = field;
    Text text = {0};
    switch (setting->kind) {
    case VALUE_INTEGER:
        return format_string("%" PRId64, *(const int64_t *)field);
    case VALUE_DURATION:
    case VALUE_REALS:
        return format_reals(field, max64(setting->count, 1));
    case VALUE_WEIGHTS:
        return format_reals(((const CorpusWeights *)field)->items, ((const CorpusWeights *)field)->count);
    case VALUE_SIZES:
        for (int64_t i = 0; i < sizes->count; i++)
            text_append(&text, "%s%" PRId64, i ? ", " : "", sizes->items[i]);
        break;
    case VALUE_CHANNEL:
        return format_channel(*(const ChannelChoice *)field);
    case VALUE_FLAG:
        return copy_string(*(const bool *)field ? "true" : "false");
    case VALUE_CHOICE:
        return copy_string(setting->choices[*(const int *)field]);
    case VALUE_NAME:
    case VALUE_PATH:
    case VALUE_SOURCES:
        return copy_string(field);
    }
    return text.chars;
}

bool copy_value(const Setting *setting, void *to, const void *from, Error *error) {
    char *value = format_value(setting, from);
    const bool ok = parse_value(setting, value, to, error);
    free(value);
    return ok;
}

char *describe_range(const Setting *setting) {
    Text text = {0};
    if (setting->flags & OR_AUTO)
        text_append(&text, "auto or ");
    switch (setting->kind) {
    case VALUE_FLAG:
        return copy_string("true or false");
    case VALUE_DURATION:
        return copy_string("seconds, or a time such as 90m, 3.5h, 2d or 1-12:00:00");
    case VALUE_NAME:
        return format_string("a name of under %zu bytes", sizeof(Name));
    case VALUE_PATH:
        return format_string("a path of under %d bytes", PATH_MAX);
    case VALUE_SOURCES:
        return format_string("up to %d paths, each of under %d bytes and %zu together", MAX_CORPORA, PATH_MAX,
                             sizeof(Sources));
    case VALUE_WEIGHTS:
        text_append(&text, "a number for each corpus,");
        break;
    case VALUE_CHOICE:
        for (int i = 0; setting->choices[i]; i++)
            text_append(&text, "%s%s",
                        i == 0                    ? ""
                        : setting->choices[i + 1] ? ", "
                                                  : " or ",
                        setting->choices[i]);
        return text.chars;
    case VALUE_INTEGER:
        text_append(&text, "a whole number");
        break;
    case VALUE_CHANNEL:
        text_append(&text, "mix, each or a channel");
        break;
    case VALUE_SIZES:
        text_append(&text, "1 to %d whole numbers", MAX_CONV_BLOCKS);
        break;
    case VALUE_REALS:
        text_append(&text, setting->count ? "%d numbers" : "a number", setting->count);
        break;
    }
    if (setting->flags & (ABOVE_LOW | BELOW_HIGH))
        text_append(&text, " %s %.16g and %s %.16g", setting->flags & ABOVE_LOW ? "above" : "at least",
                    setting->low, setting->flags & BELOW_HIGH ? "below" : "at most", setting->high);
    else
        text_append(&text, " from %.16g to %.16g", setting->low, setting->high);
    return text.chars;
}
