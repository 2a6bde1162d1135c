/* The first block's passes over its output (see wave_conv.cuh). A thread keeps the filter of four channels in
 * its registers, and backward their sums as well. A block walks a run of frames: blockIdx.x gives the run,
 * blockIdx.y the band of channels, and blockIdx.z the clip. */
#include "kernels/cuda/wave_conv.cuh"

#include "kernels/cuda/forms.cuh"
#include "kernels/cuda/gelu.cuh"

#include <type_traits>

enum { QUAD = 4, BAND_THREADS = 128, MAX_RUN = 512 };
enum { USUAL_TAPS = 10 }; /* of every published model */

/* Four blocks on a multiprocessor leave a thread 128 registers. On sm_90 that is just enough for backward;
 * elsewhere it would spill. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
enum { USUAL_BLOCKS = 4 };
#else
enum { USUAL_BLOCKS = 3 };
#endif

/* The forms of these kernels. A filter with fewer terms is padded with zeros. BLOCKS must fit on a
 * multiprocessor. Only a norm over channels needs the projections (see FrameSums). */
struct OverTime : Bf16 {
    enum { TERMS = USUAL_TAPS, BLOCKS = USUAL_BLOCKS, MAY_PROJECT = false };
};
struct OverChannels : Bf16 {
    enum { TERMS = USUAL_TAPS + 1, BLOCKS = USUAL_BLOCKS, MAY_PROJECT = true };
};
struct AnyWave : General {
    enum { TERMS = MAX_TERMS, BLOCKS = 2, MAY_PROJECT = true };
};

#define WAVE_KERNEL(Form) static __global__ void __launch_bounds__(BAND_THREADS, Form::BLOCKS)
#define FOR_QUAD(i) UNROLLED for (int i = 0; (i) < QUAD; (i)++)
#define FOR_TERMS(k, Form) UNROLLED for (int k = 0; (k) < Form::TERMS; (k)++)

/* ---- The thread's four channels ---- */

typedef struct {
    float v[QUAD];
} Quad;

DEVICE int own_channel(void) {
    return (int)(blockIdx.y * blockDim.x + threadIdx.x) * QUAD;
}

/* A thread's way down its channels of a tensor. */
template <typename Form> struct Cursor {
    typedef std::conditional_t<Form::PACKED, uint2, Quad> Fetched; /* see fetch() in forms.cuh */
    const Tensor &tensor;
    int64_t index;
};

template <typename Form> DEVICE Cursor<Form> cursor_at(const Tensor &tensor, int64_t row) {
    const int channel = Form::PACKED && own_channel() >= tensor.cols ? 0 : own_channel();
    return Cursor<Form>{tensor, row * tensor.cols + channel};
}

/* Past the row's end it gives zeros or, to save a test, the row's first values. The filter is zero there. */
template <typename Form> DEVICE auto fetch_next(Cursor<Form> &at) {
    typename Cursor<Form>::Fetched x = {};
    const int cols = (int)at.tensor.cols;
    if constexpr (!Form::PACKED) {
        FOR_QUAD (i)
            if (own_channel() + i < cols)
                x.v[i] = load_one(at.tensor, at.index + i);
    } else {
        x = *(const uint2 *)((const __nv_bfloat16 *)at.tensor.data + at.index);
    }
    at.index += cols;
    return x;
}

DEVICE Quad unpacked(uint2 x) {
    return Quad{{low_half(x.x), high_half(x.x), low_half(x.y), high_half(x.y)}};
}

DEVICE Quad unpacked(const Quad &x) {
    return x;
}

template <typename Form> DEVICE void store_next(Cursor<Form> &at, const Quad &x) {
    const int cols = (int)at.tensor.cols;
    if constexpr (!Form::PACKED) {
        FOR_QUAD (i)
            if (own_channel() + i < cols)
                store_one(at.tensor, at.index + i, x.v[i]);
    } else if (own_channel() < cols) {
        *(uint2 *)((__nv_bfloat16 *)at.tensor.data + at.index) =
            uint2{pair_of(x.v[0], x.v[1]), pair_of(x.v[2], x.v[3])};
    }
    at.index += cols;
}

/* These two are for fp32. */
DEVICE Quad load_quad(const Tensor &tensor, int64_t row) {
    const float *values = &element(tensor, row, 0);
    Quad x;
    FOR_QUAD (i)
        x.v[i] = own_channel() + i < (int)tensor.cols ? (values + own_channel())[i] : 0;
    return x;
}

DEVICE void store_quad(const Tensor &tensor, int64_t row, const Quad &x) {
    float *values = &element(tensor, row, 0);
    FOR_QUAD (i)
        if (own_channel() + i < (int)tensor.cols)
            (values + own_channel())[i] = x.v[i];
}

/* ---- The convolution ---- */

template <typename Form> struct Filter { Quad of_term[Form::TERMS], shift; };

template <typename Form> DEVICE Filter<Form> own_filter(const WaveConvOp &op, const FoldedNorm &norm) {
    const int64_t which = op.over_time ? blockIdx.z : 0, terms = term_count(op);
    Filter<Form> filter;
    FOR_TERMS (k, Form)
        filter.of_term[k] = k < terms ? load_quad(norm.filter, which * terms + k) : Quad{};
    filter.shift = load_quad(norm.shift, which);
    return filter;
}

/* A frame's terms times its scale. The alignment lets one load bring four. */
template <typename Form> struct alignas(16) Terms { float v[Form::TERMS]; };

/* The block's frames. They are counted in 32 bits, which saves registers. The last runs may have none. */
typedef struct {
    int first, count;
} Run;

DEVICE Run own_run(const WaveConvOp &op) {
    const int frames = (int)clip_frames(op, blockIdx.z), each = (int)((frames + gridDim.x - 1) / gridDim.x);
    const int first = (int)blockIdx.x * each;
    return Run{first, (int)min64(each, frames - first)};
}

/* Puts the terms of the run's frames in shared memory. The whole block must call it. */
template <typename Form>
DEVICE const Terms<Form> *load_terms(const WaveConvOp &op, const FoldedNorm &norm, Run run) {
    __shared__ Terms<Form> of_frame[MAX_RUN];
    NOT_UNROLLED
    for (int frame = (int)threadIdx.x; frame < run.count; frame += (int)blockDim.x) {
        const float *window = window_at(op, blockIdx.z, run.first + frame);
        const float scale = op.over_time ? 1 : element(norm.frame_scales, blockIdx.z, run.first + frame);
        FOR_TERMS (k, Form)
            of_frame[frame].v[k] = scale * term_of(op, window, k);
    }
    __syncthreads();
    return of_frame;
}

template <typename Form> DEVICE Quad convolve(const Filter<Form> &filter, const Terms<Form> &terms) {
    Quad y = filter.shift;
    FOR_TERMS (k, Form)
        FOR_QUAD (i)
            y.v[i] += filter.of_term[k].v[i] * terms.v[k];
    return y;
}

template <typename Form> WAVE_KERNEL(Form) wave_conv_kernel(WaveConvOp op, FoldedNorm norm) {
    const Run run = own_run(op);
    const Terms<Form> *terms_of = load_terms<Form>(op, norm, run);
    const Filter<Form> filter = own_filter<Form>(op, norm);
    const int64_t clip_row = blockIdx.z * op.pitch;
    Cursor<Form> output = cursor_at<Form>(op.output, clip_row + run.first);
    NOT_UNROLLED
    for (int frame = 0; frame < run.count; frame++) {
        Quad y = convolve(filter, terms_of[frame]);
        FOR_QUAD (i)
            y.v[i] = gelu_of(y.v[i]);
        store_next(output, y);
    }
    const int64_t end = min64(clip_row + op.pitch, op.output.rows);
    NOT_UNROLLED
    for (int64_t row = clip_row + clip_frames(op, blockIdx.z) + blockIdx.x; row < end; row += gridDim.x) {
        Cursor<Form> padding = cursor_at<Form>(op.output, row);
        store_next(padding, Quad{});
    }
}

/* Adds up the warps' parts for each frame of a run. The whole block must call it. */
DEVICE void store_projections(const Tensor &of_band, const float (*of_warp)[BAND_THREADS / WARP], Run run) {
    __syncthreads();
    NOT_UNROLLED
    for (int frame = (int)threadIdx.x; frame < run.count; frame += (int)blockDim.x) {
        float sum = 0;
        UNROLLED
        for (unsigned warp = 0; warp < BAND_THREADS / WARP; warp++)
            sum += warp < blockDim.x / WARP ? of_warp[frame][warp] : 0;
        element(of_band, blockIdx.y * gridDim.z + blockIdx.z, run.first + frame) = sum;
    }
}

/* Each frame's gradient is loaded while the frame before it is worked on. */
template <typename Form>
WAVE_KERNEL(Form)
wave_conv_backward_kernel(WaveConvOp op, Tensor d_output, FoldedNorm norm, FrameSums out) {
    __shared__ float projections[Form::MAY_PROJECT ? MAX_RUN : 1][BAND_THREADS / WARP];
    const bool projects = Form::MAY_PROJECT && (Form::PACKED || !op.over_time);
    const int64_t clip = blockIdx.z, clips = gridDim.z;
    const Run run = own_run(op);
    const Terms<Form> *terms_of = load_terms<Form>(op, norm, run);
    const Filter<Form> filter = own_filter<Form>(op, norm);
    Cursor<Form> d_outputs = cursor_at<Form>(d_output, clip * op.pitch + run.first);
    auto next = run.count > 0 ? fetch_next(d_outputs) : typename Cursor<Form>::Fetched{};
    Quad sums[D_WEIGHT + Form::TERMS] = {};
    NOT_UNROLLED
    for (int frame = 0; frame < run.count; frame++) {
        Quad g = unpacked(next);
        if (frame + 1 < run.count)
            next = fetch_next(d_outputs);
        const Terms<Form> terms = terms_of[frame];
        const Quad y = convolve(filter, terms);
        float projection = 0;
        FOR_QUAD (i) {
            g.v[i] *= gelu_slope(y.v[i]);
            projection += g.v[i] * (y.v[i] - filter.shift.v[i]);
            sums[D_CONV_BIAS].v[i] += g.v[i];
            FOR_TERMS (k, Form)
                sums[D_WEIGHT + k].v[i] += g.v[i] * terms.v[k];
        }
        if (projects) {
            projection = warp_sum(projection);
            if (threadIdx.x % WARP == 0)
                projections[frame][threadIdx.x / WARP] = projection;
        }
    }
    UNROLLED
    for (int set = 0; set < D_WEIGHT + Form::TERMS; set++)
        if (set < D_WEIGHT + term_count(op))
            store_quad(out.partials, (set * clips + clip) * gridDim.x + blockIdx.x, sums[set]);
    if (projects)
        store_projections(out.projections, projections, run);
}

/* ---- The ops ---- */

/* The fewest whole waves of blocks that leave no run longer than MAX_RUN. */
static Grid frames_grid(const Gpu *gpu, const WaveConvOp *op) {
    REQUIRE(op->weight.cols <= MAX_WAVE_TAPS && op->pitch <= INT32_MAX / 2);
    const int64_t quads = ceil_div(op->weight.rows, QUAD), bands = ceil_div(quads, BAND_THREADS);
    const int64_t across = round_up(ceil_div(quads, bands), WARP);
    const int64_t in_a_wave = max64(resident_blocks(gpu) / (bands * op->wave.rows), 1),
                  frames = wave_conv_frames(op);
    const int64_t runs = min64(round_up(ceil_div(frames, MAX_RUN), in_a_wave), frames);
    return Grid{dim3(narrow(runs), narrow(bands), narrow(op->wave.rows)), dim3(narrow(across))};
}

static bool is_usual(const WaveConvOp *op, Tensor frames) {
    return all_packed({frames}) && op->weight.cols <= USUAL_TAPS;
}

static FoldedNorm fold_norm(Gpu *gpu, const WaveConvOp *op) {
    return op->over_time ? fold_time_norm(gpu, op) : fold_channel_norm(gpu, op);
}

static void forward(Gpu *gpu, const WaveConvOp *op) {
    const auto kernel = !is_usual(op, op->output) ? wave_conv_kernel<AnyWave>
                        : op->over_time           ? wave_conv_kernel<OverTime>
                                                  : wave_conv_kernel<OverChannels>;
    if (op->over_time)
        measure_taps(gpu, op);
    launch(gpu, kernel, frames_grid(gpu, op), *op, fold_norm(gpu, op));
}

static void backward(Gpu *gpu, const WaveConvBackwardOp *op) {
    const WaveConvOp *forward = &op->forward;
    const auto kernel = !is_usual(forward, op->d_output) ? wave_conv_backward_kernel<AnyWave>
                        : forward->over_time             ? wave_conv_backward_kernel<OverTime>
                                                         : wave_conv_backward_kernel<OverChannels>;
    const Grid grid = frames_grid(gpu, forward);
    const int64_t clips = forward->wave.rows, bands = grid.blocks.y;
    const FoldedNorm norm = fold_norm(gpu, forward);
    const FrameSums sums = {
        new_partial_sums(gpu, grid, (D_WEIGHT + term_count(*forward)) * clips, forward->weight.rows),
        forward->over_time ? Tensor{}
                           : scratch_tensor(gpu, TYPE_F32, bands * clips, wave_conv_frames(forward))};
    launch(gpu, kernel, grid, *forward, op->d_output, norm, sums);
    if (forward->over_time)
        add_time_norm_gradients(gpu, op, sums);
    else
        add_channel_norm_gradients(gpu, op, norm, sums);
}

/* Clips lie along y or z of these grids, so there may be too many for one launch. These take as many as fit.
 */
static Tensor rows_from_clip(const WaveConvOp *op, Tensor frames, int64_t first) {
    return tensor_rows(frames, first * op->pitch,
                       min64(MOST_ALONG_Y_OR_Z * op->pitch, frames.rows - first * op->pitch));
}

static WaveConvOp from_clip(const WaveConvOp *op, int64_t first) {
    const int64_t count = min64(MOST_ALONG_Y_OR_Z, op->wave.rows - first);
    WaveConvOp part = *op;
    part.output = rows_from_clip(op, op->output, first);
    part.wave = tensor_rows(op->wave, first, count);
    if (tensor_present(op->lengths))
        part.lengths = tensor_cols(op->lengths, first, count);
    if (op->over_time)
        part.tap_moments = tensor_rows(op->tap_moments, first, count);
    return part;
}

static void wave_conv(Device *device, const WaveConvOp *op) {
    for (int64_t first = 0; first < op->wave.rows; first += MOST_ALONG_Y_OR_Z) {
        const WaveConvOp part = from_clip(op, first);
        forward(begin_op(device), &part);
    }
}

static void wave_conv_backward(Device *device, const WaveConvBackwardOp *op) {
    for (int64_t first = 0; first < op->forward.wave.rows; first += MOST_ALONG_Y_OR_Z) {
        WaveConvBackwardOp part = *op;
        part.forward = from_clip(&op->forward, first);
        part.d_output = rows_from_clip(&op->forward, op->d_output, first);
        backward(begin_op(device), &part);
    }
}

void install_wave_conv(OpTable *ops) {
    ops->wave_conv = wave_conv;
    ops->wave_conv_backward = wave_conv_backward;
}
