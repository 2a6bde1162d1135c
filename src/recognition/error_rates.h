/* Word and character error rates: the fewest substitutions, deletions and insertions that turn the references
 * into the answers, over the references' length. Spaces count as characters. */
#pragma once

#include "base/numbers.h"

/* Only integers, so that ranks can sum it as an array. */
typedef struct {
    int64_t word_errors, words;
    int64_t character_errors, characters;
    int64_t exact, clips;
    int64_t substitutions, deletions, insertions; /* the word errors by kind */
} ErrorCounts;

enum { ERROR_COUNT_FIELDS = sizeof(ErrorCounts) / sizeof(int64_t) };

/* Both are UTF-8, with one space between words. */
typedef struct {
    const char *reference, *answer;
} TextPair;

ErrorCounts count_errors_in(TextPair by_word, TextPair by_character);

static inline ErrorCounts count_errors(const char *reference, const char *answer) {
    return count_errors_in((TextPair){reference, answer}, (TextPair){reference, answer});
}

void add_error_counts(ErrorCounts *sum, ErrorCounts more);

typedef enum { RATE_WER, RATE_CER, RATE_KINDS } ErrorRate;

static inline const char *rate_name(ErrorRate rate) {
    return rate == RATE_WER ? "WER" : "CER";
}

static inline ErrorRate other_rate(ErrorRate rate) {
    return rate == RATE_WER ? RATE_CER : RATE_WER;
}

static inline int64_t errors_in(ErrorCounts counts, ErrorRate rate) {
    return rate == RATE_WER ? counts.word_errors : counts.character_errors;
}

static inline int64_t length_in(ErrorCounts counts, ErrorRate rate) {
    return rate == RATE_WER ? counts.words : counts.characters;
}

/* If all the references are empty, it is the number of insertions, as in jiwer. */
static inline double error_rate(ErrorCounts counts, ErrorRate rate) {
    return (double)errors_in(counts, rate) / (double)max64(length_in(counts, rate), 1);
}

static inline double share_exact(ErrorCounts counts) {
    return (double)counts.exact / (double)counts.clips;
}
