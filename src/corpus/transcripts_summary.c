#include "src/corpus/transcripts_summary.h"

#include "base/alloc.h"
#include "base/log.h"
#include "src/corpus/references.h"
#include "src/corpus/spelling_report.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { MOST_NAMED = 10 };

void describe_vocabulary(const Dataset *dataset, const Settings *settings) {
    const ClipList *clips = &dataset->train.clips;
    int64_t labels = 0;
    for (int64_t i = 0; i < clips->count; i++)
        labels += label_count(clips, clips->items[i]);
    static const char *const UNITS[] = {[TOKENS_LETTERS] = "the transcripts' characters",
                                        [TOKENS_PHONES] = "the transcripts' phones",
                                        [TOKENS_PIECES] = "the transcripts' pieces"};
    const char *source = settings->vocabulary[0] ? settings->vocabulary : UNITS[dataset->vocabulary.kind];
    const HeadUse head = dataset->head;
    const Phrase place = !head.is_kept       ? phrase("a new head, from %s", source)
                         : head.new_rows > 0 ? phrase("the model's own head, which is kept and grows by %s",
                                                      with_commas(head.new_rows).chars)
                                             : phrase("the model's own head, which is kept");
    log_info("labels   %s, %.1f a second; %s tokens in %s", with_commas(labels).chars,
             (double)labels / (3600 * hours_of(clips)), with_commas(dataset->vocabulary.tokens.count).chars,
             place.chars);
    sum_up_spelling(dataset);
}

void warn_of_transcripts(const Dataset *dataset, bool names_all) {
    const ClipList *valid = &dataset->valid.clips;
    const BadList *without_loss = &dataset->findings.without_loss;
    const ProblemTally skipped = tally_files(dataset->valid.recordings, dataset->valid.count);
    if (skipped.skipped > 0)
        log_info("         %s more cannot be used, so any words of theirs count as deleted: %s",
                 with_commas(skipped.skipped).chars, describe_tally(&skipped).chars);
    ProblemTally tally = {0};
    for (int64_t i = 0; i < without_loss->count; i++) {
        const BadClip bad = without_loss->items[i];
        const Clip clip = valid->items[bad.clip];
        tally.by_problem[bad.problem]++;
        if (names_all || i < MOST_NAMED)
            log_warning("%s counts in the error rates of validation, but not in its loss: %s",
                        recording_place(recordings_of(valid, clip), clip.recording).chars,
                        problem_name(bad.problem));
    }
    if (without_loss->count > 0)
        log_info("         %s validation clip%s only in the error rates: %s%s",
                 with_commas(without_loss->count).chars, without_loss->count == 1 ? " counts" : "s count",
                 describe_tally(&tally).chars,
                 names_all || without_loss->count <= MOST_NAMED ? "" : "; --dry-run names all");
}

static bool is_digit(const Tallied *letter) {
    return utf8proc_category(first_character(letter->text)) == UTF8PROC_CATEGORY_ND;
}

/* Seen too seldom to be learnt, or far less often than the mean letter. */
static bool is_rare(const Tallied *letter, double mean_count) {
    enum { TOO_FEW = 5, TIMES_RARER = 1000 };
    return letter->count < TOO_FEW || (double)letter->count * TIMES_RARER < mean_count;
}

static void list_letters(const Tally *alphabet, const char *units) {
    enum { IN_A_LINE = 8 };
    log_info("\nalphabet %s %s, with their counts", with_commas(alphabet->count).chars, units);
    for (int64_t first = 0; first < alphabet->count; first += IN_A_LINE) {
        Text line = {0};
        for (int64_t i = first; i < min64(first + IN_A_LINE, alphabet->count); i++)
            text_append(&line, "  %s %-10s", alphabet->items[i].text,
                        with_commas(alphabet->items[i].count).chars);
        log_info("         %s", trim(line.chars));
        free(line.chars);
    }
}

/* Frees the list, whose items are copies. */
static json_t *point_out(Tally letters, const ClipList *clips, const char *kind, const char *advice) {
    json_t *list = json_array();
    for (int64_t i = 0; i < letters.count; i++)
        json_array_append_new(list, json_text(letters.items[i].text));
    if (letters.count > 0)
        log_warning("the transcripts have %s: %s. %s is in that of %s. %s", kind,
                    describe_tallied(letters.items, letters.count).chars, tallied_name(letters.items).chars,
                    describe_place(clips, letters.items->place).chars, advice);
    free(letters.items);
    return list;
}

void report_alphabet(const Dataset *dataset, json_t *json) {
    const Tally *alphabet = &dataset->findings.alphabet;
    const ClipList *clips = &dataset->train.clips;
    const bool of_phones = dataset->vocabulary.kind == TOKENS_PHONES;
    Tally digits = {0}, rare = {0};
    json_t *counts = json_object();
    const double mean_count = (double)tally_total(alphabet) / (double)alphabet->count;
    for (const Tallied *letter = alphabet->items; letter < alphabet->items + alphabet->count; letter++) {
        json_object_set_new(counts, letter->text, json_integer(letter->count));
        if (is_digit(letter) && !of_phones)
            APPEND(&digits, *letter);
        else if (is_rare(letter, mean_count))
            APPEND(&rare, *letter);
    }
    json_object_set_new(json, "spelling", report_spelling(dataset));
    list_letters(alphabet, of_phones ? "phones" : "characters");
    json_object_set_new(json, "alphabet", counts);
    json_object_set_new(json, "digits",
                        point_out(digits, clips, "digits", "Write numbers as they are spoken"));
    json_object_set_new(json, "rare_characters",
                        point_out(rare, clips, of_phones ? "rare phones" : "rare characters",
                                  "The model will hardly learn them; are they intended?"));
    json_object_update_new(json, json_pack("{s:I, s:b, s:I}", "tokens",
                                           (json_int_t)dataset->vocabulary.tokens.count, "keeps_head",
                                           dataset->head.is_kept, "valid_clips_without_loss",
                                           (json_int_t)dataset->findings.without_loss.count));
}
