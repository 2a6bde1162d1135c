#include "src/corpus/spelling_report.h"

#include "base/log.h"
#include "src/corpus/references.h"

#include <stdlib.h>

static const struct {
    const char *key, *title;
    int64_t most_shown;
} KINDS[CHANGE_KINDS] = {
    [CHANGE_COMPOSED] = {"composed", "accents composed", 1},
    [CHANGE_LOWERED] = {"lowered", "capitals lowered", 1},
    [CHANGE_TAG] = {"tag", "tags removed", 10},
    [CHANGE_TO_BREAK] = {"break", "marks that part words", 40},
    [CHANGE_REMOVED] = {"removed", "marks removed", 20},
    [CHANGE_OF_FORM] = {"form", "written in another form", 20},
    [CHANGE_OF_LETTER] = {"letter", "replaced by the nearest token", 20},
};

void sum_up_spelling(const Dataset *dataset) {
    const SpellingRule *rule = &dataset->vocabulary.spelling;
    const Tally *changes = dataset->findings.changes.by_kind, *replaced = &changes[CHANGE_OF_LETTER];
    Text line = {0};
    if (rule->verbatim)
        text_append(&line, "; verbatim");
    if (*rule->keep)
        text_append(&line, "; keeps %s", rule->keep);
    if (rule->spacing != SPACING_UNKNOWN && dataset->vocabulary.kind != TOKENS_PHONES)
        text_append(&line, "; %s",
                    rule->spacing == SPACING_NONE ? "each character of an unspaced script is a word"
                                                  : "spaces part all words");
    for (ChangeKind kind = 0; kind < CHANGE_KINDS; kind++)
        if (changes[kind].count > 0)
            text_append(&line, "; %s: %s", KINDS[kind].title, with_commas(tally_total(&changes[kind])).chars);
    log_info("spelling %s", line.chars ? line.chars + strlen("; ") : "as written");
    free(line.chars);
    if (replaced->count > 0)
        log_warning("the vocabulary lacks some letters, so it is taught %s. A new head would have them",
                    describe_tallied(replaced->items, replaced->count).chars);
}

static void show_change(const Tallied *change, const ClipList *clips) {
    const bool has_successor = *change->becomes && *change->becomes != ' ';
    log_info("         %10s  %s%s, as in \"%s\" of %s", with_commas(change->count).chars,
             tallied_name(change).chars, has_successor ? phrase(" to \"%s\"", change->becomes).chars : "",
             change->example, describe_place(clips, change->place).chars);
}

json_t *report_spelling(const Dataset *dataset) {
    json_t *list = json_array();
    for (ChangeKind kind = 0; kind < CHANGE_KINDS; kind++) {
        const Tally *changes = &dataset->findings.changes.by_kind[kind];
        if (changes->count > 0)
            log_info(json_array_size(list) ? "         %s: %s%s" : "\nchanges  %s: %s%s", KINDS[kind].title,
                     with_commas(tally_total(changes)).chars,
                     kind == CHANGE_TO_BREAK ? "; if one is a letter of this language, name it in data.keep"
                                             : "");
        for (int64_t i = 0; i < changes->count; i++) {
            const Tallied *change = &changes->items[i];
            if (i < KINDS[kind].most_shown)
                show_change(change, &dataset->train.clips);
            json_array_append_new(
                list, json_pack("{s:s, s:o, s:o, s:I, s:o}", "change", KINDS[kind].key, "from",
                                json_text(change->text), "to", json_text(change->becomes), "count",
                                (json_int_t)change->count, "example", json_text(change->example)));
        }
        if (changes->count > KINDS[kind].most_shown)
            log_info("         %10s  and %s more; --json has all", "",
                     with_commas(changes->count - KINDS[kind].most_shown).chars);
    }
    return list;
}
