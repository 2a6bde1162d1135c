#include "src/eval/maths/error_rates.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Words or characters, each as a hash. */
typedef struct {
    uint64_t *items;
    int64_t count;
} Units;

static Units split(const char *text, bool into_words) {
    Units units = {NEW(uint64_t, (int64_t)strlen(text))};
    while (*text) {
        const size_t size = into_words ? strcspn(text, " ") : (size_t)character_size(text);
        units.items[units.count++] = XXH3_64bits(text, size);
        text += size + (into_words && text[size]);
    }
    return units;
}

/* costs[j] is the distance from the units of `a` so far to the first j of `b`. */
static int64_t fewest_edits(Units a, Units b) {
    int64_t *costs = NEW(int64_t, b.count + 1);
    for (int64_t j = 1; j <= b.count; j++)
        costs[j] = j;
    for (int64_t i = 0; i < a.count; i++) {
        int64_t left = i + 1;
        for (int64_t j = 0; j < b.count; j++) {
            const int64_t cost = min64(costs[j] + (a.items[i] != b.items[j]), min64(costs[j + 1], left) + 1);
            costs[j] = left;
            left = cost;
        }
        costs[b.count] = left;
    }
    const int64_t edits = costs[b.count];
    free(costs);
    return edits;
}

static void compare(const char *reference, const char *answer, bool by_words, int64_t *errors,
                    int64_t *length) {
    const Units wanted = split(reference, by_words), given = split(answer, by_words);
    *errors = fewest_edits(wanted, given);
    *length = wanted.count;
    free(wanted.items);
    free(given.items);
}

ErrorCounts count_errors(const char *reference, const char *answer) {
    ErrorCounts counts = {.exact = strcmp(reference, answer) == 0, .clips = 1};
    compare(reference, answer, true, &counts.word_errors, &counts.words);
    compare(reference, answer, false, &counts.character_errors, &counts.characters);
    return counts;
}

void add_error_counts(ErrorCounts *sum, ErrorCounts more) {
    sum->word_errors += more.word_errors;
    sum->words += more.words;
    sum->character_errors += more.character_errors;
    sum->characters += more.characters;
    sum->exact += more.exact;
    sum->clips += more.clips;
}
