/* Trains one linear head on frozen features. It minimises Σ CTC loss + ½·λ·‖weight‖² over standardised
 * features, with Adam, and chooses λ on part of the examples. Nothing in it depends on a seed, a rank or a
 * thread. */
#pragma once

#include "kernels/device.h"

enum { CTC_BLANK = 0 };

typedef struct {
    int32_t *items; /* classes other than the blank */
    int64_t count;
} Targets;

/* CtcOp on one example, in nats. With one frame and one target it is the cross-entropy. d_logits is optional.
 */
double ctc_loss(Device *host, Tensor logits, Targets targets, Tensor d_logits);

typedef struct {
    Range rows;
    Targets targets;
} Example;

typedef struct {
    Example *items;
    int64_t count, rows;
} Examples;

/* logits = features·weightᵀ + bias, on the host. */
typedef struct {
    int64_t count;        /* of classes */
    float *weight, *bias; /* [count, width], [count] */
} LinearHead;

/* The examples cover features[rows, width]. Fills the weight and bias of a head whose count is set, for
 * features as they were before this changed them. `host` is a CPU device. Returns the loss on the part that
 * chose λ, from before that was trained on too. */
double fit_head(Device *host, LinearHead *head, float *features, int64_t width, const Examples *examples);
