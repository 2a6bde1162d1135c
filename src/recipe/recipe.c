#include "src/recipe/recipe.h"

#include "src/recipe/harmless_options.h"
#include "src/recipe/scalars.h"

#include <stdlib.h>

const char *option_in(const Recipe *recipe, const char *name) {
    return json_string_value(json_object_get(recipe->options, name));
}

static const char *our_name_for(const char *name) {
    for (int64_t i = 0; i < FAIRSEQ_OPTION_COUNT; i++)
        if (strcmp(FAIRSEQ_OPTIONS[i].name, name) == 0)
            return FAIRSEQ_OPTIONS[i].ours;
    return NULL;
}

const char *take(Recipe *recipe, const char *name, const char *fallback) {
    const char *text = option_in(recipe, name), *ours = our_name_for(name);
    json_object_del(recipe->unread, name);
    if (!text || strcmp(text, LEFT_OPEN) != 0)
        return text ? text : fallback;
    note_to_fill_in(recipe,
                    ours ? ours : phrase("%s; give it as an override, and convert again", name).chars);
    return fallback;
}

bool take_flag(Recipe *recipe, const char *name) {
    return strcmp(take(recipe, name, "false"), "true") == 0;
}

bool check_single(const Recipe *recipe, const char *name) {
    const char *text = option_in(recipe, name);
    return !text || !strchr(text, ',') ||
           FAIL(recipe->error, "%s has a value for each epoch, and w2v takes only one", name);
}

bool take_count(Recipe *recipe, const char *name, int64_t *count) {
    const char *text = take(recipe, name, NULL);
    return !text || (check_single(recipe, name) &&
                     ((parse_integer(text, count) && *count >= -INT32_MAX && *count <= INT32_MAX) ||
                      FAIL(recipe->error, "%s must be a whole number of up to %d, not \"%.80s\"", name,
                           INT32_MAX, text)));
}

void note_to_fill_in(Recipe *recipe, const char *what) {
    StringList *list = &recipe->result->to_fill_in;
    for (int64_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], what) == 0)
            return;
    string_list_take(list, copy_string(what));
}

static void add_remark(StringList *remarks, const char *name, const char *value, const char *reason) {
    const char *advice = advice_on(name);
    string_list_take(remarks, format_string("%s = %.1000s%s%s%s%s", name, value, *reason ? "; " : "", reason,
                                            advice ? "; " : "", advice ? advice : ""));
}

void note_difference(Recipe *recipe, const char *name, const char *value, const char *ours) {
    add_remark(&recipe->result->differences, name, value,
               phrase("w2v always has %s", *ours ? ours : "none").chars);
}

static void compare(Recipe *recipe, const char *name, const char *value, const char *ours) {
    double a, b;
    if (parse_real(value, &a) && parse_real(ours, &b) ? a != b : strcmp(value, ours) != 0)
        note_difference(recipe, name, value, ours);
}

void expect_option(Recipe *recipe, const char *name, const char *default_value, const char *ours) {
    compare(recipe, name, take(recipe, name, default_value), ours);
}

void account_for_unread(Recipe *recipe) {
    const char *name;
    const json_t *json;
    json_object_foreach (recipe->unread, name, json) {
        const char *value = json_string_value(json), *ours = fixed_value_of(name);
        if (ours)
            compare(recipe, name, value, ours);
        else if (is_harmless(name, value))
            add_remark(&recipe->result->left_out, name, value, "");
        else
            add_remark(&recipe->result->differences, name, value,
                       type_of_option(name) == OPTION_UNREAD ? "w2v does not know this option"
                                                             : "w2v has no such choice in this kind of run");
    }
}
