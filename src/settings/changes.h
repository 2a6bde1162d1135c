/* How the settings of a resume differ from those of its checkpoint. */
#pragma once

#include "src/settings/settings.h"

/* Refuses a change that would make it another experiment. */
bool settings_allow_resume(const Settings *before, const Settings *now, Error *error);
void note_changed_settings(const Settings *before, const Settings *now);

/* Whether a change gives the clips another order, and whether it gives the run other recordings too. */
bool settings_reorder_clips(const Settings *before, const Settings *now);
bool settings_select_other_audio(const Settings *before, const Settings *now);
