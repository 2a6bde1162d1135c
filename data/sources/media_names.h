/* What a file's name says that it holds, in any letter case. Only its content decides how it is read. */
#pragma once

#include <stdbool.h>

/* Video counts, and so do formats that need FFmpeg, so that they are used or reported. */
bool has_audio_extension(const char *name);
bool has_video_extension(const char *name); /* which is one of those too */

/* Sound that nothing here reads. Often it is a second copy of a corpus, so it does not count as bad audio. */
bool has_foreign_audio_extension(const char *name);
