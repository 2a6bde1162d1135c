/* The positional convolution, a group at a time. Once a group's channels are copied out and padded, the
 * frames under the kernel are one run of memory, and all three products read those windows where they lie. */
#include "kernels/cpu/rounded_product.h"
#include "kernels/cpu/tiled_product.h"
#include "kernels/cpu/transpose.h"

typedef struct {
    const Device *device;
    int64_t frames, taps, channels;
    Range own; /* channels among all */
    float *strip;
    Tensor kernel; /* [taps·channels, channels] */
    Tensor padded; /* [frames + taps − 1, channels] */
} Group;

static int64_t product_room(const Device *device) {
    return cpu_factors(device) == PRECISION_BF16 ? ROUNDED_ROOM : STRIP_ROOM;
}

static void multiply(const Group *g, Product p) {
    if (cpu_factors(g->device) == PRECISION_BF16)
        rounded_product(g->device, g->strip, p);
    else
        tiled_product(g->strip, p);
}

static Scratch group_scratch(Device *device, const GroupConvOp *op) {
    const int64_t channels = op->input.cols / op->groups, frames = op->input.rows / op->clips;
    return cpu_scratch(device, product_room(device) + (op->weight.cols + frames + op->taps) * channels, 0);
}

static Group start_group(const Device *device, const GroupConvOp *op, Scratch scratch, int64_t index) {
    const int64_t channels = op->input.cols / op->groups, frames = op->input.rows / op->clips;
    float *strip = thread_scratch(scratch), *kernel = strip + product_room(device);
    return (Group){device,
                   frames,
                   op->taps,
                   channels,
                   {index * channels, (index + 1) * channels},
                   strip,
                   tensor_at(kernel, TYPE_F32, op->weight.cols, channels),
                   tensor_at(kernel + op->weight.cols * channels, TYPE_F32, frames + op->taps - 1, channels)};
}

static Tensor clip_of(const Group *g, Tensor tensor, int64_t clip) {
    return block_of(tensor, (Range){clip * g->frames, (clip + 1) * g->frames}, g->own);
}

static Tensor filters_of(const Group *g, Tensor weight) {
    return tensor_rows(weight, g->own.begin, g->channels);
}

/* Pads a clip, and returns the window of each frame: [frames, taps·channels], with rows that overlap. */
static Tensor windows_of(const Group *g, Tensor tensor, int64_t clip, int64_t zeros_before) {
    const Tensor frames = clip_of(g, tensor, clip);
    clear_floats(g->padded.data, tensor_count(g->padded));
    for (int64_t frame = 0; frame < g->frames; frame++)
        copy_floats(row_of(g->padded, zeros_before + frame), row_of(frames, frame), g->channels);
    return tensor_view(g->padded, 0, g->frames, g->taps * g->channels, g->channels);
}

static void group_conv(Device *device, const GroupConvOp *op) {
    const Scratch scratch = group_scratch(device, op);
#pragma omp parallel for schedule(dynamic)
    for (int64_t index = 0; index < op->groups; index++) {
        const Group g = start_group(device, op, scratch, index);
        for (int64_t clip = 0; clip < op->clips; clip++)
            multiply(&g, (Product){clip_of(&g, op->output, clip),
                                   as_is(windows_of(&g, op->input, clip, g.taps / 2)),
                                   transposed(filters_of(&g, op->weight)),
                                   .bias = row_of(op->bias, 0) + g.own.begin});
    }
}

/* d_weightᵀ += Σ over clips of windowsᵀ·d_output */
static void weight_gradient(const Group *g, const GroupConvBackwardOp *op) {
    transpose(g->kernel, filters_of(g, op->d_weight));
    for (int64_t clip = 0; clip < op->forward.clips; clip++)
        multiply(g, (Product){g->kernel, transposed(windows_of(g, op->forward.input, clip, g->taps / 2)),
                              as_is(clip_of(g, op->d_output, clip)), .accumulate = true});
    transpose(filters_of(g, op->d_weight), g->kernel);
}

/* The same convolution with the taps reversed, and inputs and outputs swapped. */
static void input_gradient(const Group *g, const GroupConvBackwardOp *op) {
    const Tensor filters = filters_of(g, op->forward.weight);
    for (int64_t out = 0; out < g->channels; out++)
        for (int64_t tap = 0; tap < g->taps; tap++)
            copy_floats(row_of(g->kernel, (g->taps - 1 - tap) * g->channels + out),
                        row_of(filters, out) + tap * g->channels, g->channels);
    for (int64_t clip = 0; clip < op->forward.clips; clip++)
        multiply(g, (Product){clip_of(g, op->d_input, clip),
                              as_is(windows_of(g, op->d_output, clip, g->taps - 1 - g->taps / 2)),
                              as_is(g->kernel), .accumulate = true});
}

static void group_conv_backward(Device *device, const GroupConvBackwardOp *op) {
    const Scratch scratch = group_scratch(device, &op->forward);
#pragma omp parallel for schedule(dynamic)
    for (int64_t index = 0; index < op->forward.groups; index++) {
        const Group g = start_group(device, &op->forward, scratch, index);
        weight_gradient(&g, op);
        input_gradient(&g, op);
    }
}

void LEVEL_NAME(install_group_conv)(Device *device) {
    device->ops.group_conv = group_conv;
    device->ops.group_conv_backward = group_conv_backward;
}
