#include "src/corpus/vocabulary_choice.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/files/token_list.h"
#include "src/corpus/head_growth.h"
#include "src/corpus/references.h"
#include "src/corpus/token_kind.h"
#include "src/spelling/writing.h"

#include <stdlib.h>
#include <string.h>

/* As far as both go. A head may have tokens after those of its vocab.json, and a list may add to a head. */
static bool have_same_tokens(const Vocabulary *head, const Vocabulary *listed) {
    for (int64_t id = 0; id < min64(head->tokens.count, listed->tokens.count); id++)
        if (strcmp(head->tokens.items[id], listed->tokens.items[id]) != 0)
            return false;
    return true;
}

static bool take_from_file(const char *path, KnownHead head, Vocabulary *vocabulary, bool *keeps_head,
                           Error *error) {
    if (!read_token_list(path, vocabulary, error))
        return FAIL_IN(error, "objective.vocabulary");
    *keeps_head = head.vocabulary && have_same_tokens(head.vocabulary, vocabulary) &&
                  (!head.is_binding || vocabulary->tokens.count <= head.vocabulary->tokens.count);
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

static bool suits(const Vocabulary *head, TokenKind kind) {
    if ((head->kind == TOKENS_PHONES) == (kind == TOKENS_PHONES))
        return true;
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

/* With any tokens that the vocabulary has beyond the head's. */
static void take_from_head(Vocabulary *vocabulary, const Vocabulary *head) {
    Vocabulary grown = vocabulary_copy(head);
    for (int64_t id = head->tokens.count; id < vocabulary->tokens.count; id++)
        vocabulary_add(&grown, copy_string(vocabulary->tokens.items[id]));
    replace_vocabulary(vocabulary, grown);
}

/* A checkpoint has its tokens, so a resume does not need the file any more. */
static bool choose(const Settings *settings, KnownHead head, const ClipList *train, Vocabulary *vocabulary,
                   HeadUse *use, Error *error) {
    const char *path = settings->vocabulary;
    if (head.vocabulary && head.vocabulary->tokens.count == 0)
        head.vocabulary = NULL;
    if (head.is_binding && !head.vocabulary)
        return FAIL(error, "the checkpoint has no vocabulary");
    const bool has_file = *path && (!head.is_binding || is_regular_file(path));
    use->is_kept = head.vocabulary != NULL;
    if (has_file && !take_from_file(path, head, vocabulary, &use->is_kept, error))
        return false;
    if (use->is_kept)
        take_from_head(vocabulary, head.vocabulary);
    const ScriptSurvey survey = survey_clips(train);
    if (!settle_rule(settings, head, &survey, vocabulary, error))
        return false;
    if (head.is_binding)
        return true;

    const TokenKind kind = kind_of_transcripts(settings, train, has_file || use->is_kept ? vocabulary : NULL);
    if (kind == TOKENS_PHONES && (has_file || (use->is_kept && tokens_are_words(vocabulary))))
        vocabulary->kind = kind;
    use->is_kept = use->is_kept &&
                   (has_file || (suits(vocabulary, kind) && grow_head(vocabulary, train, &use->new_share)));
    if (use->is_kept)
        use->new_rows = vocabulary->tokens.count - head.vocabulary->tokens.count;
    if (has_file || use->is_kept)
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
                       Vocabulary *vocabulary, HeadUse *use, Error *error) {
    *vocabulary = (Vocabulary){0};
    *use = (HeadUse){0};
    if (!world_agree(!is_leader() || choose(settings, head, train, vocabulary, use, error), error))
        return false;
    share_vocabulary(vocabulary);
    world_broadcast(use, sizeof *use);
    return true;
}
