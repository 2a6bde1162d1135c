#include "src/spelling/spelling.h"

#include "base/alloc.h"
#include "model/files/vocabulary.h"
#include "src/spelling/capitals.h"
#include "src/spelling/marks.h"
#include "src/spelling/scripts.h"

#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum { DOT_ABOVE = 0x307 };

/* ---- What has changed ---- */

/* With a few characters on either side. */
static char *excerpt(const char *text, Span part) {
    enum { MARGIN_BYTES = 20 };
    const char *start = part.start, *end = part.start + part.size;
    while (start > text && (part.start - start < MARGIN_BYTES || (*start & 0xc0) == 0x80))
        start--;
    while (*end && end - part.start < part.size + MARGIN_BYTES)
        end += character_size(end);
    return format_string("%s%.*s%s", start > text ? "…" : "", (int)(end - start), start, *end ? "…" : "");
}

void note_change(Changes *changes, ChangeKind kind, const char *text, Span from, const char *becomes) {
    Tallied *change = changes ? tally_add(&changes->by_kind[kind], from, changes->place) : NULL;
    if (change && change->count == 1) {
        change->becomes = copy_string(becomes);
        change->example = excerpt(text, from);
    }
}

void changes_free(Changes *changes) {
    for (ChangeKind kind = 0; kind < CHANGE_KINDS; kind++)
        tally_free(&changes->by_kind[kind]);
}

/* ---- Before the words ---- */

/* Most text of these scripts needs no tables, which saves most of the time that it takes to spell. */
static bool is_surely_composed(const char *text) {
    while (*text) {
        const int32_t c = take_character(&text);
        if (c >= 0x300 && !(c >= 0x388 && c <= 0x482) && !(c >= 0x2002 && c <= 0x206f) &&
            !(c >= 0x3400 && c <= 0x9fff) && !(c >= 0xac00 && c <= 0xd7a3))
            return false;
    }
    return true;
}

char *composed(const char *text) {
    char *result = is_surely_composed(text) ? copy_string(text) : (char *)utf8proc_NFC((const uint8_t *)text);
    REQUIRE(result);
    return result;
}

static void note_composing(const char *written, const char *text, Changes *changes) {
    int64_t same = 0;
    while (written[same] && written[same] == text[same])
        same++;
    if (written[same] == text[same])
        return;
    while ((text[same] & 0xc0) == 0x80)
        same--;
    const char *end = written + same + character_size(written + same);
    while (is_combining(first_character(end)))
        end += character_size(end);
    char *from = copy_span((Span){written + same, end - written - same}), *becomes = composed(from);
    note_change(changes, CHANGE_COMPOSED, written, (Span){written + same, end - written - same}, becomes);
    free(becomes);
    free(from);
}

/* In place. */
static void join_pieces(char *text) {
    char *out = text;
    for (const char *in = text; *in;) {
        const bool starts_word = starts_with(in, PIECE_MARK);
        if (*in != ' ')
            *out++ = (char)(starts_word ? ' ' : *in);
        in += starts_word ? strlen(PIECE_MARK) : 1;
    }
    *out = '\0';
}

/* ---- Words ---- */

typedef struct {
    const Spelling *spelling;
    TextRole role;
    Changes *changes;
    const char *text, *word; /* the whole, and the start of the word in hand */
    bool is_turkic;
    Surroundings around;
    Text words;
    bool may_compose; /* a combining mark has got another letter before it */
} Speller;

/* Separators and controls. */
static bool is_white(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC;
}

static void replace(Speller *speller, ChangeKind kind, Span from, const char *becomes) {
    note_change(speller->changes, kind, speller->text, from, becomes);
    speller->may_compose |= is_combining(first_character(from.start + from.size));
    if (*becomes == ' ')
        put_break(&speller->words);
    else
        text_put(&speller->words, becomes, (int64_t)strlen(becomes));
}

static void remove_tag(Speller *speller, Span tag) {
    const bool is_unknown =
        tag.size == (int64_t)strlen(UNKNOWN_TOKEN) && strncasecmp(tag.start + 1, "unk", 3) == 0;
    replace(speller, CHANGE_TAG, tag, is_unknown && speller->role == AS_ANSWER ? UNKNOWN_LETTER : " ");
}

static void put_letter(Speller *speller, int32_t letter, Span written) {
    const Spelling *spelling = speller->spelling;
    const int32_t before = speller->around.before;
    if (!is_of_word(before))
        speller->word = written.start;
    if (letter == DOT_ABOVE && before == 'i' && !spelling->verbatim) /* what other programs make of İ */
        replace(speller, CHANGE_REMOVED, written, "");
    else if (spelling->verbatim || small_letter(letter) == letter || has_character(spelling->keep, letter) ||
             has_character(spelling->distinct, letter))
        text_put(&speller->words, written.start, written.size);
    else
        replace(speller, CHANGE_LOWERED, written,
                character_text(small_letter_in(speller->word, written.start, speller->is_turkic)).chars);
}

static bool is_word_mark(const Speller *speller, int32_t mark, const char *rest) {
    const int letters = is_of_word(speller->around.before) + is_of_word(first_character(rest));
    return has_character(speller->spelling->word_marks, mark) && letters > (mark == '-');
}

static MarkRole role_of(Speller *speller, int32_t mark, const char *rest) {
    if (has_character(speller->spelling->keep, mark) || is_word_mark(speller, mark, rest))
        return MARK_STAYS;
    if (mark == *WORD_BOUNDARY_TOKEN)
        return MARK_PARTS_WORDS;
    return speller->spelling->verbatim && !is_invisible(mark) ? MARK_STAYS
                                                              : role_of_mark(mark, rest, &speller->around);
}

static void put_mark(Speller *speller, int32_t mark, Span written) {
    const MarkRole role = role_of(speller, mark, written.start + written.size);
    if (role == MARK_PARTS_WORDS)
        replace(speller, CHANGE_TO_BREAK, written, " ");
    else if (role == MARK_GOES)
        replace(speller, CHANGE_REMOVED, written, "");
    else if (role == MARK_IS_APOSTROPHE && mark != '\'' && !has_character(speller->spelling->distinct, mark))
        replace(speller, CHANGE_OF_FORM, written, "'");
    else
        text_put(&speller->words, written.start, written.size);
}

/* Returns what follows the next character or tag. */
static const char *spell_next(Speller *speller, const char *start) {
    const Spelling *spelling = speller->spelling;
    const char *rest = start;
    const int32_t character = take_character(&rest);
    const Span written = {start, rest - start};
    if (is_of_word(character)) {
        put_letter(speller, character, written);
    } else if (is_white(character) && !has_character(spelling->keep, character)) {
        put_break(&speller->words);
    } else if (tag_size(start) > 0 && !has_character(spelling->keep, character) &&
               !has_character(spelling->word_marks, character)) {
        rest = start + tag_size(start);
        remove_tag(speller, (Span){start, rest - start});
    } else {
        put_mark(speller, character, written);
    }
    speller->around.before = character;
    return rest;
}

char *spell_words(const Spelling *spelling, const char *written, TextRole role, Changes *changes) {
    char *text = composed(written);
    if (changes)
        note_composing(written, text, changes);
    if (strstr(text, PIECE_MARK))
        join_pieces(text);
    Speller speller = {spelling, role, changes, text, .is_turkic = looks_turkic(text, spelling->is_turkic)};
    for (const char *rest = text; *rest;)
        rest = spell_next(&speller, rest);
    free(text);
    text = finish_words(&speller.words);
    if (!speller.may_compose)
        return text;
    char *recomposed = composed(text);
    free(text);
    return recomposed;
}

/* Brackets may be phones themselves, as in SAMPA, so a tag is a whole word here. */
char *spell_phones(const char *written, TextRole role, Changes *changes) {
    Speller speller = {NULL, role, changes, written};
    for (const char *start = written, *end; *start; start = *end ? end + character_size(end) : end) {
        for (end = start; *end && !is_white(first_character(end));)
            end += character_size(end);
        const Span phone = {start, end - start};
        if (phone.size > 2 && tag_size(start) == phone.size)
            remove_tag(&speller, phone);
        else if (phone.size == 1 && *start == *WORD_BOUNDARY_TOKEN)
            replace(&speller, CHANGE_TO_BREAK, phone, " ");
        else
            text_put(&speller.words, phone.start, phone.size);
        put_break(&speller.words);
    }
    return finish_words(&speller.words);
}

static int32_t token_character(const Spelling *spelling, int32_t character) {
    if (character == first_character(PIECE_MARK))
        return ' ';
    if (spelling->verbatim || has_character(spelling->keep, character) ||
        has_character(spelling->distinct, character))
        return character;
    if (character == 'I' && spelling->is_turkic)
        return first_character("ı");
    return is_apostrophe(character) ? '\'' : small_letter(character);
}

char *spell_token(const Spelling *spelling, const char *token) {
    char *text = composed(token);
    Text spelled = {0};
    text_put(&spelled, "", 0);
    for (const char *rest = text; *rest;)
        text_append(&spelled, "%s", character_text(token_character(spelling, take_character(&rest))).chars);
    free(text);
    return spelled.chars;
}
