#include "data/sources/cue_markup.h"

#include "base/numbers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Of HTML's named references, those that subtitles use; the escapes of SubStation, which conversions leave
 * behind; and w2v's own spelling of a token that a player would hide. */
static const char *const REPLACEMENTS[][2] = {
    {"&amp;", "&"},   {"&lt;", "<"},    {"&gt;", ">"},     {"&quot;", "\""}, {"&apos;", "'"},
    {"&nbsp;", " "},  {"&lrm;", ""},    {"&rlm;", ""},     {"&lsquo;", "‘"}, {"&rsquo;", "’"},
    {"&ldquo;", "“"}, {"&rdquo;", "”"}, {"&ndash;", "–"},  {"&mdash;", "—"}, {"&hellip;", "…"},
    {"\\N", "\n"},    {"\\h", " "},     {"‹unk›", "<unk>"}};

/* These return how many bytes they have read, or 0 if the text starts with something else. */

static size_t put_replacement(const char *text, Text *plain) {
    for (int64_t i = 0; i < COUNT_OF(REPLACEMENTS); i++)
        if (*text == *REPLACEMENTS[i][0] && starts_with(text, REPLACEMENTS[i][0])) {
            text_append(plain, "%s", REPLACEMENTS[i][1]);
            return strlen(REPLACEMENTS[i][0]);
        }
    return 0;
}

static size_t put_numbered_character(const char *text, Text *plain) {
    if (!starts_with(text, "&#"))
        return 0;
    const bool is_hex = tolower((unsigned char)text[2]) == 'x';
    char *end;
    const long number = strtol(text + 2 + is_hex, &end, is_hex ? 16 : 10);
    if (*end != ';' || number <= 0 || number > INT32_MAX || !utf8proc_codepoint_valid((int32_t)number))
        return 0;
    text_append(plain, "%s", character_text((int32_t)number).chars);
    return (size_t)(end + 1 - text);
}

static size_t skip_override(const char *text) {
    const size_t size = starts_with(text, "{\\") ? 1 + strcspn(text + 1, "{}") : 0;
    return size && text[size] == '}' ? size + 1 : 0;
}

/* Whether the inside of a tag starts with one of these names, and then one of these characters. */
static bool is_named(const char *inside, const char *const *names, const char *followers) {
    const size_t size = strspn(inside, LETTERS);
    for (; *names; names++)
        if (strlen(*names) == size && strncasecmp(inside, *names, size) == 0)
            return strchr(followers, inside[size]) != NULL;
    return false;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Only the tags that players know, so that "a <b and c> d" and <laughs> stay. Ruby text repeats its base. */
static size_t read_tag(const char *text, Text *plain, bool *is_ruby_text) {
    const size_t size = *text == '<' ? 1 + strcspn(text + 1, "<>") : 0;
    if (!size || text[size] != '>')
        return 0;
    const bool closes = text[1] == '/';
    const char *inside = text + 1 + closes;
    const bool is_time = strspn(inside, "0123456789:.") == size - 1 && memchr(inside, ':', size - 1);
    if (is_named(inside, NAMES("rt", "rp"), ".>"))
        *is_ruby_text = !closes;
    else if (is_named(inside, NAMES("ruby"), ".>"))
        *is_ruby_text = false;
    else if (is_named(inside, NAMES("br"), " />"))
        text_put(plain, "\n", 1);
    else if (!is_time && !is_named(inside, NAMES("i", "b", "u", "s", "c", "em", "strong"), ".>") &&
             !is_named(inside, NAMES("v", "lang", "font", "span"), " \t.>"))
        return 0;
    return size + 1;
}

static void note_reference(const char *text, Label *unknown) {
    const size_t letters = *text == '&' ? strspn(text + 1, LETTERS) : 0;
    if (letters > 1 && text[1 + letters] == ';' && !*unknown->chars)
        snprintf(unknown->chars, sizeof unknown->chars, "%.*s", (int)letters + 2, text);
}

char *without_markup(const char *line, Label *unknown) {
    Text plain = {0};
    for (bool is_ruby_text = false; *line;) {
        const int64_t length = plain.length;
        size_t size = read_tag(line, &plain, &is_ruby_text);
        size = size ? size : skip_override(line);
        size = size ? size : put_replacement(line, &plain);
        size = size ? size : put_numbered_character(line, &plain);
        if (!size) {
            note_reference(line, unknown);
            text_put(&plain, line, 1);
        }
        line += size ? size : 1;
        plain.length = is_ruby_text ? length : plain.length;
    }
    text_put(&plain, "", 0);
    return plain.chars;
}
