/* For messages from code that the programs share. w2v-train has the setting data.min_seconds, where w2v-eval
 * has the option --min-seconds. */
#pragma once

#include "base/text.h"

void use_dashed_options(void);

/* What this program's user calls that setting. */
Label option_name(const char *setting);
