#include "src/recognition/error_rates.h"

#include "base/edits.h"

#include <stdlib.h>
#include <string.h>

ErrorCounts count_errors_in(TextPair by_word, TextPair by_character) {
    const Alignment words = align_texts(by_word.reference, by_word.answer, BY_WORD);
    int64_t kinds[EDIT_KINDS] = {0};
    for (int64_t i = 0; i < words.count; i++)
        kinds[words.steps[i]]++;
    free(words.steps);
    const Edits characters = fewest_edits(by_character.reference, by_character.answer, BY_CHARACTER);
    return (ErrorCounts){.word_errors = words.count - kinds[EDIT_NONE],
                         .words = words.count - kinds[EDIT_INSERTION],
                         .character_errors = characters.count,
                         .characters = characters.length,
                         .exact = strcmp(by_word.reference, by_word.answer) == 0,
                         .clips = 1,
                         .substitutions = kinds[EDIT_SUBSTITUTION],
                         .deletions = kinds[EDIT_DELETION],
                         .insertions = kinds[EDIT_INSERTION]};
}

void add_error_counts(ErrorCounts *sum, ErrorCounts more) {
    sum->word_errors += more.word_errors;
    sum->words += more.words;
    sum->character_errors += more.character_errors;
    sum->characters += more.characters;
    sum->exact += more.exact;
    sum->clips += more.clips;
    sum->substitutions += more.substitutions;
    sum->deletions += more.deletions;
    sum->insertions += more.insertions;
}
