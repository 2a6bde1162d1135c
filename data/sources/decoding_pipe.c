#include "data/sources/decoding_pipe.h"

#include "base/text.h"

#define BLANKS " \t"

enum { MAX_WORDS = 64 };

/* One program of a pipeline, with its arguments. */
typedef struct {
    const char *words[MAX_WORDS + 1]; /* NULL after the last */
    bool is_last;
} Stage;

static bool refuse(const char *text, Error *error) {
    return FAIL(error,
                "commands are never run, and with `%.100s` this one may do more than convert one file. Name "
                "the audio file itself, or write what the command gives to a file",
                text);
}

/* Moves past blanks, and past redirections that leave the audio alone. */
static char *skip_blanks(char *text) {
    for (;;) {
        text += strspn(text, BLANKS);
        if (*text != '<' && !starts_with(text, "2>"))
            return text;
        char *target = text + (*text == '<' ? 1 : 2);
        target += strspn(target, BLANKS);
        if (!starts_with(target, "/dev/null") || !strchr(BLANKS "|", target[strlen("/dev/null")]))
            return text;
        text = target + strlen("/dev/null");
    }
}

/* Takes the quotes and escapes out of a word, and moves past the character that ended it, which it returns.
 * −1 for a word that a shell would expand or act on; the cursor then shows where. */
static int cut_word(char **cursor) {
    char *from = *cursor, *to = from;
    int quote = 0;
    for (; *from && (quote || !strchr(BLANKS "|", *from)); from++) {
        if (quote ? *from == quote : *from == '"' || *from == '\'') {
            quote = quote ? 0 : (unsigned char)*from;
        } else if (!quote && *from == '\\' && from[1]) {
            *to++ = *++from;
        } else if (quote != '\'' && strchr(quote ? "$`\\" : "&;<>()$`\\*?\r\n", *from)) {
            *cursor = from;
            return -1;
        } else {
            *to++ = *from;
        }
    }
    const unsigned char end = (unsigned char)*from;
    *to = '\0';
    if (quote)
        return -1;
    *cursor = from + (end != '\0');
    return end;
}

static bool cut_stage(char **cursor, Stage *stage, Error *error) {
    *stage = (Stage){0};
    for (int count = 0, end = ' '; end != '|' && *(*cursor = skip_blanks(*cursor));) {
        char *word = *cursor;
        const bool is_bar = *word == '|';
        if (count == MAX_WORDS || (end = cut_word(cursor)) < 0)
            return refuse(*cursor, error);
        if (!is_bar)
            stage->words[count++] = word;
    }
    stage->is_last = !*skip_blanks(*cursor);
    return stage->words[0] || refuse("|", error);
}

bool file_behind_command(char *command, Conversion *conversion, Error *error) {
    *conversion = (Conversion){0};
    for (Stage stage = {0}; !stage.is_last;) {
        if (!cut_stage(&command, &stage, error))
            return false;
        const char *obstacle = follow_converter(stage.words, conversion);
        if (obstacle)
            return refuse(obstacle, error);
    }
    return true;
}
