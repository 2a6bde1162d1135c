#include "src/corpus/vocabulary_choice.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/files/token_list.h"
#include "src/corpus/references.h"
#include "src/corpus/token_kind.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"

#include <stdlib.h>
#include <string.h>

/* A head may have tokens after those of its vocab.json. */
static bool begins_with_tokens(const Vocabulary *head, const Vocabulary *listed) {
    for (int64_t id = 0; id < listed->tokens.count; id++)
        if (id == head->tokens.count || strcmp(head->tokens.items[id], listed->tokens.items[id]) != 0)
            return false;
    return true;
}

static bool take_from_file(const char *path, KnownHead head, Vocabulary *vocabulary, bool *keeps_head,
                           Error *error) {
    if (!read_token_list(path, vocabulary, error))
        return FAIL_IN(error, "objective.vocabulary");
    *keeps_head = head.vocabulary && begins_with_tokens(head.vocabulary, vocabulary);
    if (!*keeps_head && head.is_binding)
        return FAIL(
            error,
            "objective.vocabulary: %s has other tokens than the checkpoint, and they cannot change on "
            "resume. Change it back, or start a new run in another run.dir",
            path);
    if (!*keeps_head && head.vocabulary)
        log_note("the head of run.init has other tokens than objective.vocabulary, so a new head is trained");
    return true;
}

/* A new run goes on spelling as its initial model did, unless it is told otherwise. */
static bool settle_rule(const Settings *settings, KnownHead head, const ScriptSurvey *survey,
                        Vocabulary *vocabulary, Error *error) {
    SpellingRule *rule = &vocabulary->spelling;
    const bool made_the_tokens = rule->made_the_tokens;
    if (head.vocabulary)
        *rule = head.vocabulary->spelling;
    rule->made_the_tokens = made_the_tokens;
    if (!head.is_binding && giver_of(settings, "data.verbatim") != NOT_GIVEN)
        rule->verbatim = false;
    if (!head.is_binding && giver_of(settings, "data.keep") != NOT_GIVEN)
        memset(rule->keep, 0, sizeof rule->keep);
    rule->is_turkic = is_turkic(survey);
    if (survey->expected_spaces > 0)
        rule->spacing = is_segmented(survey) ? SPACING_BETWEEN_WORDS : SPACING_NONE;
    return extend_spelling(vocabulary, settings->data.verbatim, settings->data.keep) ||
           FAIL(error, "data.keep and the model together keep too many characters");
}

/* What a head makes of the training transcripts. */
typedef struct {
    int64_t unspelled, misspelled; /* transcripts */
    Tally unknown;
    Changes changes;
} HeadFit;

static HeadFit fit_of(const Vocabulary *head, const ClipList *clips) {
    Alphabet alphabet = alphabet_of(head);
    HeadFit fit = {0};
    TokenIds ids = {0};
    for (int64_t i = 0, replaced = 0; i < clips->count; i++, ids.count = 0) {
        if (take_written_pieces(&alphabet, clip_transcript(clips, i), &ids))
            continue;
        fit.changes.place = place_of_clip(clips->items[i]);
        char *text = write_in_alphabet(&alphabet, clip_transcript(clips, i), AS_TRANSCRIPT, &fit.changes);
        fit.unspelled += !tokenize(&alphabet, text, &ids, &fit.unknown, fit.changes.place);
        const int64_t replaced_before = replaced;
        replaced = tally_total(&fit.changes.by_kind[CHANGE_OF_LETTER]);
        fit.misspelled += replaced > replaced_before;
        free(text);
    }
    free(ids.items);
    alphabet_free(&alphabet);
    return fit;
}

/* A ligature here and there is not worth a trained head. A letter of the language is. */
static bool can_spell(const Vocabulary *head, const ClipList *clips) {
    const double most_misspelled = 0.05;
    HeadFit fit = fit_of(head, clips);
    const bool can = fit.unspelled == 0 && (double)fit.misspelled <= most_misspelled * (double)clips->count;
    Tally *lacking = fit.unspelled > 0 ? &fit.unknown : &fit.changes.by_kind[CHANGE_OF_LETTER];
    sort_by_text(lacking);
    if (!can)
        log_note(
            "the head of run.init cannot spell %s of the %s transcripts, such as that of %s, so a new head "
            "is trained. It %s %s. To keep it%s, give its vocab.json as objective.vocabulary",
            with_commas(fit.unspelled > 0 ? fit.unspelled : fit.misspelled).chars,
            with_commas(clips->count).chars, describe_place(clips, lacking->items->place).chars,
            fit.unspelled > 0 ? "lacks" : "would write",
            describe_tallied(lacking->items, lacking->count).chars,
            fit.unspelled > 0 ? " and skip those" : "");
    tally_free(&fit.unknown);
    changes_free(&fit.changes);
    return can;
}

static bool suits(const Vocabulary *head, TokenKind kind, const ClipList *clips) {
    if ((head->kind == TOKENS_PHONES) == (kind == TOKENS_PHONES))
        return can_spell(head, clips);
    const bool of_phones = head->kind == TOKENS_PHONES;
    log_note("the head of run.init writes %s, and the transcripts are taken as %s, so a new head is trained. "
             "To keep it, set objective.tokens=%s",
             of_phones ? "phones" : "words", of_phones ? "words" : "phones",
             of_phones ? "phones" : "letters");
    return false;
}

/* To a vocabulary that has only its special tokens and its rule. Phones and pieces are taken as written. */
static bool add_own_tokens(Vocabulary *vocabulary, TokenKind kind, const ClipList *clips, Error *error) {
    const bool of_letters = kind == TOKENS_LETTERS;
    const Vocabulary none = {.kind = of_letters ? kind : TOKENS_PHONES, .spelling = vocabulary->spelling};
    Alphabet alphabet = alphabet_of(&none);
    Tally units = {0};
    for (int64_t i = 0; i < clips->count; i++) {
        char *text = write_in_alphabet(&alphabet, clip_transcript(clips, i), AS_TRANSCRIPT, NULL);
        count_units(&units, text, !of_letters, 0);
        free(text);
    }
    alphabet_free(&alphabet);
    sort_by_text(&units);
    if (of_letters)
        vocabulary_add(vocabulary, copy_string(WORD_BOUNDARY_TOKEN));
    for (int64_t i = 0; i < units.count; i++)
        vocabulary_add(vocabulary, copy_string(units.items[i].text));
    tally_free(&units);
    vocabulary->kind = kind;
    return vocabulary->tokens.count <= MAX_TOKENS ||
           FAIL(error, "the transcripts give more than the limit of %d tokens; are they phones or pieces?",
                MAX_TOKENS);
}

static void replace_vocabulary(Vocabulary *vocabulary, Vocabulary other) {
    vocabulary_free(vocabulary);
    *vocabulary = other;
}

/* A checkpoint has its tokens, so a resume does not need the file any more. */
static bool choose(const Settings *settings, KnownHead head, const ClipList *train, Vocabulary *vocabulary,
                   bool *keeps_head, Error *error) {
    const char *path = settings->vocabulary;
    if (head.vocabulary && head.vocabulary->tokens.count == 0)
        head.vocabulary = NULL;
    if (head.is_binding && !head.vocabulary)
        return FAIL(error, "the checkpoint has no vocabulary");
    const bool has_file = *path && (!head.is_binding || is_regular_file(path));
    *keeps_head = head.vocabulary != NULL;
    if (has_file && !take_from_file(path, head, vocabulary, keeps_head, error))
        return false;
    if (*keeps_head)
        replace_vocabulary(vocabulary, vocabulary_copy(head.vocabulary));
    const ScriptSurvey survey = survey_clips(train);
    if (!settle_rule(settings, head, &survey, vocabulary, error))
        return false;
    if (head.is_binding)
        return true;

    const TokenKind kind = kind_of_transcripts(settings, train, has_file || *keeps_head ? vocabulary : NULL);
    if (kind == TOKENS_PHONES && (has_file || (*keeps_head && tokens_are_words(vocabulary))))
        vocabulary->kind = kind;
    *keeps_head = *keeps_head && (has_file || suits(vocabulary, kind, train));
    if (has_file || *keeps_head)
        return true;
    const SpellingRule rule = vocabulary->spelling;
    replace_vocabulary(vocabulary, vocabulary_start());
    vocabulary->spelling = rule;
    vocabulary->spelling.made_the_tokens = true;
    return add_own_tokens(vocabulary, kind, train, error);
}

/* Returns the leader's, which for the other ranks is a new string. It may be NULL. */
static char *share_text(char *text) {
    int64_t size = is_leader() && text ? (int64_t)strlen(text) + 1 : 0;
    world_broadcast(&size, sizeof size);
    if (!is_leader())
        text = size ? NEW(char, size) : NULL;
    if (size)
        world_broadcast(text, size);
    return text;
}

static void share_vocabulary(Vocabulary *vocabulary) {
    world_broadcast(vocabulary, sizeof *vocabulary); /* the pointers are replaced next */
    StringList *tokens = &vocabulary->tokens;
    if (!is_leader())
        *tokens = (StringList){NEW(char *, tokens->count), tokens->count, tokens->count};
    for (int64_t id = 0; id < tokens->count; id++)
        tokens->items[id] = share_text(tokens->items[id]);
    vocabulary->boundary_text = share_text(vocabulary->boundary_text);
}

bool choose_vocabulary(const Settings *settings, KnownHead head, const ClipList *train,
                       Vocabulary *vocabulary, bool *keeps_head, Error *error) {
    *vocabulary = (Vocabulary){0};
    if (!world_agree(!is_leader() || choose(settings, head, train, vocabulary, keeps_head, error), error))
        return false;
    share_vocabulary(vocabulary);
    world_broadcast(keeps_head, sizeof *keeps_head);
    return true;
}
