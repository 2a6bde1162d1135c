/* Plans some passes as a run will really make them, with their masks and layerdrop, to learn which choices of
 * kernel matter. The result depends on neither the seed nor the rank. */
#pragma once

#include "kernels/op_tensors.h"
#include "src/engine/shapes.h"

typedef struct {
    Question question;
    AnyOp op;     /* the first that raised it */
    double flops; /* of all that did */
} RaisedQuestion;

/* The one with the most arithmetic comes first, but those that are slow to try come after all others. */
typedef struct {
    RaisedQuestion **items;
    int64_t count, capacity;
} Questions;

Questions rehearse(Model *model, const Settings *settings, const Shapes *shapes, int64_t batches_per_pass);
void questions_free(Questions *questions);
