#include "src/spelling/tally.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>

Tallied *tally_add(Tally *tally, Span text, int64_t place) {
    int32_t *index = key_index_entry(&tally->places, extend_key_by_text(0, text.start, text.size));
    if (*index == NOT_INDEXED) {
        *index = (int32_t)tally->count;
        APPEND(tally, (Tallied){copy_span(text), .place = place});
    }
    tally->items[*index].count++;
    return &tally->items[*index];
}

void count_units(Tally *tally, const char *text, bool by_word, int64_t place) {
    for (int64_t size; *text; text += size + (text[size] == ' ')) {
        size = by_word ? (int64_t)strcspn(text, " ") : character_size(text);
        tally_add(tally, (Span){text, size}, place);
    }
}

void tally_free(Tally *tally) {
    for (int64_t i = 0; i < tally->count; i++) {
        free(tally->items[i].text);
        free(tally->items[i].becomes);
        free(tally->items[i].example);
    }
    free(tally->items);
    key_index_free(&tally->places);
    *tally = (Tally){0};
}

int64_t tally_total(const Tally *tally) {
    int64_t total = 0;
    for (int64_t i = 0; i < tally->count; i++)
        total += tally->items[i].count;
    return total;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(((const Tallied *)a)->text, ((const Tallied *)b)->text);
}

static int compare_counts(const void *a, const void *b) {
    const int64_t more = ((const Tallied *)b)->count - ((const Tallied *)a)->count;
    return more != 0 ? (more > 0) - (more < 0) : compare_texts(a, b);
}

static void sort(Tally *tally, int (*compare)(const void *, const void *)) {
    key_index_free(&tally->places);
    if (tally->count > 1)
        qsort(tally->items, (size_t)tally->count, sizeof *tally->items, compare);
}

void sort_by_text(Tally *tally) {
    sort(tally, compare_texts);
}

void sort_by_count(Tally *tally) {
    sort(tally, compare_counts);
}

Phrase tallied_name(const Tallied *item) {
    return characters_in(item->text) == 1
               ? phrase("\"%s\" (U+%04X)", item->text, (unsigned)first_character(item->text))
               : phrase("\"%s\"", item->text);
}

Phrase describe_tallied(const Tallied *items, int64_t count) {
    enum { MOST_NAMED = 20 };
    Phrase text = {""};
    for (int64_t i = 0; i < min64(count, MOST_NAMED); i++) {
        text = phrase("%s%s%s %s time%s", text.chars, i ? ", " : "", tallied_name(&items[i]).chars,
                      with_commas(items[i].count).chars, plural(items[i].count));
        if (items[i].becomes)
            text = phrase("%s as \"%s\"", text.chars, items[i].becomes);
    }
    return count > MOST_NAMED ? phrase("%s and %s more", text.chars, with_commas(count - MOST_NAMED).chars)
                              : text;
}
