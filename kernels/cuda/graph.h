/* cuDNN's graph API from C: describing a graph, planning it once for each shape, and running it. */
#pragma once

#include "base/error.h"

#include <cudnn.h>
#include <stdint.h>

typedef cudnnBackendDescriptor_t Descriptor;

enum { MAX_GRAPH_DESCRIPTORS = 192, MAX_GRAPH_OPERATIONS = 36, MAX_GRAPH_ARGUMENTS = 20 };
enum { CUDNN_ALIGNMENT = 16 }; /* in bytes, of every tensor in device memory */

/* Start from {0}. */
typedef struct {
    Descriptor owned[MAX_GRAPH_DESCRIPTORS], operations[MAX_GRAPH_OPERATIONS];
    int64_t arguments[MAX_GRAPH_ARGUMENTS]; /* those that it uses */
    int64_t owned_count, operation_count, argument_count;
    const char *name; /* as tuning knows it */
    bool refused;     /* cuDNN did not accept some part */
    bool any_engine;  /* it may run on an engine that the heuristics do not offer */
} Graph;

typedef struct {
    int64_t extents[4], strides[4];
} Layout;

typedef struct {
    Descriptor descriptor;
    Layout layout;
} Node;

Layout packed_layout(int64_t a, int64_t b, int64_t c, int64_t d);
Layout transposed_layout(Layout layout); /* in its last two axes */

/* A tensor in device memory, or one float on the host. `argument` is its place in plan_run()'s pointers. */
Node graph_argument(Graph *graph, int argument, cudnnDataType_t type, Layout layout);
Node graph_scalar(Graph *graph, int argument);

/* An intermediate that need never be in memory. */
Node graph_virtual(Graph *graph, cudnnDataType_t type, Layout layout);

/* For each batch, how much of a product's rows, columns and summed axis is not padding. Any may be left out.
 */
typedef struct {
    Node rows, cols, depth;
} ValidExtents;

/* Each returns its output. A unary operation's `b` is zeroed. */
Node graph_pointwise(Graph *graph, cudnnPointwiseMode_t mode, Node output, Node a, Node b);
Node graph_position(Graph *graph, Node output, Node like,
                    int64_t axis); /* each element's index on the axis */
Node graph_select(Graph *graph, Node output, Node condition, Node if_true, Node if_false);
Node graph_matmul(Graph *graph, Node output, Node a, Node b, ValidExtents valid);
Node graph_reduce(Graph *graph, cudnnReduceTensorOp_t reduction, Node output, Node input);
Node graph_reshape(Graph *graph, Node output, Node input);
Node graph_bernoulli(Graph *graph, Node output, double probability, Node seed, Node offset);

/* y = x ∗ w along the last axis, with stride 1; or the gradient of x or of w, with y standing for its own. */
typedef enum { CONV_WRITES_Y, CONV_WRITES_X, CONV_WRITES_W } ConvDirection;
void graph_convolution(Graph *graph, ConvDirection direction, Node x, Node w, Node y, int64_t pad_before,
                       int64_t pad_after);

/* For graph.c and engines.c. A failure marks the graph as refused. */
Descriptor graph_descriptor(Graph *graph, cudnnBackendDescriptorType_t type);
void graph_destroy(Graph *graph);

/* ---- Plans, in plans.c ---- */

typedef struct Graphs Graphs;

Graphs *graphs_open(cudaStream_t stream, bool deterministic, Error *error);
void graphs_close(Graphs *graphs);

/* Plans for a GPU that need not be there, from the JSON form of its properties. They cannot be run. Needs
 * cuDNN 9.8. */
Graphs *graphs_open_for(const char *device_properties, bool deterministic);

/* The sizes from which a function describes a graph. Unused ones are zero. */
typedef struct {
    int64_t clips, frames, width;
    int64_t parts; /* heads or groups */
    int64_t taps;
    double dropout;
} GraphShape;

typedef void Describe(Graph *graph, GraphShape shape);

typedef struct {
    Describe *describe;
    GraphShape shape;
    Graph graph;
    Descriptor plan; /* NULL if there is no suitable engine */
    int64_t workspace_bytes;
    int64_t offered;     /* how many engines the main heuristic suggests */
    int64_t place;       /* of its own among those, from 1; 0 if it is none of them */
    int64_t engines;     /* how many may be tried by their number */
    bool is_prescribed;  /* the caller named its engine */
    bool is_alternative; /* tuning has replaced the first engine */
} Plan;

enum { MAX_KNOBS = 6 };

/* An engine by its number, with its tuning; or by its place. */
typedef struct {
    int64_t index, knob_count;
    struct {
        int type; /* a cudnnBackendKnobType_t, perhaps of a newer version than the header's */
        int64_t value;
    } knobs[MAX_KNOBS];
    int64_t place;
} EngineChoice;

/* A plan on tensor cores, or NULL. Takes up to seconds for a new shape; failures are remembered too. Without
 * an `engine`, cuDNN's heuristics choose. */
const Plan *plan_build(Graphs *graphs, Describe *describe, GraphShape shape, const EngineChoice *engine);

/* The same for a plan that is not kept. It is never NULL, but may have no engine. */
Plan *plan_create(const Graphs *graphs, Describe *describe, GraphShape shape, const EngineChoice *engine);
void plan_destroy(Plan *plan);

/* Gives a kept plan the engine of another of its graph and shape, which it destroys. No run of it may be
 * queued. */
void plan_replace(Graphs *graphs, Plan *other);

/* Only what plan_build() has made. */
const Plan *plan_find(const Graphs *graphs, Describe *describe, GraphShape shape);

bool plan_run(const Graphs *graphs, const Plan *plan, void *const *arguments, void *workspace, Error *error);
