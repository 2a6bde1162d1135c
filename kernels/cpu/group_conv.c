/* The positional convolution, a group at a time. Once a group's channels are copied out and padded, the
 * frames under the kernel are one run of memory, and all three products are sliding ones. */
#include "kernels/cpu/internal.h"
#include "kernels/cpu/sliding_product.h"

typedef struct {
    int64_t frames, taps;
    int64_t channels, width; /* of a group; rounded up to whole vectors */
    int64_t first_channel;
    float *padded; /* [frames + taps − 1, channels] */
    float *kernel; /* [taps·channels, width] */
    float *rows;   /* [frames, width] */
} Group;

static Group group_shape(const GroupConvOp *op) {
    const int64_t channels = op->input.cols / op->groups;
    return (Group){.frames = op->input.rows / op->clips,
                   .taps = op->taps,
                   .channels = channels,
                   .width = round_up(channels, LANES)};
}

static Scratch group_scratch(Device *device, const GroupConvOp *op) {
    const Group g = group_shape(op);
    return cpu_scratch(device, (g.taps * g.channels + 2 * g.frames + g.taps) * g.width, 0);
}

static Group start_group(const GroupConvOp *op, Scratch scratch, int64_t index) {
    Group g = group_shape(op);
    g.first_channel = index * g.channels;
    g.kernel = thread_scratch(scratch);
    g.rows = g.kernel + g.taps * g.channels * g.width;
    g.padded = g.rows + g.frames * g.width;
    clear_floats(g.kernel, g.padded - g.kernel);
    return g;
}

static float *frame_of(const Group *g, Tensor tensor, int64_t clip, int64_t frame) {
    return row_of(tensor, clip * g->frames + frame) + g->first_channel;
}

static void pad_clip(const Group *g, Tensor tensor, int64_t clip, int64_t before) {
    clear_floats(g->padded, (g->frames + g->taps - 1) * g->channels);
    for (int64_t frame = 0; frame < g->frames; frame++)
        copy_floats(g->padded + (before + frame) * g->channels, frame_of(g, tensor, clip, frame),
                    g->channels);
}

/* rows = padded ∗ kernel */
static void convolve(const Group *g) {
    sliding_product((SlidingProduct){.c = g->rows,
                                     .a = g->padded,
                                     .b = g->kernel,
                                     .rows = g->frames,
                                     .depth = g->taps * g->channels,
                                     .width = g->width,
                                     .row_step = g->channels,
                                     .depth_step = 1});
}

static void group_conv(Device *device, const GroupConvOp *op) {
    const Scratch scratch = group_scratch(device, op);
#pragma omp parallel for schedule(static)
    for (int64_t index = 0; index < op->groups; index++) {
        const Group g = start_group(op, scratch, index);
        for (int64_t k = 0; k < op->weight.cols; k++)
            for (int64_t out = 0; out < g.channels; out++)
                g.kernel[k * g.width + out] = row_of(op->weight, g.first_channel + out)[k];
        const float *bias = row_of(op->bias, 0) + g.first_channel;
        for (int64_t clip = 0; clip < op->clips; clip++) {
            pad_clip(&g, op->input, clip, g.taps / 2);
            convolve(&g);
            for (int64_t frame = 0; frame < g.frames; frame++)
                FOR_VECTORS (v, g.channels)
                    store(frame_of(&g, op->output, clip, frame), v,
                          load(g.rows + frame * g.width, v) + load(bias, v));
        }
    }
}

/* d_weight[out, k] = Σ_t padded input[t·channels + k]·d_output[t, out] */
static void weight_gradient(const Group *g, const GroupConvBackwardOp *op) {
    for (int64_t clip = 0; clip < op->forward.clips; clip++) {
        pad_clip(g, op->forward.input, clip, g->taps / 2);
        for (int64_t frame = 0; frame < g->frames; frame++)
            copy_floats(g->rows + frame * g->width, frame_of(g, op->d_output, clip, frame), g->channels);
        sliding_product((SlidingProduct){.c = g->kernel,
                                         .a = g->padded,
                                         .b = g->rows,
                                         .rows = g->taps * g->channels,
                                         .depth = g->frames,
                                         .width = g->width,
                                         .row_step = 1,
                                         .depth_step = g->channels,
                                         .accumulate = true});
    }
    for (int64_t out = 0; out < g->channels; out++)
        for (int64_t k = 0; k < op->d_weight.cols; k++)
            row_of(op->d_weight, g->first_channel + out)[k] = g->kernel[k * g->width + out];
}

/* The same convolution with the taps reversed, and inputs and outputs swapped. */
static void input_gradient(const Group *g, const GroupConvBackwardOp *op) {
    for (int64_t out = 0; out < g->channels; out++)
        for (int64_t tap = 0; tap < g->taps; tap++)
            copy_floats(g->kernel + ((g->taps - 1 - tap) * g->channels + out) * g->width,
                        row_of(op->forward.weight, g->first_channel + out) + tap * g->channels, g->channels);
    for (int64_t clip = 0; clip < op->forward.clips; clip++) {
        pad_clip(g, op->d_output, clip, g->taps - 1 - g->taps / 2);
        convolve(g);
        for (int64_t frame = 0; frame < g->frames; frame++)
            FOR_VECTORS (v, g->channels)
                add_to(frame_of(g, op->d_input, clip, frame), v, load(g->rows + frame * g->width, v));
    }
}

static void group_conv_backward(Device *device, const GroupConvBackwardOp *op) {
    const Scratch scratch = group_scratch(device, &op->forward);
#pragma omp parallel for schedule(static)
    for (int64_t index = 0; index < op->forward.groups; index++) {
        const Group g = start_group(&op->forward, scratch, index);
        weight_gradient(&g, op);
        input_gradient(&g, op);
    }
}

void LEVEL_NAME(install_group_conv)(OpTable *ops) {
    ops->group_conv = group_conv;
    ops->group_conv_backward = group_conv_backward;
}
