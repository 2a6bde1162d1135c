/* Connectionist temporal classification (Graves et al., 2006), on the host. */
#pragma once

#include <stdint.h>

enum { CTC_BLANK = 0 };

typedef struct {
    int32_t *items; /* classes other than the blank */
    int64_t count;
} Targets;

/* Returns −log P(targets) in nats, and replaces logits[frames, classes] with its gradient. There must be
 * a frame for each target, and for a blank between equal ones. With one frame and one target this is the
 * cross-entropy. */
double ctc_loss(float *logits, int64_t frames, int64_t classes, Targets targets);
