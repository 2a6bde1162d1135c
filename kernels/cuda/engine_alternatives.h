#pragma once

#include "base/text.h"
#include "kernels/cuda/graph.h"

/* `first` is the plan that cuDNN's heuristics led to. */
StringList list_alternatives(const Graphs *graphs, const Plan *first);

/* A new plan on the engine of that name, or NULL. The empty name gives the first again. */
Plan *plan_alternative(const Graphs *graphs, const Plan *plan, const char *name);
