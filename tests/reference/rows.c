/* Ops on rows, and the norms. */
#include "tests/reference/reference.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static double optional_at(Tensor tensor, int64_t row, int64_t col) {
    return tensor_present(tensor) ? AT(tensor, row, col) : 0;
}

static void add_if_present(Tensor sums, int64_t col, double value) {
    if (tensor_present(sums))
        AT(sums, 0, col) += value;
}

static double gelu_value(double x) {
    return x * (1 + erf(x / M_SQRT2)) / 2;
}

static double gelu_slope(double x) {
    return (1 + erf(x / M_SQRT2)) / 2 + x * exp(-x * x / 2) / sqrt(2 * M_PI);
}

static void zero(Device *device, const ZeroOp *op) {
    memset(op->output.data, 0, tensor_bytes(op->output));
}

static void convert(Device *device, const ConvertOp *op) {
    memcpy(op->output.data, op->input.data, tensor_bytes(op->output));
}

static void column_sums(Device *device, const ColumnSumsOp *op) {
    LOOP (r, op->input.rows)
        LOOP (c, op->input.cols)
            AT(op->sums, 0, c) += AT(op->input, r, c);
}

static void dropout(Device *device, const DropoutOp *op) {
    LOOP (r, op->output.rows)
        LOOP (c, op->output.cols) {
            AT(op->output, r, c) = AT(op->input, r, c) * dropout_factor(op->dropout, r, c, op->output.cols) +
                                   optional_at(op->residual, r, c);
            add_if_present(op->column_sums, c, AT(op->output, r, c));
        }
}

static void gather(Device *device, const GatherOp *op) {
    LOOP (r, op->output.rows)
        LOOP (c, op->output.cols) {
            const int32_t from = INT_AT(op->index, 0, r);
            AT(op->output, r, c) =
                (op->accumulate ? AT(op->output, r, c) : 0) + (from < 0 ? 0 : AT(op->input, from, c));
        }
}

static void centre(Device *device, const CentreOp *op) {
    const int64_t pitch = op->input.rows / op->clips;
    LOOP (b, op->clips)
        LOOP (c, op->input.cols) {
            const int64_t length = clip_length(op->lengths, b, pitch);
            double sum = 0;
            LOOP (t, length)
                sum += AT(op->input, b * pitch + t, c);
            LOOP (t, pitch)
                AT(op->output, b * pitch + t, c) =
                    t < length ? AT(op->input, b * pitch + t, c) - sum / length : 0;
        }
}

static void gelu(Device *device, const GeluOp *op) {
    LOOP (r, op->output.rows)
        LOOP (c, op->output.cols)
            AT(op->output, r, c) =
                gelu_value(AT(op->input, r, c)) * dropout_factor(op->dropout, r, c, op->output.cols) +
                optional_at(op->residual, r, c);
}

static void gelu_backward(Device *device, const GeluBackwardOp *op) {
    LOOP (r, op->d_input.rows)
        LOOP (c, op->d_input.cols) {
            AT(op->d_input, r, c) = AT(op->d_output, r, c) * gelu_slope(AT(op->forward.input, r, c)) *
                                    dropout_factor(op->forward.dropout, r, c, op->d_input.cols);
            add_if_present(op->d_input_bias, c, AT(op->d_input, r, c));
        }
}

/* Values that are normalised together: `count` of them, `step` apart. */
typedef struct {
    int64_t first, count, step;
} Group;

#define MEMBER(values, group, i) (values)[(group).first + (i) * (group).step]

/* x ← (x − μ)/σ. Gives μ, and returns 1/σ. */
static double standardise(double *x, Group group, double *mean) {
    double variance = 0;
    *mean = 0;
    LOOP (i, group.count)
        *mean += MEMBER(x, group, i) / group.count;
    LOOP (i, group.count)
        variance += pow(MEMBER(x, group, i) - *mean, 2) / group.count;
    LOOP (i, group.count)
        MEMBER(x, group, i) = (MEMBER(x, group, i) - *mean) / sqrt(variance + 1e-5);
    return 1 / sqrt(variance + 1e-5);
}

/* From the gradient of the standardised values to that of the raw ones, in place. */
static void standardise_backward(double *d, const double *standard, Group group, double inverse_deviation) {
    double mean = 0, slope = 0;
    LOOP (i, group.count) {
        mean += MEMBER(d, group, i) / group.count;
        slope += MEMBER(d, group, i) * MEMBER(standard, group, i) / group.count;
    }
    LOOP (i, group.count)
        MEMBER(d, group, i) =
            (MEMBER(d, group, i) - mean - MEMBER(standard, group, i) * slope) * inverse_deviation;
}

static void norm(Device *device, const NormOp *op) {
    const int64_t cols = op->input.cols;
    double *x = NEW(double, cols), mean;
    LOOP (r, op->input.rows) {
        LOOP (c, cols)
            x[c] = AT(op->input, r, c) = optional_at(op->residual, r, c) +
                                         AT(op->input, r, c) * dropout_factor(op->dropout, r, c, cols);
        AT(op->moments, r, 1) = standardise(x, (Group){0, cols, 1}, &mean);
        AT(op->moments, r, 0) = mean;
        LOOP (c, cols) {
            const double y = x[c] * AT(op->gain, 0, c) + AT(op->bias, 0, c);
            AT(op->output, r, c) = op->gelu ? gelu_value(y) : y;
        }
    }
    free(x);
}

static void norm_backward(Device *device, const NormBackwardOp *op) {
    const NormOp *f = &op->forward;
    const int64_t cols = f->input.cols;
    double *x = NEW(double, cols), *d = NEW(double, cols);
    LOOP (r, f->input.rows) {
        LOOP (c, cols) {
            x[c] = (AT(f->input, r, c) - (double)AT(f->moments, r, 0)) * AT(f->moments, r, 1);
            const double y = x[c] * AT(f->gain, 0, c) + AT(f->bias, 0, c);
            const double d_y = AT(op->d_output, r, c) * (f->gelu ? gelu_slope(y) : 1);
            AT(op->d_gain, 0, c) += d_y * x[c];
            AT(op->d_bias, 0, c) += d_y;
            d[c] = d_y * AT(f->gain, 0, c);
        }
        standardise_backward(d, x, (Group){0, cols, 1}, AT(f->moments, r, 1));
        LOOP (c, cols) {
            AT(op->d_sum, r, c) = d[c] + optional_at(op->d_bypass, r, c);
            const double d_branch = AT(op->d_sum, r, c) * dropout_factor(f->dropout, r, c, cols);
            if (tensor_present(op->d_branch))
                AT(op->d_branch, r, c) = d_branch;
            add_if_present(op->d_input_bias, c, d_branch);
        }
    }
    free(x);
    free(d);
}

static Group wave_group(const WaveConvOp *op, int64_t frames, int64_t index) {
    const int64_t channels = op->weight.rows;
    return op->over_time ? (Group){index, frames, channels} : (Group){index * channels, channels, 1};
}

static int64_t wave_groups(const WaveConvOp *op, int64_t frames) {
    return op->over_time ? op->weight.rows : frames;
}

/* One clip's standardised convolution, [frames, C], followed by each group's 1/σ. */
static double *standard_wave(const WaveConvOp *op, int64_t clip) {
    const int64_t frames = wave_clip_frames(op, clip), channels = op->weight.rows;
    double *x = NEW(double, frames *channels + wave_groups(op, frames)), mean;
    LOOP (t, frames)
        LOOP (c, channels) {
            x[t * channels + c] = optional_at(op->conv_bias, 0, c);
            LOOP (j, op->weight.cols)
                x[t * channels + c] += (double)AT(op->weight, c, j) * AT(op->wave, clip, t * op->stride + j);
        }
    LOOP (g, wave_groups(op, frames))
        x[frames * channels + g] = standardise(x, wave_group(op, frames, g), &mean);
    return x;
}

static void tap_moments(const WaveConvOp *op, int64_t clip) {
    const int64_t frames = wave_clip_frames(op, clip), taps = op->weight.cols;
    double *moments = &DOUBLE_AT(op->tap_moments, clip, 0);
    memset(moments, 0, op->tap_moments.cols * sizeof(double));
    LOOP (t, frames)
        LOOP (i, taps)
            moments[i] += (double)AT(op->wave, clip, t * op->stride + i) / frames;
    LOOP (t, frames)
        LOOP (k, taps * taps)
            moments[taps + k] += (AT(op->wave, clip, t * op->stride + k / taps) - moments[k / taps]) *
                                 (AT(op->wave, clip, t * op->stride + k % taps) - moments[k % taps]) / frames;
}

static void wave_conv(Device *device, const WaveConvOp *op) {
    const int64_t channels = op->weight.rows;
    zero(device, &(ZeroOp){.output = op->output});
    LOOP (clip, op->wave.rows) {
        double *x = standard_wave(op, clip);
        LOOP (t, wave_clip_frames(op, clip))
            LOOP (c, channels)
                AT(op->output, clip * op->pitch + t, c) =
                    gelu_value(x[t * channels + c] * AT(op->gain, 0, c) + AT(op->bias, 0, c));
        if (op->over_time)
            tap_moments(op, clip);
        free(x);
    }
}

static void wave_conv_backward(Device *device, const WaveConvBackwardOp *op) {
    const WaveConvOp *f = &op->forward;
    const int64_t channels = f->weight.rows;
    LOOP (clip, f->wave.rows) {
        const int64_t frames = wave_clip_frames(f, clip);
        double *x = standard_wave(f, clip), *d = NEW(double, frames *channels);
        LOOP (i, frames * channels) {
            const int64_t c = i % channels;
            const double d_y = AT(op->d_output, clip * f->pitch + i / channels, c) *
                               gelu_slope(x[i] * AT(f->gain, 0, c) + AT(f->bias, 0, c));
            AT(op->d_gain, 0, c) += d_y * x[i];
            AT(op->d_bias, 0, c) += d_y;
            d[i] = d_y * AT(f->gain, 0, c);
        }
        LOOP (g, wave_groups(f, frames))
            standardise_backward(d, x, wave_group(f, frames, g), x[frames * channels + g]);
        LOOP (i, frames * channels) {
            if (!f->over_time) /* where the sum is exactly zero */
                add_if_present(op->d_conv_bias, i % channels, d[i]);
            LOOP (j, f->weight.cols)
                AT(op->d_weight, i % channels, j) += d[i] * AT(f->wave, clip, i / channels * f->stride + j);
        }
        free(x);
        free(d);
    }
}

static void features(Device *device, const FeaturesOp *op) {
    LOOP (r, op->features.rows)
        LOOP (c, op->features.cols) {
            const double z = AT(op->features, r, c) =
                AT(op->spaced, r / op->frames * op->pitch + r % op->frames, c);
            if (tensor_present(op->totals))
                DOUBLE_AT(op->totals, 0, 0) += op->penalty_scale * z * z;
        }
}

static void features_backward(Device *device, const FeaturesBackwardOp *op) {
    const FeaturesOp *f = &op->forward;
    zero(device, &(ZeroOp){.output = op->d_spaced});
    LOOP (r, f->features.rows)
        LOOP (c, f->features.cols)
            AT(op->d_spaced, r / f->frames * f->pitch + r % f->frames, c) =
                op->gradient_scale *
                (AT(op->d_features, r, c) + 2.0 * f->penalty_scale * AT(f->features, r, c));
}

static double channel_factor(const MaskOp *op, int64_t r, int64_t c) {
    const int64_t clip = r / op->frames;
    if (r % op->frames >= clip_length(op->lengths, clip, op->frames))
        return 0;
    return tensor_present(op->channel_factors) ? AT(op->channel_factors, clip, c) : 1;
}

static void mask(Device *device, const MaskOp *op) {
    LOOP (r, op->hidden.rows)
        LOOP (c, op->hidden.cols) {
            const double dropped = AT(op->hidden, r, c) * dropout_factor(op->dropout, r, c, op->hidden.cols);
            AT(op->hidden, r, c) =
                channel_factor(op, r, c) * (INT_AT(op->slot, 0, r) >= 0 ? AT(op->embedding, 0, c) : dropped);
        }
}

static void mask_backward(Device *device, const MaskBackwardOp *op) {
    LOOP (r, op->d_hidden.rows)
        LOOP (c, op->d_hidden.cols) {
            const bool masked = INT_AT(op->forward.slot, 0, r) >= 0;
            const double d = AT(op->d_hidden, r, c) * channel_factor(&op->forward, r, c);
            AT(op->d_embedding, 0, c) += masked ? d : 0;
            AT(op->d_hidden, r, c) =
                masked ? 0 : d * dropout_factor(op->forward.dropout, r, c, op->d_hidden.cols);
        }
}

void install_row_references(OpTable *ops) {
    ops->zero = zero;
    ops->convert = convert;
    ops->column_sums = column_sums;
    ops->dropout = dropout;
    ops->gather = gather;
    ops->centre = centre;
    ops->gelu = gelu;
    ops->gelu_backward = gelu_backward;
    ops->norm = norm;
    ops->norm_backward = norm_backward;
    ops->wave_conv = wave_conv;
    ops->wave_conv_backward = wave_conv_backward;
    ops->features = features;
    ops->features_backward = features_backward;
    ops->mask = mask;
    ops->mask_backward = mask_backward;
}
