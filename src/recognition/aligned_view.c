#include "src/recognition/aligned_view.h"

#include "base/edits.h"
#include "base/numbers.h"
#include "src/spelling/words.h"

#include <stdlib.h>
#include <string.h>

enum { REFERENCE, ANSWER, MARKS, ROWS };
enum { BLOCK_COLUMNS = 88 };

static const char *const HEADINGS[ROWS] = {"reference", "answer", ""};

static json_t *next_word(const char **text) {
    const Span word = take_word(text);
    return json_stringn(word.start, (size_t)word.size);
}

json_t *aligned_words(const char *reference, const char *answer) {
    const Alignment alignment = align_texts(reference, answer, BY_WORD);
    json_t *pairs = json_array();
    for (int64_t i = 0; i < alignment.count; i++)
        json_array_append_new(
            pairs, json_pack("[o?, o?]", alignment.steps[i] == EDIT_INSERTION ? NULL : next_word(&reference),
                             alignment.steps[i] == EDIT_DELETION ? NULL : next_word(&answer)));
    free(alignment.steps);
    return pairs;
}

static const char *word_in(const json_t *pairs, size_t pair, size_t row) {
    return json_string_value(json_array_get(json_array_get(pairs, pair), row));
}

/* Spelling may part or join the words, so they are found by their share of the characters. */
json_t *times_of_pairs(const json_t *pairs, const TimedWords *answer) {
    int64_t spelled = 0, timed = 0, spelled_before = 0, timed_before = 0, word = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++)
        spelled += word_in(pairs, i, ANSWER) ? characters_in(word_in(pairs, i, ANSWER)) : 0;
    for (int64_t i = 0; i < answer->count; i++)
        timed += characters_in(answer->items[i].text);
    json_t *times = json_array();
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const char *heard = word_in(pairs, i, ANSWER);
        while (word + 1 < answer->count &&
               (timed_before + characters_in(answer->items[word].text)) * spelled <= spelled_before * timed)
            timed_before += characters_in(answer->items[word++].text);
        json_array_append_new(times, heard && word < answer->count ? json_real(answer->items[word].start)
                                                                   : json_null());
        spelled_before += heard ? characters_in(heard) : 0;
    }
    return times;
}

/* A word that is NULL is shown as stars. */
static void append_cell(Text *row, const char *word, int64_t columns) {
    text_append(row, " %s", word ? word : "");
    for (int64_t i = word ? columns_of(word) : 0; i < columns; i++)
        text_append(row, word ? " " : "*");
}

typedef struct {
    Text rows[ROWS];
    int64_t columns;
    const json_t *time; /* of its first word that was heard, if the text has several blocks */
    bool has_errors, follows_gap, follows_block;
} Block;

static void end_block(Block *block, Text *view) {
    if (!block->has_errors && !block->follows_gap)
        text_append(view, "  ...\n");
    if (block->has_errors && json_is_number(block->time))
        text_append(view, "  at %.2f s\n", json_number_value(block->time));
    for (int i = 0; i < ROWS; i++) {
        Text *row = &block->rows[i];
        while (row->length > 0 && row->chars[row->length - 1] == ' ')
            row->length--;
        if (block->has_errors)
            text_append(view, "  %-10s%.*s\n", HEADINGS[i], (int)row->length, row->chars);
        free(row->chars);
    }
    *block = (Block){.follows_gap = !block->has_errors, .follows_block = true};
}

char *aligned_view(const json_t *pairs, const json_t *times) {
    Text view = {0};
    Block block = {0};
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const char *said = word_in(pairs, i, REFERENCE);
        const char *heard = word_in(pairs, i, ANSWER);
        const char *mark = !said ? "I" : !heard ? "D" : strcmp(said, heard) != 0 ? "S" : "";
        const int64_t columns = max64(max64(said ? columns_of(said) : 0, heard ? columns_of(heard) : 0), 1);
        if (block.columns > 0 && block.columns + columns > BLOCK_COLUMNS)
            end_block(&block, &view);
        append_cell(&block.rows[REFERENCE], said, columns);
        append_cell(&block.rows[ANSWER], heard, columns);
        append_cell(&block.rows[MARKS], mark, columns);
        block.columns += columns + 1;
        block.time = json_is_number(block.time) ? block.time : json_array_get(times, i);
        block.has_errors |= *mark != '\0';
    }
    block.time = block.follows_block ? block.time : NULL;
    end_block(&block, &view);
    return view.chars;
}
