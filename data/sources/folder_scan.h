#pragma once

#include "base/text.h"

/* In any case. Formats that cannot be read count too, so that they are reported and not overlooked. */
bool has_audio_extension(const char *name);

/* Adds the audio files and tar archives below `root`, as relative paths. Follows links, but enters no folder
 * twice. */
bool scan_folder(const char *root, StringList *names, Error *error);
