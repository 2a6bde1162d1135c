/* One way through the network, and the building blocks that its parts share.
 *
 * A pass takes one or more batches, which may differ in shape, and lays their frames end to end. Whatever
 * treats each frame alone takes all of them at once. Whatever looks along time or at a whole batch takes one
 * segment, the rows of one batch, at a time. So each batch gives what it would give alone, but for rounding.
 *
 * Each part has a struct in which forward leaves what backward needs; most of that is the ops' own arguments.
 * Backward often writes a gradient over an activation. It may once the last op that reads the activation has
 * been queued, since ops run in order; each place says which op that is. An op's header says which of its
 * arguments may be one tensor.
 *
 * Shapes: B clips of T frames, C channels of the extractor, D the encoder's width, F that of its feed-forward
 * parts, and N rows of masked frames. In a tensor of the whole pass, B·T and N are summed over its batches.
 */
#pragma once

#include "kernels/arena.h"
#include "model/parameters.h"

/* Where a frozen extractor's output for one clip is kept, from one epoch to the next. */
typedef struct {
    void *memory; /* on the device, for [T, C]; NULL if there is no room */
    bool is_filled;
} KeptFeatures;

/* One clip of a padded batch, for a head that reads masked frames and knows no padding. */
typedef struct {
    int64_t samples, masked;
    RandomKey key;
} LoneClip;

typedef struct {
    Tensor wave;         /* fp32 [B, samples] */
    MaskedFrames masked; /* there are such rows only if the head reads no other frames */
    Tensor frame_of_row; /* int32 [1, masked rows]: where each lies among the B·T frames, or −1 for filler */
    Tensor row_of_frame; /* int32 [1, B·T]: its inverse, −1 where a frame is not masked */
    RandomKey key;

    /* Only if clips are padded. Each then gives the result that it would give alone. */
    Tensor sample_counts, frame_counts; /* int32 [1, B] */
    Tensor channel_factors;             /* fp32 [B, D]: 0 where a channel is masked, and else 1 */
    Tensor labels;                      /* int32 [B, most labels], which are none without targets */
    Tensor label_counts;                /* int32 [1, B]; negative for a clip that counts for nothing */
    const KeptFeatures *kept;           /* optional, one for each clip */
    int64_t most_clips;                 /* optional, in inference: the B for which it was planned */
    const LoneClip *lone_clips;         /* one for each clip, if has_lone_clips() */

    Tensor given_choices; /* optional int32 [masked frames, …]: checks put these in place of the head's own */
} Batch;

/* Only in validation. The network then takes the clips together, and the head takes each alone. */
static inline bool has_lone_clips(const Batch *batch) {
    return tensor_present(batch->sample_counts) && batch->masked.count > 0;
}

/* In training, they are micro-batches of one update. */
typedef struct {
    Batch *items;
    int64_t count;
    Tensor row_origins; /* see Dropout; needed only to train on several */
} Batches;

/* An update's micro-batches add their statistics into one fp64 vector. It starts with the optimizer's two
 * totals. An objective has it from the second of them, TOTAL_DIVISOR, on. */
enum { TOTAL_COUNT = 16 };

/* Told during backward that the gradients up to `end` in the flat buffer are final. */
typedef struct {
    void (*call)(void *context, int64_t end);
    void *context;
} GradientListener;

typedef struct {
    Device *device;
    Arena *arena;
    const ModelConfig *config;
    const Weights *weights;

    Batches batches;
    bool training; /* dropout and the objective's noise are on, and backward may follow */
    bool drops_layers;
    bool recompute;    /* a layer keeps only its input, and backward runs its forward again */
    bool head_only;    /* backward stops after the head, so the network keeps no activations */
    bool same_weights; /* as in the model's last pass, so what derives from them alone still stands */
    bool more_follow;  /* with the same weights, and backward may leave some gradients to the last of them */
    int64_t updates_done; /* for an objective's schedules */
    Tensor totals;        /* fp64 [1, TOTAL_COUNT], added to */
    Tensor histogram;     /* optional fp64 [1, Scoring.histogram_size], added to */
    GradientListener listener;
} Pass;

/* A batch's place in the tensors of its pass. */
typedef struct {
    const Batch *batch; /* NULL after the last */
    int64_t index, clips, frames;
    Range rows, masked_rows;
} Segment;

Segment first_segment(const Pass *pass);
Segment next_segment(const Pass *pass, Segment segment);
Segment last_segment(const Pass *pass);

#define FOR_SEGMENTS(segment, pass) \
    for (Segment segment = first_segment(pass); segment.batch; segment = next_segment(pass, segment))

/* The same pass over fewer batches, whose rows count from 0 again. */
Pass pass_between(const Pass *pass, Segment first, Segment last);

static inline Pass pass_within(const Pass *pass, Segment segment) {
    return pass_between(pass, segment, segment);
}

static inline const Batch *sole_batch(const Pass *pass) {
    REQUIRE(pass->batches.count == 1);
    return pass->batches.items;
}

/* Then each clip gets the same bits, whatever else is in its batch. */
static inline bool keeps_clips_apart(const Pass *pass) {
    return pass->batches.items->most_clips > 0;
}

static inline bool encoder_learns(const Pass *pass) {
    return pass->training && !pass->head_only;
}

static inline Tensor new_activation(const Pass *pass, int64_t rows, int64_t cols) {
    return arena_tensor(pass->arena, pass->device->compute_type, rows, cols);
}

static inline Tensor new_floats(const Pass *pass, int64_t rows, int64_t cols) {
    return arena_tensor(pass->arena, TYPE_F32, rows, cols);
}

static inline Tensor new_like(const Pass *pass, Tensor shape) {
    return new_activation(pass, shape.rows, shape.cols);
}

/* Does nothing outside training. */
Dropout dropout_for(const Pass *pass, RandomPurpose purpose, int64_t instance, double probability);

/* Serves as its own backward. */
void drop_in_place(const Pass *pass, Tensor tensor, RandomPurpose purpose, double probability);

/* Tells the listener that the gradients are final, up to and with this parameter's. */
void announce_gradients(const Pass *pass, const Parameter *last);

/* From [B·T, …] to a new [N, …], with zeros in the filler rows. */
Tensor at_masked_frames(const Pass *pass, Tensor frames);

/* input·weightᵀ + bias, in a new tensor of the given type. */
Tensor linear_forward(const Pass *pass, const Affine *linear, Tensor input, DataType type);

typedef enum { OVERWRITE, ACCUMULATE } WriteMode;

/* Adds the weight's gradient, then writes d_input, which may be `input` or absent. The bias's gradient is the
 * sum of d_output's rows: the op that wrote them usually adds it on the way, or else bias_backward() does. */
void linear_backward(const Pass *pass, const Affine *linear, Tensor input, Tensor d_output, Tensor d_input,
                     WriteMode mode);
void bias_backward(const Pass *pass, const Parameter *bias, Tensor d_output);

/* The inverse of at_masked_frames(), and so its backward. Without ACCUMULATE, the other frames get zeros. */
void from_masked_frames(const Pass *pass, Tensor rows, Tensor frames, WriteMode mode);

/* Completes `op`, whose input is set, with the weights, and with moments and an output if it has none; runs
 * it. */
NormOp norm_forward(const Pass *pass, const Affine *norm, NormOp op);

/* Completes `op` with the weights' gradients, and runs it. */
void norm_backward(const Pass *pass, const Affine *norm, NormBackwardOp op);
