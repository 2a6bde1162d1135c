/* From a text as someone wrote it to the words that were said: accents composed, capitals lowered, tags
 * removed, and punctuation turned into a break. No letter is changed otherwise. */
#pragma once

#include "src/spelling/tally.h"

#define UNKNOWN_LETTER "\ufffd" /* what a recogniser's <unk> is compared as */

/* The sets are texts of characters, and not NULL. */
typedef struct {
    bool verbatim; /* case and punctuation stay */
    bool is_turkic;
    const char *keep;       /* these stay wherever they are */
    const char *word_marks; /* punctuation that stays beside a letter; a hyphen needs one on each side */
    const char *distinct;   /* capitals and apostrophes that keep their own form */
} Spelling;

typedef enum {
    CHANGE_COMPOSED,
    CHANGE_LOWERED,
    CHANGE_TAG,
    CHANGE_TO_BREAK,
    CHANGE_REMOVED,
    CHANGE_OF_FORM,   /* the same letter, written another way */
    CHANGE_OF_LETTER, /* to the nearest that an alphabet has */
    CHANGE_KINDS
} ChangeKind;

/* Start from {0}. Wherever a function takes these, they may be NULL. */
typedef struct {
    Tally by_kind[CHANGE_KINDS];
    int64_t place; /* of the text in hand, for the tallies */
} Changes;

/* `from` lies in `text`, which gives the example. */
void note_change(Changes *changes, ChangeKind kind, const char *text, Span from, const char *becomes);
void changes_free(Changes *changes);

/* An answer is a recogniser's text. Its <unk> is a letter that it could not write, and no tag. */
typedef enum { AS_TRANSCRIPT, AS_ANSWER } TextRole;

/* These take UTF-8, and give one space between words. The caller frees the text. SentencePiece's pieces, as
 * in "▁good ▁mor ning", are joined. Of phones, only tags and word boundaries are removed. */
char *spell_words(const Spelling *spelling, const char *written, TextRole role, Changes *changes);
char *spell_phones(const char *written, TextRole role, Changes *changes);

/* A token's letters as spell_words() gives them, with a space for ▁. The caller frees it. */
char *spell_token(const Spelling *spelling, const char *token);

/* Unicode's NFC. The caller frees it. */
char *composed(const char *text);
