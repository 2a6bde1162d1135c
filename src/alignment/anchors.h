/* A rough alignment, from the places where so many n-grams of letters agree that it is no accident. */
#pragma once

#include "src/alignment/chain.h"
#include "src/alignment/hearing.h"

/* In the order of both sequences, from their first symbols to their last. A few may be wrong. The caller
 * frees `items`. */
Anchors find_anchors(const Transcript *transcript, const Hearing *hearing);
