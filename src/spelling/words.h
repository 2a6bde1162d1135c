/* Texts with one space between words, and none at either end. */
#pragma once

#include "base/text.h"

#include <string.h>

/* For building one. */
static inline void put_break(Text *words) {
    if (words->length > 0 && words->chars[words->length - 1] != ' ')
        text_put(words, " ", 1);
}

/* The caller frees it. */
static inline char *finish_words(Text *words) {
    words->length -= words->length > 0 && words->chars[words->length - 1] == ' ';
    text_put(words, "", 0);
    return words->chars;
}

/* A part of a text. */
typedef struct {
    const char *start;
    int64_t size;
} Span;

/* Moves past the next word. After the last, the size is 0. */
static inline Span take_word(const char **text) {
    const Span word = {*text, strchrnul(*text, ' ') - *text};
    *text += word.size + ((*text)[word.size] == ' ');
    return word;
}

/* The caller frees it. */
static inline char *copy_span(Span span) {
    Text copy = {0};
    text_put(&copy, span.start, span.size);
    return copy.chars;
}

static inline Span span_of(const char *text) {
    return (Span){text, (int64_t)strlen(text)};
}
