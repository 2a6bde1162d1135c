/* `w2v-eval align`: recordings and their whole texts to a table of clips. */
#pragma once

#include "src/eval/request.h"

ExitStatus align_recordings(const Request *request, Error *error);
