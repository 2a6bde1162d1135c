/* The one table of parameters.
 *
 * Weights, gradients and the optimizer's moments are flat fp32 buffers with the same offsets. They are in
 * the order in which backward finishes the gradients, so that what can be reduced so far is a range. */
#pragma once

#include "kernels/device.h"
#include "model/config.h"

enum { PARAMETER_ALIGNMENT = 128 }; /* elements: 256 bytes in bf16 */

typedef struct {
    Tensor master;  /* fp32 */
    Tensor operand; /* in the compute type */
    Tensor gradient;
    int64_t offset;
    PackedWeight *packed; /* optional, for inference: see model/packed_weights.h */
} Parameter;

/* A linear layer or convolution ([outputs, inputs]), or a norm's gain; and its bias, if it has one. */
typedef struct {
    Parameter weight, bias;
} Affine;

typedef struct {
    Affine conv; /* [C, taps·inputs] */
    Affine norm; /* where the block has one */
} BlockWeights;

typedef struct {
    Affine qkv; /* the three projections, one above the other */
    Affine attention_out, attention_norm;
    Affine expand, contract, feed_forward_norm;
} LayerWeights;

enum { MAX_HEAD_PARTS = 4 };

typedef struct {
    BlockWeights blocks[MAX_CONV_BLOCKS];
    Affine feature_norm, feature_projection;
    Parameter mask_embedding;
    Parameter position_direction, position_gain, position_bias;
    Affine encoder_norm;
    LayerWeights layers[MAX_LAYERS];
    Affine head[MAX_HEAD_PARTS]; /* the objective numbers these */
} Weights;

typedef enum {
    START_CONSTANT,
    START_NORMAL,    /* with this deviation */
    START_SYMMETRIC, /* uniform on ± this */
    START_POSITIVE,  /* uniform on [0, this) */
    START_TAP_NORMS, /* the norms of the previous entry's taps */
} StartKind;

typedef struct {
    StartKind kind;
    double scale;
} Start;

/* A tensor as files know it. */
typedef struct {
    char name[128]; /* transformers' */
    int64_t shape[3], axes;
    bool taps_last;        /* [outputs, inputs, taps] in files, but [outputs, taps, inputs] in memory */
    bool is_hidden_matrix; /* [outputs, all else] between two layers of the network, which Muon can step */
    Start start;
    int64_t offset, count;
    Parameter *owner; /* which may span several entries */
} ParameterEntry;

typedef struct {
    Weights *weights;
    ParameterEntry *entries;
    int64_t entry_count, entry_capacity;
    int64_t count;       /* of learnt numbers */
    int64_t length;      /* of a flat buffer, with its gaps for alignment, which stay zero */
    int64_t trainable;   /* the start of it that training changes */
    int64_t head_length; /* the start of that which is the head's */
    Tensor master, gradients;
    Tensor rounded; /* only where the compute type is not fp32 */
} Parameters;

/* The table while it is being declared. A head declares its parameters first, with these. */
typedef struct {
    Parameters *parameters;
    const char *root; /* of all the network's names */
    char prefix[64];
} ParameterTable;

typedef void DeclareHead(ParameterTable *table, Affine *parts, const ModelConfig *config);

/* Starts the names that follow. */
void declare_prefix(ParameterTable *table, const char *format, ...) PRINTF_LIKE(2);

/* "weight" and "bias". A projection starts as PyTorch's Linear does. */
void declare_linear(ParameterTable *table, Affine *linear, int64_t outputs, int64_t inputs, Start weight,
                    Start bias);
void declare_projection(ParameterTable *table, Affine *linear, int64_t outputs, int64_t inputs);

/* A matrix that is [1, rows, cols] in files. */
void declare_rows(ParameterTable *table, Parameter *owner, const char *name, int64_t rows, int64_t cols,
                  Start start);

/* Lays the table out. Until parameters_allocate() its tensors serve for planning only. */
Parameters parameters_declare(const ModelConfig *config, DeclareHead *declare_head, DataType compute_type);
bool parameters_allocate(Parameters *parameters, Device *device, bool with_gradients, Error *error);
void parameters_destroy(Parameters *parameters, Device *device);

/* Before they are allocated: gives the flat buffers a longer gap at their end. */
void parameters_pad(Parameters *parameters, int64_t length);

/* Sets the weights from a flat buffer on the host. */
void parameters_upload(const Parameters *parameters, Device *device, const float *flat);

/* After the master weights before `end` have changed. */
void parameters_round(const Parameters *parameters, Device *device, int64_t end);

static inline bool is_in_head(const Parameters *parameters, const ParameterEntry *entry) {
    return entry->offset < parameters->head_length;
}

/* One past a parameter's last element in the flat buffers. */
static inline int64_t parameter_end(const Parameter *parameter) {
    return parameter->offset + tensor_count(parameter->master);
}
