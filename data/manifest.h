/* fairseq's manifest: a root folder on the first line, then "relative path<TAB>sample count" on each. */
#pragma once

#include "base/text.h"

bool read_manifest(const char *path, char **root, StringList *names, Error *error);
