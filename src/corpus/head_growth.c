#include "src/corpus/head_growth.h"

#include "base/log.h"
#include "model/files/token_list.h"
#include "src/corpus/references.h"
#include "src/spelling/capitals.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"

#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

/* The letters or phones of the transcripts. */
typedef struct {
    Tally all, lacking;
} Coverage;

/* A ligature here and there is better written in its nearest form. A letter of the language is not. */
static void add_frequent_stand_ins(Tally *lacking, const Tally *replaced) {
    enum { FEWEST_TO_LEARN = 5 };
    for (const Tallied *letter = replaced->items; letter < replaced->items + replaced->count; letter++)
        if (letter->count >= FEWEST_TO_LEARN)
            tally_add(lacking, span_of(letter->text), letter->place)->count += letter->count - 1;
}

static Coverage coverage_of(const Vocabulary *head, const ClipList *clips) {
    Alphabet alphabet = alphabet_of(head);
    Coverage coverage = {0};
    Changes changes = {0};
    TokenIds ids = {0};
    for (int64_t i = 0; i < clips->count; i++, ids.count = 0) {
        if (take_written_pieces(&alphabet, clip_transcript(clips, i), &ids))
            continue;
        changes.place = place_of_clip(clips->items[i]);
        char *text = write_in_alphabet(&alphabet, clip_transcript(clips, i), AS_TRANSCRIPT, &changes);
        count_units(&coverage.all, text, head->kind == TOKENS_PHONES, changes.place);
        tokenize(&alphabet, text, &ids, &coverage.lacking, changes.place);
        free(text);
    }
    add_frequent_stand_ins(&coverage.lacking, &changes.by_kind[CHANGE_OF_LETTER]);
    sort_by_text(&coverage.lacking);
    free(ids.items);
    changes_free(&changes);
    alphabet_free(&alphabet);
    return coverage;
}

static bool writes_capitals(const Vocabulary *head) {
    int64_t more_capitals = 0;
    for (int64_t id = 0; id < head->tokens.count; id++) {
        const int32_t letter = first_character(head->tokens.items[id]);
        more_capitals += utf8proc_isupper(letter) - utf8proc_islower(letter);
    }
    return head->kind != TOKENS_PHONES && more_capitals > 0 && (!head->spelling.verbatim || head->lower_case);
}

/* A capital has to read back as the same letter, which that of ı or ς does not. That of ß is not in use. */
static char *token_for(const char *lacking, bool in_capitals) {
    const int32_t letter = first_character(lacking), capital = utf8proc_toupper(letter);
    if (letter == ' ')
        return copy_string(WORD_BOUNDARY_TOKEN);
    const bool has_capital = small_letter(capital) == letter && letter != first_character("ß");
    return copy_string(in_capitals && has_capital ? character_text(capital).chars : lacking);
}

typedef struct {
    double kinds, occurrences;
} Letters;

/* Digits and signs belong to no alphabet. */
static Letters letters_among(const Tally *units, TokenKind kind) {
    Letters letters = {0};
    for (int64_t i = 0; i < units->count; i++) {
        const utf8proc_category_t category = utf8proc_category(first_character(units->items[i].text));
        if (kind == TOKENS_PHONES || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME)) {
            letters.kinds++;
            letters.occurrences += (double)units->items[i].count;
        }
    }
    return letters;
}

/* For an English head, German or Spanish is the same alphabet, and Czech is another. */
static bool is_another_alphabet(const Coverage *coverage, TokenKind kind) {
    const double much_of_text = 0.05, many_of_letters = 0.25;
    const Letters all = letters_among(&coverage->all, kind),
                  lacking = letters_among(&coverage->lacking, kind);
    return lacking.kinds > 0 && lacking.occurrences >= much_of_text * all.occurrences &&
           lacking.kinds >= many_of_letters * all.kinds;
}

bool grow_head(Vocabulary *head, const ClipList *clips, double *new_share) {
    Coverage coverage = coverage_of(head, clips);
    const Tally *lacking = &coverage.lacking;
    *new_share = fmin((double)tally_total(lacking) / (double)max64(tally_total(&coverage.all), 1), 1);
    const bool grows = !is_another_alphabet(&coverage, head->kind) &&
                       head->tokens.count + lacking->count <= MAX_TOKENS,
               in_capitals = writes_capitals(head);
    for (int64_t i = 0; grows && i < lacking->count; i++)
        vocabulary_add(head, token_for(lacking->items[i].text, in_capitals));
    if (lacking->count > 0)
        log_note(
            "the head of run.init lacks %.1f%% of the transcripts' %s, so %s: %s. The first is in that of %s",
            100 * *new_share, head->kind == TOKENS_PHONES ? "phones" : "characters",
            grows ? "it grows by them" : "a new head is trained",
            describe_tallied(lacking->items, lacking->count).chars,
            describe_place(clips, lacking->items->place).chars);
    tally_free(&coverage.all);
    tally_free(&coverage.lacking);
    return grows;
}
