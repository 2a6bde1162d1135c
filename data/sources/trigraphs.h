/* Praat writes a symbol either as itself or as a backslash and two characters, such as \sw for ə. */
#pragma once

/* The text with the symbols themselves. Any other backslash stays. The caller frees it. */
char *without_trigraphs(const char *text);
