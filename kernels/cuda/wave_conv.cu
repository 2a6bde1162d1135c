/* The extractor's first block: convolution, norm and GELU in one pass over its output. blockIdx.z is the
 * clip. */
#include "kernels/cuda/norm_row.cuh"

#include "kernels/wave_moments.h"

enum { SEGMENTS = 64, MOMENT_THREADS = 288 };
static_assert(MOMENT_THREADS >= MAX_WAVE_TAPS + MAX_WAVE_TAPS * MAX_WAVE_TAPS, "one thread for each moment");

/* fp32 rows of C values, made anew for each op. */
typedef struct {
    Tensor by_tap;       /* the weights, transposed */
    Tensor scale, shift; /* for each clip: a norm over time is y = scale·conv + shift */
} Tables;

DEVICE const float *window_at(const WaveConvOp &op, int64_t clip, int64_t frame) {
    return (const float *)op.wave.data + clip * op.wave.cols + frame * op.stride;
}

DEVICE double *tap_moments_of(const WaveConvOp &op, int64_t clip) {
    return (double *)op.tap_moments.data + clip * op.tap_moments.cols;
}

/* Thread m sums moment m over one segment of a clip. */
KERNEL(MOMENT_THREADS) sum_taps(WaveConvOp op, double *partials) {
    const int64_t taps = op.weight.cols, moment = threadIdx.x, clip = blockIdx.x / SEGMENTS;
    if (moment >= op.tap_moments.cols)
        return;
    const int64_t i = moment < taps ? moment : moment / taps - 1, j = moment % taps;
    const Range frames = share_of(wave_conv_frames(&op), blockIdx.x % SEGMENTS, SEGMENTS);
    double sum = 0;
    for (int64_t frame = frames.begin; frame < frames.end; frame++) {
        const float *window = window_at(op, clip, frame);
        sum += (double)window[i] * (moment < taps ? 1.0 : (double)window[j]);
    }
    partials[blockIdx.x * op.tap_moments.cols + moment] = sum;
}

KERNEL(MOMENT_THREADS) finish_taps(WaveConvOp op, const double *partials) {
    __shared__ double means[MOMENT_THREADS];
    const int64_t taps = op.weight.cols, count = op.tap_moments.cols, moment = threadIdx.x;
    double sum = 0;
    for (int64_t segment = 0; segment < SEGMENTS && moment < count; segment++)
        sum += partials[((int64_t)blockIdx.x * SEGMENTS + segment) * count + moment];
    means[moment] = sum / (double)wave_conv_frames(&op);
    __syncthreads();
    if (moment < count)
        tap_moments_of(op, blockIdx.x)[moment] =
            means[moment] - (moment < taps ? 0 : means[moment / taps - 1] * means[moment % taps]);
}

KERNEL(BLOCK) fill_tables(WaveConvOp op, Tables tables) {
    const int64_t channels = op.weight.rows, taps = op.weight.cols;
    FOR_INDICES (index, op.wave.rows * channels) {
        const int64_t clip = index / channels, channel = index % channels;
        const float *weight = (const float *)op.weight.data + channel * taps;
        for (int64_t tap = 0; tap < taps && clip == 0; tap++)
            store_one(tables.by_tap, tap * channels + channel, weight[tap]);
        if (!op.over_time)
            continue;
        const ChannelMoments moments = channel_moments(tap_moments_of(op, clip), weight, taps);
        const double scale = load_one(op.gain, channel) * moments.inverse_deviation;
        store_one(tables.scale, index, (float)scale);
        store_one(tables.shift, index, (float)(load_one(op.bias, channel) - scale * moments.mean));
    }
}

static Tables make_tables(Gpu *gpu, const WaveConvOp *op) {
    const int64_t channels = op->weight.rows, clips = op->wave.rows;
    const Tables tables = {scratch_tensor(gpu, TYPE_F32, op->weight.cols, channels),
                           scratch_tensor(gpu, TYPE_F32, clips, channels),
                           scratch_tensor(gpu, TYPE_F32, clips, channels)};
    launch(gpu, fill_tables, flat_grid(gpu, clips * channels), *op, tables);
    return tables;
}

static Grid frames_grid(const Gpu *gpu, const WaveConvOp *op) {
    REQUIRE(op->weight.rows <= (int64_t)BLOCK * CHUNK && op->weight.cols <= MAX_WAVE_TAPS);
    Grid grid = whole_row_grid(gpu, op->pitch, op->weight.rows);
    grid.blocks.x = narrow(min64(grid.blocks.x, max64(resident_blocks(gpu) / op->wave.rows, 1)));
    grid.blocks.z = narrow(op->wave.rows);
    return grid;
}

/* What a thread keeps of its channels: y = scale·x + shift, where x is the convolution or its standardised
 * form. */
typedef struct {
    Chunk conv_bias, scale, shift;
} Channels;

DEVICE Channels own_channels(const WaveConvOp &op, const Tables &tables) {
    const int64_t col = own_column();
    if (op.over_time)
        return Channels{splat(0), load_chunk(tables.scale, blockIdx.z, col),
                        load_chunk(tables.shift, blockIdx.z, col)};
    return Channels{load_chunk(op.conv_bias, 0, col), load_chunk(op.gain, 0, col),
                    load_chunk(op.bias, 0, col)};
}

DEVICE Chunk convolve(const Tables &tables, const float *window, Chunk sum) {
    for (int64_t tap = 0; tap < tables.by_tap.rows; tap++)
        sum = sum + load_chunk(tables.by_tap, tap, own_column()) * window[tap];
    return sum;
}

LEAN_KERNEL(BLOCK) wave_conv_kernel(WaveConvOp op, Tables tables) {
    const int64_t col = own_column(), frames = wave_conv_frames(&op);
    const Channels own = own_channels(op, tables);
    FOR_ROWS (frame, op.pitch) {
        Chunk x = convolve(tables, window_at(op, blockIdx.z, min64(frame, frames - 1)), own.conv_bias);
        if (!op.over_time)
            x = standardised(x, moments_of(x, col, op.output.cols));
        if (frame < op.pitch)
            store_chunk(op.output, blockIdx.z * op.pitch + frame, col,
                        frame < frames ? gelu_of(x * own.scale + own.shift) : splat(0));
    }
}

static void wave_conv(Device *device, const WaveConvOp *op) {
    Gpu *gpu = begin_op(device);
    if (op->over_time) {
        double *partials =
            (double *)scratch_tensor(gpu, TYPE_F64, op->wave.rows * SEGMENTS, op->tap_moments.cols).data;
        launch(gpu, sum_taps, block_grid(op->wave.rows * SEGMENTS, MOMENT_THREADS), *op, partials);
        launch(gpu, finish_taps, block_grid(op->wave.rows, MOMENT_THREADS), *op, partials);
    }
    launch(gpu, wave_conv_kernel, frames_grid(gpu, op), *op, make_tables(gpu, op));
}

/* With a norm over time, the sums stop short of the norm, and the next kernel finishes it. */
KERNEL(BLOCK) wave_conv_backward_kernel(WaveConvOp op, Tensor d_output, Tables tables, Tensor partials) {
    const int64_t col = own_column(), frames = wave_conv_frames(&op), taps = op.weight.cols;
    const Channels own = own_channels(op, tables);
    Chunk sums[D_WEIGHT + MAX_WAVE_TAPS] = {};
    FOR_ROWS (frame, frames) {
        const float *window = window_at(op, blockIdx.z, min64(frame, frames - 1));
        Chunk d = load_chunk(d_output, frame < frames ? blockIdx.z * op.pitch + frame : -1, col);
        Chunk x = convolve(tables, window, own.conv_bias);
        const float2 moments = op.over_time ? float2{0, 1} : moments_of(x, col, d_output.cols);
        x = standardised(x, moments);
        d = d * gelu_slope(x * own.scale + own.shift);
        if (!op.over_time) {
            sums[D_GAIN] = sums[D_GAIN] + d * x;
            sums[D_BIAS] = sums[D_BIAS] + d;
            d = standardise_backward(d * own.scale, x, moments, d_output.cols);
        }
        sums[D_CONV_BIAS] = sums[D_CONV_BIAS] + d;
        UNROLLED
        for (int tap = 0; tap < MAX_WAVE_TAPS; tap++)
            if (tap < taps)
                sums[D_WEIGHT + tap] = sums[D_WEIGHT + tap] + d * window[tap];
    }
    UNROLLED
    for (int set = 0; set < D_WEIGHT + MAX_WAVE_TAPS; set++)
        if (set < D_WEIGHT + taps)
            store_partial_sums(partials, blockIdx.z * (D_WEIGHT + taps) + set, sums[set]);
}

KERNEL(BLOCK) add_clip_gradients(WaveConvBackwardOp op, const float *by_clip) {
    const WaveConvOp &forward = op.forward;
    const int64_t channels = forward.weight.rows, taps = forward.weight.cols;
    FOR_INDICES (channel, channels)
        for (int64_t clip = 0; clip < forward.wave.rows; clip++)
            add_wave_gradients(&op, clip, channel, by_clip + clip * (D_WEIGHT + taps) * channels + channel,
                               channels);
}

static void wave_conv_backward(Device *device, const WaveConvBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    const WaveConvOp *forward = &op->forward;
    const int64_t channels = forward->weight.rows,
                  sets = forward->wave.rows * (D_WEIGHT + forward->weight.cols);
    const Grid grid = frames_grid(gpu, forward);
    const Tensor partials = new_partial_sums(gpu, grid, sets, channels),
                 by_clip = scratch_tensor(gpu, TYPE_F32, sets, channels);
    launch(gpu, wave_conv_backward_kernel, grid, *forward, op->d_output, make_tables(gpu, forward), partials);
    write_partial_sums(gpu, partials, by_clip);
    launch(gpu, add_clip_gradients, flat_grid(gpu, channels), *op, (const float *)by_clip.data);
}

void install_wave_conv(OpTable *ops) {
    ops->wave_conv = wave_conv;
    ops->wave_conv_backward = wave_conv_backward;
}
