/* The tokens of a recogniser, and how a sequence of them is written as text. */
#pragma once

#include "base/text.h"

#define BLANK_TOKEN "<pad>"
#define UNKNOWN_TOKEN "<unk>"
#define WORD_BOUNDARY_TOKEN "|"
#define PIECE_MARK "\u2581" /* ▁, with which SentencePiece starts a word */

typedef enum {
    TOKENS_LETTERS,
    TOKENS_PHONES, /* a space stands between any two, and the word boundary is not written */
    TOKENS_PIECES,
} TokenKind;

/* Of the words in scripts that need no spaces, such as Chinese or Thai. */
typedef enum { SPACING_UNKNOWN, SPACING_NONE, SPACING_BETWEEN_WORDS } Spacing;

/* How the transcripts that it learnt from were spelled. All is zero for a model from elsewhere. */
typedef struct {
    bool verbatim;
    char keep[256];
    bool is_turkic;
    Spacing spacing;
    bool made_the_tokens; /* so they show nothing more of how to spell */
} SpellingRule;

typedef struct {
    StringList tokens;     /* by id; none if the model came without a vocabulary */
    int64_t blank;         /* an id */
    int64_t word_boundary; /* an id, or -1 */
    int64_t unknown;       /* an id, or -1. An id that the files do not name has this token's text too */

    TokenKind kind;
    SpellingRule spelling;

    /* What a tokenizer's config may ask for. */
    bool lower_case;     /* the tokens are capitals, and the text is not */
    bool tight_spaces;   /* no space before a full stop, 's and the like */
    char *boundary_text; /* in place of a space, or NULL */
} Vocabulary;

/* The four tokens with which fairseq starts, under transformers' names. Add the others with
 * vocabulary_add(). */
Vocabulary vocabulary_start(void);

/* Takes the token, and returns its id. WORD_BOUNDARY_TOKEN becomes the word boundary, and a piece makes it
 * one of pieces. */
int64_t vocabulary_add(Vocabulary *vocabulary, char *token);

Vocabulary vocabulary_copy(const Vocabulary *vocabulary);
void vocabulary_free(Vocabulary *vocabulary);

/* Its first id, or -1. */
int64_t find_token(const Vocabulary *vocabulary, const char *token);

/* Whether labels of this name, such as a column's or fairseq's "phn", are phones. */
bool names_phones(const char *name);

bool is_piece(const char *token);
bool parts_words(const Vocabulary *vocabulary, int64_t token);

/* True of phones, and of letters with no word boundary. */
bool tokens_are_words(const Vocabulary *vocabulary);

/* Adds to its rule. Returns false if the rule would keep too many characters. */
bool extend_spelling(Vocabulary *vocabulary, bool verbatim, const char *keep);

/* The text of ids from which repeats and blanks are gone, as transformers' tokenizers give it, but with a
 * space for ▁. Like their pipeline, it keeps special tokens such as <unk>. The caller frees it. */
char *spell_tokens(const Vocabulary *vocabulary, const int32_t *ids, int64_t count);
