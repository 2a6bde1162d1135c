/* fairseq keeps labels beside a manifest, a line for each of its rows: words in NAME.wrd, letters in
 * NAME.ltr, with a bar after each word, and phones in NAME.phn. */
#pragma once

#include "data/sources/forms.h"

/* The file that is asked for as a column; or the first that the manifest has; or else the one that it should
 * have. The caller frees the path. */
char *fairseq_labels_of(const char *manifest, LabelRequest labels);

bool add_fairseq_labels(const char *path, Listing *listing, Error *error);

/* "H I | Y O U |" becomes "HI YOU", in place. */
char *join_letters(char *line);
