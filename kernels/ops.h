/* The operations that the model is written against. Each is a struct of arguments, run with
 * op_NAME(device, &arguments) from device.h.
 *
 * - Ops are queued on the device's compute stream and run in order.
 * - Tensors have the device's compute type unless a comment names another. Norms' gains and biases and
 *   all parameter gradients are fp32.
 * - A device may round the factors of GEMMs, attention and the grouped convolution to its precision.
 * - Only a GEMM's tensors may be strided; all others are dense.
 * - Outputs are overwritten, except parameter gradients and totals, which are added to. An op's totals are a
 * few fp64 sums of its own, listed beside it. Losses are in nats.
 * - A backward op takes the forward op's arguments, with the tensors as forward left them. Of the outputs it
 *   reads only those kept for it, so a gradient may have replaced the others.
 * - Parameter gradients are read only by the optimizer's ops, `convert` and the runtime's copies. Until one
 * of those, or an event, a back end may put off adding to them.
 * - The same arguments give the same bits: sums have a fixed order.
 *
 * B clips, T frames a clip, D model width, N rows of masked frames, G codebooks of V entries. */
#pragma once

#include "kernels/draws.h"
#include "kernels/tensor.h"

#include <math.h>

/* Arguments must be given by name, so that a new one cannot shift the others. Of our compilers, GCC checks
 * that. */
#if defined __GNUC__ && !defined __clang__ && !defined __cplusplus
#define NAMED_FIELDS __attribute__((designated_init))
#else
#define NAMED_FIELDS
#endif

#define NORM_EPSILON 1e-5f
#define COSINE_EPSILON 1e-8f
#define PERPLEXITY_EPSILON 1e-7f
#define CLIP_EPSILON 1e-6
#define DIRECTION_EPSILON 1e-7f

/* Ops that know of padding take optional lengths, int32 [1, B]. Without them every clip is `whole`. */
PORTABLE int64_t clip_length(Tensor lengths, int64_t clip, int64_t whole) {
    return tensor_present(lengths) ? ((const int32_t *)lengths.data)[clip] : whole;
}

/* A back end may prepare a kernel for each shape that is planned. With `most_clips`, which is only for
 * inference, an op takes the one for that many clips, and may have fewer. Each clip then gets the same bits,
 * whatever else is in its batch. */
static inline int64_t planned_clips(int64_t clips, int64_t most_clips) {
    return most_clips > 0 ? most_clips : clips;
}

/* ---- General ---- */

typedef struct NAMED_FIELDS {
    Tensor output;
} ZeroOp;

/* output = input, in the output's type. */
typedef struct NAMED_FIELDS {
    Tensor output, input;
} ConvertOp;

typedef struct PackedWeight PackedWeight;

/* c = a·b (+ bias) (+ c), where a and b may be stored transposed. They share a type; c has it too, or is
 * fp32. None is empty, and no stride is less than its row's length. */
typedef struct NAMED_FIELDS {
    Tensor c, a, b;
    bool transpose_a, transpose_b;
    bool accumulate;
    float scale;                    /* multiplies a·b; 0 stands for 1 */
    Tensor bias;                    /* optional [1, c.cols], in c's type */
    int64_t batches;                /* 0 stands for 1 */
    int64_t c_step, a_step, b_step; /* elements from one batch to the next */
    bool independent_rows; /* a row of c gets the same bits wherever it lies, and among however many */
    bool unrounded;        /* fp32 factors stay so, in any precision */

    /* Optional: read in place of a transposed b, in one batch that does not accumulate. a's rows may then
     * overlap. */
    const PackedWeight *packed_b;
} GemmOp;

static inline int64_t gemm_depth(const GemmOp *op) {
    return op->transpose_a ? op->a.rows : op->a.cols;
}

static inline int64_t gemm_batches(const GemmOp *op) {
    return max64(op->batches, 1);
}

static inline float gemm_scale(const GemmOp *op) {
    return op->scale == 0 ? 1 : op->scale;
}

/* sums += the sum of input's rows. */
typedef struct NAMED_FIELDS {
    Tensor sums; /* fp32 [1, cols] */
    Tensor input;
} ColumnSumsOp;

/* output = drop(input) (+ residual). With no residual this is also dropout's backward. */
typedef struct NAMED_FIELDS {
    Tensor output; /* may be either input */
    Tensor input;
    Tensor residual; /* optional */
    Dropout dropout;
    Tensor column_sums; /* optional fp32 [1, cols]: += the sum of output's rows, a bias's gradient */
} DropoutOp;

/* output[r] (+)= input[index[r]], where an index of −1 gives zeros. With the inverse index this is its own
 * backward, which thus needs neither a sort nor atomics. */
typedef struct NAMED_FIELDS {
    Tensor output, input;
    Tensor index; /* int32 [1, output.rows] */
    bool accumulate;
} GatherOp;

/* ---- Activations and norms ---- */

/* output = input − the mean of its clip's frames. Padding is never read, and becomes zero. */
typedef struct NAMED_FIELDS {
    Tensor output, input; /* [B·T, D] */
    int64_t clips;
    Tensor lengths; /* optional, in frames */
} CentreOp;

/* output = drop(GELU(input)) (+ residual), with GELU(x) = x·Φ(x), never the tanh form. */
typedef struct NAMED_FIELDS {
    Tensor output, input; /* may be one tensor, if no backward follows */
    Tensor residual;      /* optional */
    Dropout dropout;
} GeluOp;

typedef struct NAMED_FIELDS {
    GeluOp forward;
    Tensor d_input; /* may be d_output */
    Tensor d_output;
    Tensor d_input_bias; /* optional [1, cols]: += the sum of d_input's rows */
} GeluBackwardOp;

/* With a residual, first input ← residual + drop(input), in place.
 * Then output = gain·(input − μ)/√(σ² + ε) + bias over each row, and GELU of that if asked. */
typedef struct NAMED_FIELDS {
    Tensor output, input; /* may be one tensor, if no backward follows */
    Tensor residual;      /* optional */
    Dropout dropout;      /* only with a residual */
    Tensor gain, bias;
    bool gelu;
    Tensor moments; /* fp32 [rows, 2]: μ and 1/√(σ² + ε), kept for backward */
} NormOp;

typedef struct NAMED_FIELDS {
    NormOp forward;
    Tensor
        d_sum; /* the gradient of what was normalised, and so of the residual; may be d_output or d_bypass */
    Tensor d_output;
    Tensor d_bypass; /* optional: added to d_sum, where the sum is also used unnormalised */
    Tensor d_branch; /* optional: d_sum through the dropout */
    Tensor d_gain, d_bias;
    Tensor d_input_bias; /* optional [1, cols]: += the sum of the rows of d_sum through the dropout */
} NormBackwardOp;

/* ---- Feature extractor ---- */

enum { MAX_WAVE_TAPS = 16 };

/* The first block in one pass: output = GELU(norm(conv(wave))). Its output is the model's largest tensor,
 * so nothing else of that size is kept, and backward computes the convolution again.
 *
 * The norm is over a frame's channels, or, with `over_time`, over a clip's frames for each channel. Clips
 * start `pitch` rows apart in the output; rows past a clip's last frame are zero. Samples past a clip's
 * length are never read. */
typedef struct NAMED_FIELDS {
    Tensor output;    /* [B·pitch, C], less any part of the last clip's zero rows */
    Tensor wave;      /* fp32 [B, samples] */
    Tensor lengths;   /* optional, in samples; each is at least `taps` */
    Tensor weight;    /* fp32 [C, taps] */
    Tensor conv_bias; /* optional fp32 [1, C] */
    Tensor gain, bias;
    int64_t stride, pitch;
    bool over_time;
    /* With over_time: fp64 [B, taps + taps²], the means and covariances of the samples under the taps.
     * The convolution is linear, so they give every channel's mean and variance. Kept for backward. */
    Tensor tap_moments;
} WaveConvOp;

/* Of a clip without padding. */
PORTABLE int64_t wave_conv_frames(const WaveConvOp *op) {
    return (op->wave.cols - op->weight.cols) / op->stride + 1;
}

PORTABLE int64_t wave_clip_frames(const WaveConvOp *op, int64_t clip) {
    return (clip_length(op->lengths, clip, op->wave.cols) - op->weight.cols) / op->stride + 1;
}

typedef struct NAMED_FIELDS {
    WaveConvOp forward;
    Tensor d_output;
    Tensor d_weight, d_conv_bias, d_gain, d_bias; /* d_conv_bias only with conv_bias */
} WaveConvBackwardOp;

/* Packs the first T rows of each clip together, and adds penalty_scale·Σ features² to its one total. */
typedef struct NAMED_FIELDS {
    Tensor features; /* [B·T, C], kept for backward */
    Tensor spaced;   /* clips `pitch` rows apart */
    int64_t frames, pitch;
    float penalty_scale;
    Tensor totals; /* optional */
} FeaturesOp;

/* d_spaced = gradient_scale·(d_features + 2·penalty_scale·features), and zero between the clips. */
typedef struct NAMED_FIELDS {
    FeaturesOp forward;
    Tensor d_spaced, d_features;
    float gradient_scale;
} FeaturesBackwardOp;

/* ---- Encoder ---- */

/* In place: hidden[r] ← embedding where slot[r] ≥ 0, drop(hidden[r]) elsewhere. Each row is then multiplied
 * by its clip's channel factors. Frames past a clip's length become zero, and so does their gradient. */
typedef struct NAMED_FIELDS {
    Tensor hidden;
    Tensor slot;      /* int32 [1, B·T] */
    Tensor embedding; /* fp32 [1, D] */
    Dropout dropout;
    Tensor channel_factors; /* optional fp32 [B, D] */
    Tensor lengths;         /* optional, in frames */
    int64_t frames;         /* T */
} MaskOp;

typedef struct NAMED_FIELDS {
    MaskOp forward;
    Tensor d_hidden; /* in place */
    Tensor d_embedding;
} MaskBackwardOp;

/* weight[:, j, :] = gain[j]·direction[:, j, :]/‖direction[:, j, :]‖ for each tap j. */
typedef struct NAMED_FIELDS {
    Tensor weight;    /* [D, taps·inputs] */
    Tensor direction; /* fp32, the same shape */
    Tensor gain;      /* fp32 [1, taps] */
    Tensor norms;     /* fp32 [1, taps], kept for backward */
} WeightNormOp;

typedef struct NAMED_FIELDS {
    WeightNormOp forward;
    Tensor d_weight; /* fp32 */
    Tensor d_direction, d_gain;
} WeightNormBackwardOp;

/* output[t, o] = bias[o] + Σ_j Σ_i weight[o, j, i]·input[t + j − ⌊taps/2⌋, i of o's group], with zeros
 * outside the clip. */
typedef struct NAMED_FIELDS {
    Tensor output, input; /* [B·T, D] */
    Tensor weight;        /* [D, taps·D/groups] */
    Tensor bias;          /* fp32 [1, D] */
    int64_t clips, groups, taps;
    int64_t most_clips; /* optional; see planned_clips() */
} GroupConvOp;

typedef struct NAMED_FIELDS {
    GroupConvOp forward;
    Tensor d_input; /* added to */
    Tensor d_output;
    Tensor d_weight; /* fp32, added to */
} GroupConvBackwardOp;

/* For each clip and head: output = drop(softmax(q·kᵀ/√d))·v. The dropout's row is (b·heads + h)·T + t.
 *
 * A clip's frames past its length are padding. They are no keys, their rows of qkv and d_output may hold any
 * finite values, and their rows of output, log_sums and d_qkv become zero. */
typedef struct NAMED_FIELDS {
    Tensor output;   /* [B·T, D], kept for backward */
    Tensor qkv;      /* [B·T, 3·D] */
    Tensor log_sums; /* fp32 [B·heads, T]: each softmax's log-sum-exp, kept for backward */
    int64_t clips, heads;
    Dropout dropout;
    Tensor lengths;     /* optional int32 [1, B], each from 1 to T; without it, all are T */
    int64_t most_clips; /* optional; see planned_clips() */
} AttentionOp;

enum { QKV_QUERIES, QKV_KEYS, QKV_VALUES, QKV_SECTIONS }; /* of a row */

typedef struct NAMED_FIELDS {
    AttentionOp forward;
    Tensor d_qkv, d_output;
} AttentionBackwardOp;

/* ---- The objective of wav2vec 2.0 ---- */

enum { QUANTIZE_LOSS, QUANTIZE_PROB_PERPLEXITY, QUANTIZE_CODE_PERPLEXITY, QUANTIZE_TOTALS };

/* Chooses an entry of each codebook: argmax (logits + Gumbel noise) when `noisy`, else argmax logits, with
 * ties to the lowest index. Also measures how the codebooks are used, without noise: adds the perplexities
 * of mean softmax(logits) and of mean one-hot(argmax logits) to the totals, and the diversity loss,
 * diversity_weight·frames·(G·V − prob perplexity)/(G·V). */
typedef struct NAMED_FIELDS {
    Tensor quantized; /* [N, G·width]: the chosen entries side by side; zero in filler rows */
    Tensor codes;     /* int32 [N, G]; −1 in filler rows; kept for backward */
    Tensor logits;    /* fp32 [N, G·V] */
    Tensor codebook;  /* [G·V, width] */
    MaskedFrames masked;
    bool noisy;
    RandomStream stream;
    float temperature, diversity_weight;
    Tensor slopes; /* fp32 [1, G·V]: ∂(diversity loss)/∂(one frame's softmax), kept for backward */
    Tensor totals;
    Tensor usage;       /* optional fp64 [2, G·V]: += the sums of those softmaxes, and of those one-hots */
    Tensor given_noise; /* optional fp32 [frames, G·V], in place of the stream's */
    Tensor given_codes; /* optional int32 [frames, G], in place of the choice */
} QuantizeOp;

/* A perplexity is exp of the sum of these over a codebook's shares. */
PORTABLE double entropy_term(double share) {
    return -share * log(share + PERPLEXITY_EPSILON);
}

/* ∂(−entropy_term)/∂share */
PORTABLE double entropy_slope(double share) {
    return log(share + PERPLEXITY_EPSILON) + share / (share + PERPLEXITY_EPSILON);
}

/* Straight through: with s = softmax((logits + noise)/τ) and p = softmax(logits), for each codebook,
 * d_logits = s·(d_choice − ⟨s, d_choice⟩)/τ + p·(slopes − ⟨p, slopes⟩). */
typedef struct NAMED_FIELDS {
    QuantizeOp forward;
    Tensor d_logits; /* [N, G·V] */
    Tensor one_hot;  /* [N, G·V]: the codes, so that a GEMM can sum the codebook's gradient */
    Tensor d_choice; /* fp32 [N, G·V]: ⟨d_quantized, entry⟩ for every entry */
} QuantizeBackwardOp;

/* output = input/max(‖input‖, ε) for each row. */
typedef struct NAMED_FIELDS {
    Tensor output, input; /* fp32; the output is kept for backward */
    Tensor inverse_norms; /* fp32 [1, rows], kept for backward */
} UnitRowsOp;

typedef struct NAMED_FIELDS {
    UnitRowsOp forward;
    Tensor d_input;
    Tensor d_output; /* fp32 */
} UnitRowsBackwardOp;

enum {
    INFO_NCE_FRAMES,
    INFO_NCE_CALLS,
    INFO_NCE_CORRECT,
    INFO_NCE_EQUAL_NEGATIVES, /* per frame, the share of negatives whose codes are the positive's */
    INFO_NCE_LOSS,
    INFO_NCE_CLIP_FRAMES, /* masked or not */
    INFO_NCE_TOTALS
};

/* InfoNCE, forward and backward at once. A frame draws its negatives and gathers their cosines from its
 * row; one whose codes all equal the frame's gets −∞. The frame is correct if its own logit is above all the
 * others, so a tie is wrong. The row is then replaced by the loss's gradient with respect to it. */
typedef struct NAMED_FIELDS {
    Tensor cosines; /* fp32 [N, pitch] against the clip's own targets, or [N, N] against all */
    Tensor codes;
    MaskedFrames masked;
    int64_t clip_frames; /* B·T, which is only counted */
    Negatives negatives;
    float temperature;
    Tensor totals;
    Tensor given_negatives; /* optional int32 [frames, negatives], in place of the stream's */
    Tensor logits;          /* optional output, fp32 [frames, 1 + negatives] */
} InfoNceOp;

/* ---- The objective of fine-tuning ---- */

enum {
    CTC_CLIPS,
    CTC_LABELS,
    CTC_LOSS,
    CTC_FRAMES,
    CTC_SPOKEN_FRAMES, /* in which another class has a higher logit than the blank */
    CTC_TOTALS
};

/* The CTC loss, forward and backward at once: −log of the summed probability of all paths through a clip's
 * frames that spell its labels. The gradient at a frame is softmax(logits), less the share of those paths
 * that emit each class there. kernels/ctc_paths.h says how they are summed.
 *
 * A clip with a negative count, or with too few frames for its labels, adds to no total. Its gradient is
 * zero, as is that of padding. Neither padding nor the labels past a count are read. */
typedef struct NAMED_FIELDS {
    Tensor d_logits;     /* optional [B·T, classes] */
    Tensor logits;       /* fp32 [B·T, classes] */
    Tensor lengths;      /* optional, in frames */
    Tensor labels;       /* int32 [B, most labels]; none is the blank */
    Tensor label_counts; /* int32 [1, B] */
    int64_t blank;
    Tensor totals;
} CtcOp;

/* For each frame, the first class with the highest logit, and its share of the softmax. NaN counts as −∞ in
 * the choice, and makes the share NaN. */
typedef struct NAMED_FIELDS {
    Tensor best;   /* fp32 [frames, BEST_COLS] */
    Tensor logits; /* fp32 [frames, classes] */
} BestTokensOp;

enum { BEST_TOKEN, BEST_PROBABILITY, BEST_COLS };

/* ---- Optimizer ---- */

/* All that the optimizer knows of an update. The loss is a sum, and its mean is that over the divisor. */
enum { TOTAL_GRADIENT_SQUARES, TOTAL_DIVISOR, OPTIMIZER_TOTALS };

/* Adds Σ gradients² to the totals. */
typedef struct NAMED_FIELDS {
    Tensor gradients; /* fp32 */
    Tensor totals;
} GradientSquaresOp;

/* With g = gradients/divisor, clipped to clip_norm (the divisor and ‖gradients‖ come from the totals):
 *   m ← β₁·m + (1 − β₁)·g,  v ← β₂·v + (1 − β₂)·g²,  θ ← θ·decay − step·m/(√v + ε).
 * If ‖g‖ is not finite, none of them changes. Either way the gradients are zeroed for the next update. */
typedef struct NAMED_FIELDS {
    Tensor weights, gradients, first_moments, second_moments; /* fp32 */
    Tensor rounded_weights; /* optional: the new weights in the compute type */
    Tensor totals;
    float beta1, beta2, epsilon, step, decay;
    float clip_norm; /* 0: no clipping */
} AdamOp;

/* With the same g:  m ← β·m + (1 − β)·g,  u = β·m + (1 − β)·g,  direction = u/max(‖u‖, ε).
 * If ‖g‖ is not finite, m does not change and u is zero. The gradients are replaced by u. */
typedef struct NAMED_FIELDS {
    Tensor direction;
    Tensor gradients, momenta; /* fp32 */
    Tensor totals;
    float beta, clip_norm;
} NesterovOp;

/* θ ← θ·decay − step·direction, unless ‖g‖ is not finite. Either way the gradients are zeroed. */
typedef struct NAMED_FIELDS {
    Tensor weights, gradients; /* fp32 */
    Tensor direction;
    Tensor rounded_weights; /* optional, as for Adam */
    Tensor totals;
    float step, decay;
} DescendOp;

/* ‖g‖ before clipping. */
PORTABLE double gradient_norm(const double *totals) {
    return sqrt(totals[TOTAL_GRADIENT_SQUARES]) / totals[TOTAL_DIVISOR];
}

/* What turns the summed gradients into the clipped g; NaN if they are not finite. */
PORTABLE float gradient_scale(const double *totals, float clip_norm) {
    const double norm = gradient_norm(totals);
    const double clipping = clip_norm > 0 ? fmin(1.0, clip_norm / (norm + CLIP_EPSILON)) : 1;
    return isfinite(norm) ? (float)(clipping / totals[TOTAL_DIVISOR]) : NAN;
}

/* X(name, arguments) for every op. NAME_backward comes right after NAME. */
#define FOR_EACH_OP(X)                            \
    X(zero, ZeroOp)                               \
    X(convert, ConvertOp)                         \
    X(gemm, GemmOp)                               \
    X(column_sums, ColumnSumsOp)                  \
    X(dropout, DropoutOp)                         \
    X(gather, GatherOp)                           \
    X(centre, CentreOp)                           \
    X(gelu, GeluOp)                               \
    X(gelu_backward, GeluBackwardOp)              \
    X(norm, NormOp)                               \
    X(norm_backward, NormBackwardOp)              \
    X(wave_conv, WaveConvOp)                      \
    X(wave_conv_backward, WaveConvBackwardOp)     \
    X(features, FeaturesOp)                       \
    X(features_backward, FeaturesBackwardOp)      \
    X(mask, MaskOp)                               \
    X(mask_backward, MaskBackwardOp)              \
    X(weight_norm, WeightNormOp)                  \
    X(weight_norm_backward, WeightNormBackwardOp) \
    X(group_conv, GroupConvOp)                    \
    X(group_conv_backward, GroupConvBackwardOp)   \
    X(attention, AttentionOp)                     \
    X(attention_backward, AttentionBackwardOp)    \
    X(quantize, QuantizeOp)                       \
    X(quantize_backward, QuantizeBackwardOp)      \
    X(unit_rows, UnitRowsOp)                      \
    X(unit_rows_backward, UnitRowsBackwardOp)     \
    X(info_nce, InfoNceOp)                        \
    X(ctc, CtcOp)                                 \
    X(best_tokens, BestTokensOp)                  \
    X(gradient_squares, GradientSquaresOp)        \
    X(adam, AdamOp)                               \
    X(nesterov, NesterovOp)                       \
    X(descend, DescendOp)
