/* The scripts that need no spaces between words, such as Chinese, Japanese or Thai. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* More letters than the words of this character's script have on average; 0 for a script with spaces. */
double word_letters(int32_t character);

static inline bool is_unspaced(int32_t character) {
    return word_letters(character) > 0;
}
