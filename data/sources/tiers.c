#include "data/sources/tiers.h"

#include "base/numbers.h"
#include "base/option_names.h"
#include "data/text/unspaced.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <utf8proc.h>

static void tier_free(Tier *tier) {
    for (int64_t i = 0; i < tier->count; i++)
        free(tier->items[i].text);
    free(tier->items);
    free(tier->name);
}

void annotations_free(Annotations *annotations) {
    for (int64_t i = 0; i < annotations->tiers.count; i++)
        tier_free(&annotations->tiers.items[i]);
    for (int64_t i = 0; i < annotations->media.count; i++) {
        free(annotations->media.items[i].url);
        free(annotations->media.items[i].relative_url);
    }
    free(annotations->tiers.items);
    free(annotations->media.items);
    *annotations = (Annotations){0};
}

Tier *add_tier(Annotations *annotations, const char *name) {
    APPEND(&annotations->tiers, (Tier){name ? copy_string(name) : NULL});
    return &annotations->tiers.items[annotations->tiers.count - 1];
}

/* ---- Wrapped lines ---- */

/* The wide forms of the comma and the like bring their own space. */
static bool needs_no_space(int32_t character) {
    return is_unspaced(character) || (character >= 0xff01 && character <= 0xff65);
}

static char *unwrapped(const char *text) {
    Text line = {0};
    enum { NO_GAP, SPACE, LINE_BREAK } gap = NO_GAP;
    for (int32_t before = 0; *text;) {
        const char *start = text;
        const int32_t character = take_character(&text);
        if (character == '\n' || character == '\r') {
            gap = LINE_BREAK;
        } else if (character == '\t' || utf8proc_category(character) == UTF8PROC_CATEGORY_ZS) {
            gap = gap ? gap : SPACE;
        } else {
            if (before && gap && !(gap == LINE_BREAK && needs_no_space(before) && needs_no_space(character)))
                text_put(&line, " ", 1);
            text_put(&line, start, text - start);
            before = character;
            gap = NO_GAP;
        }
    }
    return line.chars;
}

void add_interval(Tier *tier, double start, double end, int64_t line, const char *text) {
    char *joined = unwrapped(text);
    if (joined)
        APPEND(tier, (Interval){start, end, line, joined});
}

/* ---- The choice ---- */

bool has_text(const Annotations *annotations) {
    for (int64_t i = 0; i < annotations->tiers.count; i++)
        if (annotations->tiers.items[i].count > 0)
            return true;
    return false;
}

static bool is_chosen(const Tier *tier, const char *name, bool as_pattern) {
    return tier->count > 0 &&
           (!name || !tier->name ||
            (as_pattern ? fnmatch(name, tier->name, FNM_EXTMATCH) : strcmp(name, tier->name)) == 0);
}

static int64_t count_chosen(const Annotations *annotations, const char *name, bool as_pattern) {
    int64_t count = 0;
    for (int64_t i = 0; i < annotations->tiers.count; i++)
        count += is_chosen(&annotations->tiers.items[i], name, as_pattern);
    return count;
}

static Phrase tiers_with_text(const Annotations *annotations) {
    enum { MOST_NAMED = 40 };
    Phrase names = {""};
    for (int64_t i = 0, named = 0; i < annotations->tiers.count && named <= MOST_NAMED; i++)
        if (annotations->tiers.items[i].count > 0)
            names = named++ == MOST_NAMED ? phrase("%s and more", names.chars)
                                          : phrase("%s%s\"%s\"", names.chars, *names.chars ? ", " : "",
                                                   annotations->tiers.items[i].name);
    return names;
}

bool choose_tiers(Annotations *annotations, const char *name, Error *error) {
    if (!has_text(annotations))
        return FAIL(error, "it has no interval with text");
    const bool as_pattern = count_chosen(annotations, name, false) == 0;
    const int64_t count = count_chosen(annotations, name, as_pattern);
    if (count == 0)
        return FAIL(error, "no tier \"%s\" has intervals with text; those that do are %s", name,
                    tiers_with_text(annotations).chars);
    if (count > 1 && !name)
        return FAIL(error, "several tiers have text: %s. Choose with %s, which takes a name or a pattern",
                    tiers_with_text(annotations).chars, option_name("data.tier").chars);
    Tier *tiers = annotations->tiers.items;
    for (int64_t i = 0, kept = 0; i < annotations->tiers.count; i++)
        if (is_chosen(&tiers[i], name, as_pattern))
            tiers[kept++] = tiers[i];
        else
            tier_free(&tiers[i]);
    annotations->tiers.count = count;
    return true;
}

static int compare_intervals(const void *first, const void *second) {
    const Interval *a = first, *b = second;
    return a->start != b->start ? compare_doubles(&a->start, &b->start)
                                : (a->line > b->line) - (a->line < b->line);
}

Tier all_intervals(const Annotations *annotations) {
    Tier all = {0};
    for (int64_t i = 0; i < annotations->tiers.count; i++)
        for (int64_t j = 0; j < annotations->tiers.items[i].count; j++)
            APPEND(&all, annotations->tiers.items[i].items[j]);
    if (all.count > 0)
        qsort(all.items, (size_t)all.count, sizeof *all.items, compare_intervals);
    return all;
}
