/* The first block's norm over a clip's frames. kernels/wave_moments.h has the formulas. */
#include "kernels/cuda/wave_conv.cuh"

enum { MOMENT_THREADS = 288 };
static_assert(MOMENT_THREADS >= MAX_WAVE_TAPS + MAX_WAVE_TAPS * MAX_WAVE_TAPS, "one thread for each moment");

DEVICE double *tap_moments_of(const WaveConvOp &op, int64_t clip) {
    return (double *)op.tap_moments.data + clip * op.tap_moments.cols;
}

/* Thread m sums moment m over one segment of a clip. */
KERNEL(MOMENT_THREADS) sum_taps(WaveConvOp op, double *partials) {
    const int64_t taps = op.weight.cols, moment = threadIdx.x, clip = blockIdx.x / SEGMENTS;
    if (moment >= op.tap_moments.cols)
        return;
    const int64_t i = moment < taps ? moment : moment / taps - 1, j = moment % taps;
    const Range frames = share_of(clip_frames(op, clip), blockIdx.x % SEGMENTS, SEGMENTS);
    double sum = 0;
    for (int64_t frame = frames.begin; frame < frames.end; frame++) {
        const float *window = window_at(op, clip, frame);
        sum += (double)window[i] * (moment < taps ? 1.0 : (double)window[j]);
    }
    partials[blockIdx.x * op.tap_moments.cols + moment] = sum;
}

KERNEL(MOMENT_THREADS) finish_taps(WaveConvOp op, const double *partials) {
    __shared__ double means[MOMENT_THREADS];
    const int64_t taps = op.weight.cols, count = op.tap_moments.cols, moment = threadIdx.x, clip = blockIdx.x;
    double sum = 0;
    for (int64_t segment = 0; segment < SEGMENTS && moment < count; segment++)
        sum += partials[(clip * SEGMENTS + segment) * count + moment];
    means[moment] = sum / (double)clip_frames(op, clip);
    __syncthreads();
    if (moment < count)
        tap_moments_of(op, clip)[moment] =
            means[moment] - (moment < taps ? 0 : means[moment / taps - 1] * means[moment % taps]);
}

void measure_taps(Gpu *gpu, const WaveConvOp *op) {
    const int64_t clips = op->wave.rows;
    double *partials = (double *)scratch_tensor(gpu, TYPE_F64, clips * SEGMENTS, op->tap_moments.cols).data;
    launch(gpu, sum_taps, block_grid(clips * SEGMENTS, MOMENT_THREADS), *op, partials);
    launch(gpu, finish_taps, block_grid(clips, MOMENT_THREADS), *op, partials);
}

/* A thread for each channel of each clip. Each has much to do, so small blocks spread them over the card. */
static Grid clip_channel_grid(const WaveConvOp *op) {
    return block_grid(ceil_div(op->wave.rows * op->weight.rows, WARP), WARP);
}

KERNEL(WARP) fold_moments(WaveConvOp op, FoldedNorm norm) {
    const int64_t channels = op.weight.rows, taps = op.weight.cols;
    FOR_INDICES (index, op.wave.rows * channels) {
        const int64_t clip = index / channels, channel = index % channels;
        const float *weight = &element(op.weight, channel, 0);
        const ChannelMoments moments = channel_moments(tap_moments_of(op, clip), weight, taps);
        const double scale = element(op.gain, 0, channel) * moments.inverse_deviation;
        for (int64_t tap = 0; tap < taps; tap++)
            element(norm.filter, clip * taps + tap, channel) = (float)(scale * weight[tap]);
        element(norm.shift, clip, channel) = (float)(element(op.bias, 0, channel) - scale * moments.mean);
    }
}

FoldedNorm fold_time_norm(Gpu *gpu, const WaveConvOp *op) {
    const int64_t channels = op->weight.rows, clips = op->wave.rows;
    const FoldedNorm norm = {scratch_tensor(gpu, TYPE_F32, clips * op->weight.cols, channels),
                             scratch_tensor(gpu, TYPE_F32, clips, channels)};
    launch(gpu, fold_moments, clip_channel_grid(op), *op, norm);
    return norm;
}

/* Writes each clip's gradients to rows of its own: d_weights is [B, C·taps], and d_affine [2·B, C] has the
 * gains' and then the biases'. `sums` is [sets·B, C]. */
KERNEL(WARP) write_clip_gradients(WaveConvBackwardOp op, Tensor sums, Tensor d_weights, Tensor d_affine) {
    const int64_t clips = d_weights.rows, channels = sums.cols, taps = op.d_weight.cols;
    FOR_INDICES (index, clips * channels) {
        const int64_t clip = index / channels, channel = index % channels;
        WaveConvBackwardOp own = op;
        own.d_weight.data = &element(d_weights, clip, 0);
        own.d_gain.data = &element(d_affine, clip, 0);
        own.d_bias.data = &element(d_affine, clips + clip, 0);
        for (int64_t tap = 0; tap < taps; tap++)
            element(own.d_weight, channel, tap) = 0;
        element(own.d_gain, 0, channel) = element(own.d_bias, 0, channel) = 0;
        add_wave_gradients(&own, clip, channel, &element(sums, clip, channel), clips * channels);
    }
}

void add_time_norm_gradients(Gpu *gpu, const WaveConvBackwardOp *op, FrameSums sums) {
    const int64_t clips = op->forward.wave.rows, channels = op->d_weight.rows,
                  weights = tensor_count(op->d_weight);
    const Tensor by_clip = scratch_tensor(gpu, TYPE_F32, (D_WEIGHT + op->d_weight.cols) * clips, channels),
                 d_weights = scratch_tensor(gpu, TYPE_F32, clips, weights),
                 d_affine = scratch_tensor(gpu, TYPE_F32, 2 * clips, channels);
    write_partial_sums(gpu, sums.partials, by_clip);
    launch(gpu, write_clip_gradients, clip_channel_grid(&op->forward), *op, by_clip, d_weights, d_affine);
    queue_partial_sums(gpu, d_weights, 1, SumTargets{{tensor_view(op->d_weight, 0, 1, weights, weights)}});
    queue_partial_sums(gpu, d_affine, 2, SumTargets{{op->d_gain, op->d_bias}});
    finish_sums(gpu); /* since their parts lie in scratch */
}
