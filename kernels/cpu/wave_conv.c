/* The extractor's first block, a few frames at a time so that they stay in the cache. */
#include "kernels/cpu/internal.h"
#include "kernels/cpu/norm_row.h"
#include "kernels/cpu/tiled_product.h"
#include "kernels/cpu/transpose.h"
#include "kernels/wave_moments.h"

enum { BLOCK_FRAMES = 8 * TILE_ROWS };

/* Rows of scratch, each `width` floats. The threads share the first kind and each has the second, after its
 * sums and before its strip. */
enum { SCALE, SHIFT, WEIGHT, SHARED_ROWS = WEIGHT + MAX_WAVE_TAPS };
enum {
    CONVOLVED = D_WEIGHT + MAX_WAVE_TAPS,
    D_CONVOLVED = CONVOLVED + BLOCK_FRAMES,
    THREAD_ROWS = D_CONVOLVED + BLOCK_FRAMES
};

typedef struct {
    const WaveConvOp *op;
    int64_t channels, width, taps;
    Scratch scratch;
} Job;

static float *shared_row(const Job *job, int64_t row) {
    return job->scratch.shared + row * job->width;
}

static float *own_row(const Job *job, int64_t row) {
    return thread_scratch(job->scratch) + row * job->width;
}

static Tensor rows_from(const Job *job, float *first, int64_t count) {
    return (Tensor){first, TYPE_F32, count, job->channels, job->width};
}

static Job start_job(Device *device, const WaveConvOp *op) {
    const int64_t width = round_up(op->weight.rows, CACHE_LINE_FLOATS);
    const Job job = {op, op->weight.rows, width, op->weight.cols,
                     cpu_scratch(device, THREAD_ROWS * width + STRIP_ROOM, SHARED_ROWS * width)};
    REQUIRE(job.taps <= MAX_WAVE_TAPS);
    transpose(rows_from(&job, shared_row(&job, WEIGHT), job.taps), op->weight);
    return job;
}

static double *tap_moments_of(const WaveConvOp *op, int64_t clip) {
    return (double *)op->tap_moments.data + clip * op->tap_moments.cols;
}

/* A tap's mean over time, and its covariance with each of the taps. */
static void measure_tap(const Job *job, int64_t clip, int64_t tap) {
    const int64_t taps = job->taps, stride = job->op->stride, frames = wave_clip_frames(job->op, clip);
    const float *window = row_of(job->op->wave, clip);
    double sums[MAX_WAVE_TAPS] = {0}, products[MAX_WAVE_TAPS] = {0};
    for (int64_t frame = 0; frame < frames; frame++, window += stride)
        for (int64_t other = 0; other < taps; other++) {
            sums[other] += window[other];
            products[other] += (double)window[tap] * window[other];
        }
    double *moments = tap_moments_of(job->op, clip);
    const double count = (double)frames;
    moments[tap] = sums[tap] / count;
    for (int64_t other = 0; other < taps; other++)
        moments[taps + tap * taps + other] = (products[other] - sums[tap] * sums[other] / count) / count;
}

/* A norm over time is y = scale·conv + shift, for each clip and channel. */
static void fold_norm(const Job *job, int64_t clip) {
    const WaveConvOp *op = job->op;
    for (int64_t channel = 0; channel < job->channels; channel++) {
        const ChannelMoments moments =
            channel_moments(tap_moments_of(op, clip), row_of(op->weight, channel), job->taps);
        const double scale = row_of(op->gain, 0)[channel] * moments.inverse_deviation;
        shared_row(job, SCALE)[channel] = (float)scale;
        shared_row(job, SHIFT)[channel] = (float)(row_of(op->bias, 0)[channel] - scale * moments.mean);
    }
}

INLINE Vec folded(const Job *job, const float *convolved, Span span) {
    return load(convolved, span) * load(shared_row(job, SCALE), span) + load(shared_row(job, SHIFT), span);
}

static RowNorm row_norm(const Job *job) {
    return (RowNorm){job->op->gain.data, job->op->bias.data, job->channels, true};
}

/* The samples under each frame of a block: [frames, taps], with rows that overlap. */
static Tensor windows_of(const Job *job, int64_t clip, int64_t first) {
    return (Tensor){row_of(job->op->wave, clip) + first * job->op->stride, TYPE_F32,
                    min64(BLOCK_FRAMES, wave_clip_frames(job->op, clip) - first), job->taps, job->op->stride};
}

/* Fills the thread's CONVOLVED rows, and returns how many there are. */
static int64_t convolve_block(const Job *job, int64_t clip, int64_t first) {
    const Tensor windows = windows_of(job, clip, first);
    tiled_product(own_row(job, THREAD_ROWS),
                  (Product){rows_from(job, own_row(job, CONVOLVED), windows.rows), as_is(windows),
                            as_is(rows_from(job, shared_row(job, WEIGHT), job->taps)),
                            .bias = job->op->over_time ? NULL : job->op->conv_bias.data});
    return windows.rows;
}

static void forward_block(const Job *job, int64_t clip, int64_t first) {
    const int64_t count = convolve_block(job, clip, first);
    const float *convolved = own_row(job, CONVOLVED);
    for (int64_t i = 0; i < count; i++, convolved += job->width) {
        float *output = row_of(job->op->output, clip * job->op->pitch + first + i);
        if (job->op->over_time) {
            FOR_VECTORS (v, job->channels)
                store(output, v, gelu_of(folded(job, convolved, v)));
        } else {
            normalise_row(row_norm(job), output, convolved, moments_of(convolved, job->channels));
        }
    }
}

static void wave_conv(Device *device, const WaveConvOp *op) {
    const Job job = start_job(device, op);
    if (op->over_time) {
#pragma omp parallel for schedule(static)
        for (int64_t task = 0; task < op->wave.rows * job.taps; task++)
            measure_tap(&job, task / job.taps, task % job.taps);
    }
    for (int64_t clip = 0; clip < op->wave.rows; clip++) {
        const int64_t frames = wave_clip_frames(op, clip);
        if (op->over_time)
            fold_norm(&job, clip);
#pragma omp parallel for schedule(static)
        for (int64_t first = 0; first < frames; first += BLOCK_FRAMES)
            forward_block(&job, clip, first);
        const int64_t end = clip * op->pitch + frames;
        clear_floats(row_of(op->output, end),
                     (min64((clip + 1) * op->pitch, op->output.rows) - end) * job.channels);
    }
}

/* Adds to the thread's sums. With a norm over time they stop short of the norm, which the caller finishes. */
static void backward_block(const Job *job, Tensor d_outputs, int64_t clip, int64_t first) {
    const WaveConvOp *op = job->op;
    const int64_t count = convolve_block(job, clip, first), width = job->width;
    float *own = own_row(job, 0);
    for (int64_t i = 0; i < count; i++) {
        const float *convolved = own + (CONVOLVED + i) * width;
        const float *d_output = row_of(d_outputs, clip * op->pitch + first + i);
        float *d_convolved = own + (D_CONVOLVED + i) * width;
        if (op->over_time) {
            FOR_VECTORS (v, job->channels)
                store(d_convolved, v, load(d_output, v) * gelu_slope(folded(job, convolved, v)));
        } else {
            normalise_row_backward(row_norm(job), d_convolved, d_output, convolved,
                                   moments_of(convolved, job->channels), own + D_GAIN * width,
                                   own + D_BIAS * width);
        }
        FOR_VECTORS (v, job->channels)
            add_to(own + D_CONV_BIAS * width, v, load(d_convolved, v));
    }
    tiled_product(own_row(job, THREAD_ROWS),
                  (Product){rows_from(job, own_row(job, D_WEIGHT), job->taps),
                            transposed(windows_of(job, clip, first)),
                            as_is(rows_from(job, own_row(job, D_CONVOLVED), count)), .accumulate = true});
}

static void add_clip_gradients(const Job *job, const WaveConvBackwardOp *op, int64_t clip) {
    const int64_t width = job->width;
    Scratch others = job->scratch;
    others.first += others.each;
    others.threads--;
    add_thread_sums(others, 0, tensor_at(job->scratch.first, TYPE_F32, CONVOLVED, width));

    for (int64_t channel = 0; channel < job->channels; channel++)
        add_wave_gradients(op, clip, channel, job->scratch.first + channel, width);
}

static void wave_conv_backward(Device *device, const WaveConvBackwardOp *op) {
    const Job job = start_job(device, &op->forward);
    for (int64_t clip = 0; clip < op->forward.wave.rows; clip++) {
        const int64_t frames = wave_clip_frames(&op->forward, clip);
        if (op->forward.over_time)
            fold_norm(&job, clip);
        clear_thread_sums(job.scratch, CONVOLVED * job.width);
#pragma omp parallel for schedule(static)
        for (int64_t first = 0; first < frames; first += BLOCK_FRAMES)
            backward_block(&job, op->d_output, clip, first);
        add_clip_gradients(&job, op, clip);
    }
}

void LEVEL_NAME(install_wave_conv)(Device *device) {
    device->ops.wave_conv = wave_conv;
    device->ops.wave_conv_backward = wave_conv_backward;
}
