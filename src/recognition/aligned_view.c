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

/* A word that is NULL is shown as stars. */
static void append_cell(Text *row, const char *word, int64_t columns) {
    text_append(row, " %s", word ? word : "");
    for (int64_t i = word ? columns_of(word) : 0; i < columns; i++)
        text_append(row, word ? " " : "*");
}

typedef struct {
    Text rows[ROWS];
    int64_t columns;
    bool has_errors, follows_gap;
} Block;

static void end_block(Block *block, Text *view) {
    if (!block->has_errors && !block->follows_gap)
        text_append(view, "  ...\n");
    for (int i = 0; i < ROWS; i++) {
        Text *row = &block->rows[i];
        while (row->length > 0 && row->chars[row->length - 1] == ' ')
            row->length--;
        if (block->has_errors)
            text_append(view, "  %-10s%.*s\n", HEADINGS[i], (int)row->length, row->chars);
        free(row->chars);
    }
    *block = (Block){.follows_gap = !block->has_errors};
}

char *aligned_view(const json_t *pairs) {
    Text view = {0};
    Block block = {0};
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const char *said = json_string_value(json_array_get(json_array_get(pairs, i), REFERENCE));
        const char *heard = json_string_value(json_array_get(json_array_get(pairs, i), ANSWER));
        const char *mark = !said ? "I" : !heard ? "D" : strcmp(said, heard) != 0 ? "S" : "";
        const int64_t columns = max64(max64(said ? columns_of(said) : 0, heard ? columns_of(heard) : 0), 1);
        if (block.columns > 0 && block.columns + columns > BLOCK_COLUMNS)
            end_block(&block, &view);
        append_cell(&block.rows[REFERENCE], said, columns);
        append_cell(&block.rows[ANSWER], heard, columns);
        append_cell(&block.rows[MARKS], mark, columns);
        block.columns += columns + 1;
        block.has_errors |= *mark != '\0';
    }
    end_block(&block, &view);
    return view.chars;
}
