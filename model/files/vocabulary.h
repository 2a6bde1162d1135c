/* The tokens of a recogniser, and how a sequence of them is written as text. */
#pragma once

#include "base/text.h"

#define BLANK_TOKEN "<pad>"
#define UNKNOWN_TOKEN "<unk>"
#define WORD_BOUNDARY_TOKEN "|"

typedef struct {
    StringList tokens;     /* by id; none if the model came without a vocabulary */
    int64_t blank;         /* an id */
    int64_t word_boundary; /* an id, or -1 */
    int64_t unknown;       /* an id, or -1. An id that the files do not name has this token's text too */

    /* What a tokenizer's config may ask for. */
    bool of_phonemes;    /* a space stands between any two tokens, and the word boundary is not written */
    bool lower_case;     /* the tokens are capitals, and the text is not */
    bool tight_spaces;   /* no space before a full stop, 's and the like */
    char *boundary_text; /* in place of a space, or NULL */
} Vocabulary;

/* The four tokens with which fairseq starts, under transformers' names. Add the others with
 * vocabulary_add(). */
Vocabulary vocabulary_start(void);

/* Takes the token, and returns its id. WORD_BOUNDARY_TOKEN becomes the word boundary. */
int64_t vocabulary_add(Vocabulary *vocabulary, char *token);

Vocabulary vocabulary_copy(const Vocabulary *vocabulary);
void vocabulary_free(Vocabulary *vocabulary);

/* Its first id, or -1. */
int64_t find_token(const Vocabulary *vocabulary, const char *token);

/* The text of ids from which repeats and blanks are gone, as transformers' tokenizers give it. Like their
 * pipeline, it keeps special tokens such as <unk>. The caller frees it. */
char *spell_tokens(const Vocabulary *vocabulary, const int32_t *ids, int64_t count);
