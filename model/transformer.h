/* One transformer layer.
 *
 *   post-norm:  h ← norm(h + attend(h)),   h ← norm(h + feed_forward(h))
 *   pre-norm:   h ← h + attend(norm(h)),   h ← h + feed_forward(norm(h))
 */
#pragma once

#include "model/pass.h"

typedef struct {
    int64_t index;
    Tensor output, input; /* [B·T, D] */
    bool only_masked;     /* the output is right only at the masked frames, since nothing reads the others */

    Tensor attention_input, feed_forward_input;
    Tensor qkv, context, log_sums; /* attention's, with the segments one after another */
    GeluOp gelu;
    NormOp attention_norm, feed_forward_norm;
} Layer;

/* The caller sets index, output, input and only_masked. */
void layer_forward(const Pass *pass, Layer *layer);

/* d_hidden is the output's gradient on entry, and the input's on return. */
void layer_backward(const Pass *pass, const Layer *layer, Tensor d_hidden);
