#include "src/corpus/transcripts_summary.h"

#include "base/alloc.h"
#include "base/log.h"
#include "src/corpus/references.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_NAMED = 10 };

void describe_vocabulary(const Dataset *dataset, const Settings *settings) {
    const ClipList *clips = &dataset->train.clips;
    int64_t labels = 0;
    for (int64_t i = 0; i < clips->count; i++)
        labels += label_count(clips, clips->items[i]);
    const char *source = settings->vocabulary[0] ? settings->vocabulary : "the transcripts' characters";
    log_info("labels   %s, %.1f a second; %s tokens %s%s", with_commas(labels).chars,
             (double)labels / (3600 * hours_of(clips)), with_commas(dataset->vocabulary.tokens.count).chars,
             dataset->keeps_head ? "in the model's own head, which is kept" : "in a new head, from ",
             dataset->keeps_head ? "" : source);
}

static bool has_bar(const char *transcript) {
    return strstr(transcript, WORD_BOUNDARY_TOKEN) != NULL;
}

/* Such as [noise] or <unk>. */
static bool has_tag(const char *transcript) {
    const char *opening = strpbrk(transcript, "[<");
    return opening && strpbrk(opening, "]>");
}

static void warn_of_marks(const ClipList *clips, bool (*has_mark)(const char *), const char *effect) {
    int64_t count = 0;
    Phrase first;
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++) {
        const Recordings *recordings = recordings_of(clips, *clip);
        if (has_mark(written_transcript(recordings, clip->recording)) && count++ == 0)
            first = recording_place(recordings, clip->recording);
    }
    if (count > 0)
        log_warning("%s in %s transcript%s, such as that of %s", effect, with_commas(count).chars,
                    plural(count), first.chars);
}

static void warn_of_markup(const ClipList *clips) {
    warn_of_marks(clips, has_bar, "\"" WORD_BOUNDARY_TOKEN "\" is taken as a break between words");
    warn_of_marks(clips, has_tag, "text in brackets, like [noise] or <unk>, is taken as spoken");
}

void warn_of_transcripts(const Dataset *dataset, bool names_all) {
    const ClipList *valid = &dataset->valid.clips;
    const BadList *without_loss = &dataset->findings.without_loss;
    const ProblemTally skipped = tally_files(dataset->valid.recordings, dataset->valid.count);
    if (skipped.skipped > 0)
        log_info("         %s more cannot be scored: %s", with_commas(skipped.skipped).chars,
                 describe_tally(&skipped).chars);
    warn_of_markup(&dataset->train.clips);
    warn_of_markup(valid);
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

static bool is_digit(const Letter *letter) {
    return utf8proc_category(letter->code) == UTF8PROC_CATEGORY_ND;
}

/* Seen too seldom to be learnt, or far less often than the mean letter. */
static bool is_rare(const Letter *letter, double mean_count) {
    enum { TOO_FEW = 5, TIMES_RARER = 1000 };
    return letter->count < TOO_FEW || (double)letter->count * TIMES_RARER < mean_count;
}

static void list_letters(const Alphabet *alphabet) {
    enum { IN_A_LINE = 8 };
    log_info("\nalphabet %s characters, with their counts", with_commas(alphabet->count).chars);
    for (int64_t first = 0; first < alphabet->count; first += IN_A_LINE) {
        Text line = {0};
        for (int64_t i = first; i < min64(first + IN_A_LINE, alphabet->count); i++)
            text_append(&line, "  %s %-10s", alphabet->items[i].text,
                        with_commas(alphabet->items[i].count).chars);
        log_info("         %s", trim(line.chars));
        free(line.chars);
    }
}

/* Takes the letters. */
static json_t *point_out(Alphabet letters, const char *kind, const char *advice) {
    json_t *list = json_array();
    for (int64_t i = 0; i < letters.count; i++)
        json_array_append_new(list, json_text(letters.items[i].text));
    if (letters.count > 0)
        log_warning("the transcripts have %s: %s. %s is in that of %s. %s", kind,
                    describe_letters(&letters).chars, letter_name(letters.items).chars,
                    recording_place(letters.items->recordings, letters.items->recording).chars, advice);
    free(letters.items);
    return list;
}

void report_alphabet(const Dataset *dataset, json_t *json) {
    const Alphabet *alphabet = &dataset->findings.alphabet;
    Alphabet digits = {NEW(Letter, alphabet->count)}, rare = {NEW(Letter, alphabet->count)};
    json_t *counts = json_object();
    double mean_count = 0;
    for (int64_t i = 0; i < alphabet->count; i++)
        mean_count += (double)alphabet->items[i].count / (double)alphabet->count;
    for (const Letter *letter = alphabet->items; letter < alphabet->items + alphabet->count; letter++) {
        json_object_set_new(counts, letter->text, json_integer(letter->count));
        if (is_digit(letter))
            digits.items[digits.count++] = *letter;
        else if (is_rare(letter, mean_count))
            rare.items[rare.count++] = *letter;
    }
    list_letters(alphabet);
    json_object_set_new(json, "alphabet", counts);
    json_object_set_new(json, "digits", point_out(digits, "digits", "Write numbers as they are spoken"));
    json_object_set_new(
        json, "rare_characters",
        point_out(rare, "rare characters", "The model will hardly learn them; are they intended?"));
    json_object_update_new(json, json_pack("{s:I, s:b, s:I}", "tokens",
                                           (json_int_t)dataset->vocabulary.tokens.count, "keeps_head",
                                           dataset->keeps_head, "valid_clips_without_loss",
                                           (json_int_t)dataset->findings.without_loss.count));
}
