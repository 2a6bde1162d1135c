#pragma once

#include "base/text.h"
#include "data/sources/media_names.h"

/* Paths below the root. Start from {0}. */
typedef struct {
    StringList audio;       /* and tar archives */
    StringList transcripts; /* LibriSpeech's *.trans.txt, where they lie beside audio */
    StringList others;      /* those of the root itself come first */
} FolderFiles;

/* Follows links, but enters no folder twice. A folder that fails is waited for. */
bool scan_folder(const char *root, FolderFiles *files, Error *error);
