/* `w2v-eval features`: one layer's hidden states, as a .npy file for each recording. */
#pragma once

#include "src/eval/request.h"

/* Collective. */
ExitStatus write_features(const Request *request, Error *error);
