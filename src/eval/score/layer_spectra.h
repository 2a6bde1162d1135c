/* The effective rank of each hidden state, with no masks. Past RANKME_FRAMES frames it takes every n-th clip,
 * so its cost is bounded. */
#pragma once

#include "src/engine/validation.h"

enum { RANKME_FRAMES = 25600 }; /* the sample size of RankMe */

/* It plans the model, so it comes before model_allocate(). NULL on failure. */
ClipQueue *queue_for_spectra(const Validation *validation, Error *error);

/* Collective. It reads the validation's clips, and notes the bad ones there. Returns how many it used. */
int64_t measure_effective_ranks(Validation *validation, ClipQueue *queue, double *effective_ranks);
