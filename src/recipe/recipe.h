/* A recipe while it is converted: taking its options one by one, and accounting for each. */
#pragma once

#include "src/settings/settings.h"

typedef struct {
    Settings settings;
    StringList to_fill_in;  /* settings that the recipe leaves open */
    StringList differences; /* options by which fairseq would train something else */
    StringList left_out;    /* other options that have no counterpart */
} Conversion;

typedef struct {
    json_t *options, *unread;
    bool is_ctc;
    Conversion *result;
    Error *error;
} Recipe;

/* NULL if the recipe lacks it. */
const char *option_in(const Recipe *recipe, const char *name);

/* These mark the option as read. One that is left open is listed as such, and counts as not there. */
const char *take(Recipe *recipe, const char *name, const char *fallback);
bool take_flag(Recipe *recipe, const char *name);
bool take_count(Recipe *recipe, const char *name, int64_t *count); /* leaves `count` if it is not there */

/* Refuses a list with a value for each epoch. */
bool check_single(const Recipe *recipe, const char *name);

void note_to_fill_in(Recipe *recipe, const char *what);
void note_difference(Recipe *recipe, const char *name, const char *value, const char *ours);

/* Notes a difference unless the option, or else its default, has the value that w2v has. */
void expect_option(Recipe *recipe, const char *name, const char *default_value, const char *ours);

/* An option that nothing took is a difference, unless it is known to be none. */
void account_for_unread(Recipe *recipe);
