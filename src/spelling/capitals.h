/* From capitals to small letters, one for one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Without regard to its neighbours or its language. */
int32_t small_letter(int32_t character);

/* One name with İ or ğ is not enough. In a Turkic corpus less is needed, but its texts in other languages are
 * still told apart. */
bool looks_turkic(const char *text, bool is_in_turkic_corpus);

/* For a character of a word that starts at `word`. In a Turkic text or word, I is the capital of ı; and Σ
 * becomes ς at the end of a word. */
int32_t small_letter_in(const char *word, const char *character, bool is_turkic_text);
