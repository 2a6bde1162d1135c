/* Settings that are each in range, but together would not do what they say. Every finding is a warning that
 * names the setting. `before` is the settings of the checkpoint that is resumed, or NULL. */
#pragma once

#include "src/settings/settings.h"

/* Once the length is known: nothing outlasts the run, and no random extractor is frozen. */
void correct_settings(Settings *settings, const Settings *before);

/* What the settings alone do not tell. */
typedef struct {
    int64_t corpora, ranks;
    bool validates, is_on_cpu;
} Circumstances;

/* `asked` is the settings as they were given. */
void warn_of_idle_settings(const Settings *asked, const Settings *settings, const Settings *before,
                           Circumstances circumstances);
