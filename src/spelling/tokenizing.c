#include "src/spelling/tokenizing.h"

#include "base/alloc.h"
#include "src/spelling/scripts.h"

#include <stdlib.h>

enum { NEEDS_NO_TOKEN = -1, HAS_NO_TOKEN = -2 };

/* How a text goes on from one of its bytes. */
typedef struct {
    int32_t id, size;
    int64_t unknown; /* characters from here to the end that have no token */
} Step;

/* Goes through the tokens that start a text, the shortest first. Start from {text}. */
typedef struct {
    const char *text;
    uint64_t key;
    int32_t id, size;
} Match;

static bool next_match(const Alphabet *alphabet, Match *match) {
    do {
        if (!match->text[match->size])
            return false;
        match->key = extend_key_by_text(match->key, match->text + match->size++, 1);
        match->id = key_index_find(&alphabet->ids, match->key);
    } while (match->id == BEGINS_A_FORM);
    return match->id != NOT_INDEXED;
}

int64_t longest_token_size(const Alphabet *alphabet, const char *text) {
    int64_t size = 0;
    for (Match match = {text}; next_match(alphabet, &match);)
        size = match.size;
    return size;
}

/* A space that has no token loses nothing between phones, or beside a script that needs none. */
static bool is_spare_space(const Alphabet *alphabet, const char *text, int64_t at) {
    if (text[at] != ' ')
        return false;
    int64_t before = at - 1;
    while (before > 0 && (text[before] & 0xc0) == 0x80)
        before--;
    return alphabet->vocabulary->kind == TOKENS_PHONES || at == 0 ||
           is_unspaced(first_character(text + before)) || is_unspaced(first_character(text + at + 1));
}

/* From the end to the start. The caller frees them. */
static Step *find_steps(const Alphabet *alphabet, const char *text, int64_t size) {
    const bool takes_spaces = alphabet->vocabulary->kind != TOKENS_PHONES;
    Step *steps = NEW(Step, size + 1);
    for (int64_t at = size - 1; at >= 0; at--) {
        if ((text[at] & 0xc0) == 0x80)
            continue;
        const bool is_spare = is_spare_space(alphabet, text, at);
        const int32_t own = (int32_t)character_size(text + at);
        steps[at] =
            (Step){is_spare ? NEEDS_NO_TOKEN : HAS_NO_TOKEN, own, steps[at + own].unknown + !is_spare};
        for (Match match = {text + at}; (takes_spaces || !is_spare) && next_match(alphabet, &match);)
            if (steps[at + match.size].unknown <= steps[at].unknown)
                steps[at] = (Step){match.id, match.size, steps[at + match.size].unknown};
    }
    return steps;
}

static void count_unknown_phones(const Alphabet *alphabet, const char *text, Tally *unknown, int64_t place) {
    while (*text) {
        const Span phone = take_word(&text);
        if (token_with_form(alphabet, phone) < 0)
            tally_add(unknown, phone, place);
    }
}

bool tokenize(const Alphabet *alphabet, const char *text, TokenIds *ids, Tally *unknown, int64_t place) {
    const Vocabulary *vocabulary = alphabet->vocabulary;
    Text marked = {0};
    text_put(&marked, " ", *text && vocabulary->kind == TOKENS_PIECES);
    text_put(&marked, text, (int64_t)strlen(text));
    text_put(&marked, " ", *text && vocabulary->kind == TOKENS_LETTERS && vocabulary->word_boundary >= 0);
    Step *steps = find_steps(alphabet, marked.chars, marked.length);
    const bool is_spelled = steps->unknown == 0;
    if (!is_spelled && unknown && vocabulary->kind == TOKENS_PHONES)
        count_unknown_phones(alphabet, text, unknown, place);
    for (int64_t at = 0; at < marked.length; at += steps[at].size)
        if (is_spelled && steps[at].id >= 0)
            APPEND(ids, steps[at].id);
        else if (steps[at].id == HAS_NO_TOKEN && unknown && vocabulary->kind != TOKENS_PHONES)
            tally_add(unknown, (Span){marked.chars + at, steps[at].size}, place);
    free(steps);
    free(marked.chars);
    return is_spelled;
}

char *in_tokens(const Alphabet *alphabet, const char *word) {
    Vocabulary as_they_are = *alphabet->vocabulary;
    as_they_are.lower_case = as_they_are.tight_spaces = false;
    as_they_are.boundary_text = NULL;
    TokenIds ids = {0};
    char *text =
        tokenize(alphabet, word, &ids, NULL, 0) ? spell_tokens(&as_they_are, ids.items, ids.count) : NULL;
    free(ids.items);
    return text;
}

bool take_written_pieces(const Alphabet *alphabet, const char *transcript, TokenIds *ids) {
    if (alphabet->vocabulary->kind != TOKENS_PIECES || !strstr(transcript, PIECE_MARK))
        return false;
    const int64_t count_before = ids->count;
    char *pieces = spell_phones(transcript, AS_TRANSCRIPT, NULL);
    int32_t id = 0;
    for (const char *rest = pieces; *rest && id >= 0;) {
        char *piece = copy_span(take_word(&rest)), *form = spell_token(&alphabet->spelling, piece);
        id = token_with_form(alphabet, span_of(form));
        APPEND(ids, id);
        free(form);
        free(piece);
    }
    free(pieces);
    if (id < 0)
        ids->count = count_before;
    return id >= 0;
}

int64_t frames_to_align(const int32_t *ids, int64_t count) {
    int64_t frames = count;
    for (int64_t i = 1; i < count; i++)
        frames += ids[i] == ids[i - 1];
    return frames;
}
