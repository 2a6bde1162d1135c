/* The CTC loss (see kernels/ctc_paths.h). Warps measure the frames' softmaxes, and gather what the
 * clip's labels need of them. Then two blocks for each clip sweep α and β side by side, a frame at a time.
 * Last, a warp for each frame writes its gradient. */
#include "kernels/cuda/grid.cuh"

#include "kernels/ctc_paths.h"

typedef struct __align__(8) {
    float whole, fraction;
}
LogProbability;

/* A class's log-probability is (logit − largest) − log_sum, which keeps the digits of a sure frame. */
typedef struct __align__(8) {
    float largest, log_sum;
}
Frame;

/* Chains a clip's labels of one class together, so that one thread can sum their shares in order. */
typedef struct {
    int32_t is_first, next; /* −1 ends the chain */
} Link;

enum { ALPHA, BETA, DIRECTIONS };

/* In scratch. */
typedef struct {
    Frame *frames;         /* [B·T] */
    float *emissions;      /* [B·T, 1 + most labels]: log-probabilities of the blank, and of each label */
    Link *links;           /* [B, most labels] */
    LogProbability *paths; /* [directions, B, kept_frames, most states] */
    int64_t kept_frames;   /* T with a gradient; else two, in turn */
    Tensor results;        /* fp32 [CTC_TOTALS, B] */
} Lattices;

DEVICE LogProbability *paths_at(const CtcOp &op, const Lattices &lattices, int direction, int64_t clip,
                                int64_t frame) {
    const int64_t place = tensor_present(op.d_logits) ? frame : frame & 1;
    return lattices.paths +
           ((direction * op.labels.rows + clip) * lattices.kept_frames + place) * ctc_most_states(&op);
}

DEVICE float *emissions_at(const CtcOp &op, const Lattices &lattices, int64_t row) {
    return lattices.emissions + row * (1 + op.labels.cols);
}

/* Its place among a frame's emissions. */
DEVICE int emission_of_state(int state) {
    return state % 2 ? 1 + state / 2 : 0;
}

DEVICE float log_probability_of(const CtcOp &op, int64_t row, Frame frame, int64_t of_class) {
    return (((const float *)op.logits.data)[row * op.logits.cols + of_class] - frame.largest) - frame.log_sum;
}

KERNEL(BLOCK) measure_frames(CtcOp op, Lattices lattices) {
    const int64_t row = own_warp_row(), classes = op.logits.cols;
    if (row >= op.logits.rows)
        return;
    const CtcClip clip = ctc_clip(&op, row / ctc_pitch(&op));
    if (row - clip.first_row >= clip.frames)
        return;
    float largest = -INFINITY, sum = 0;
    FOR_WARP_CHUNKS (col, classes) {
        const Chunk logits = within(load_chunk(op.logits, row, col), col, classes, -INFINITY);
        FOR_CHUNK (i)
            largest = fmaxf(largest, logits.v[i]);
    }
    largest = warp_max(largest);
    FOR_WARP_CHUNKS (col, classes)
        sum += sum_of(exp_of(within(load_chunk(op.logits, row, col) - largest, col, classes, -INFINITY)));
    const Frame frame = {largest, logf(warp_sum(sum))};
    if (threadIdx.x == 0)
        lattices.frames[row] = frame;
    for (int64_t i = threadIdx.x; i <= clip.label_count; i += WARP)
        emissions_at(op, lattices, row)[i] =
            log_probability_of(op, row, frame, i == 0 ? op.blank : clip.labels[i - 1]);
}

KERNEL(BLOCK) link_labels(CtcOp op, Lattices lattices) {
    FOR_INDICES (index, tensor_count(op.labels)) {
        const CtcClip clip = ctc_clip(&op, index / op.labels.cols);
        const int64_t own = index % op.labels.cols;
        if (own >= clip.label_count)
            continue;
        int64_t before = own - 1, after = own + 1;
        while (before >= 0 && clip.labels[before] != clip.labels[own])
            before--;
        while (after < clip.label_count && clip.labels[after] != clip.labels[own])
            after++;
        lattices.links[index] = Link{before < 0, after < clip.label_count ? (int32_t)after : -1};
    }
}

/* ---- The sweeps ---- */

DEVICE LogProbability impossible(void) {
    return LogProbability{IMPOSSIBLE, 0};
}

/* log(eᵃ + eᵇ + eᶜ) + emission */
DEVICE LogProbability emit(LogProbability a, LogProbability b, LogProbability c, float emission) {
    const float whole = fmaxf(a.whole, fmaxf(b.whole, c.whole));
    const float sum = expf((a.whole - whole) + a.fraction) + expf((b.whole - whole) + b.fraction) +
                      expf((c.whole - whole) + c.fraction);
    const float fraction = logf(sum) + emission, carry = rintf(fraction);
    return LogProbability{whole + carry, fraction - carry};
}

/* A block's way through a clip: blockIdx.x is the clip, and blockIdx.y the direction. */
typedef struct {
    CtcClip clip;
    int states, step; /* paths flow from the states before (−1) or after (+1) */
} Sweep;

DEVICE int64_t frame_after(Sweep sweep, int64_t done) {
    return sweep.step < 0 ? done : sweep.clip.frames - 1 - done;
}

DEVICE bool is_jumped_to(Sweep sweep, int state) {
    return ends_a_jump(sweep.clip, sweep.step < 0 ? state : state + 2);
}

/* From the frame before; with no `from`, paths start. */
DEVICE LogProbability advance(Sweep sweep, const LogProbability *from, int state, bool jumps,
                              float emission) {
    const int behind = sweep.step < 0 ? state : sweep.states - 1 - state; /* states that paths have passed */
    const LogProbability start = behind < 2 ? LogProbability{0, 0} : impossible();
    return emit(from ? from[state] : start, from && behind > 0 ? from[state + sweep.step] : impossible(),
                from && jumps ? from[state + 2 * sweep.step] : impossible(), emission);
}

/* Room for 1,279 labels, or about 100 s of read speech. */
enum { STATES_A_THREAD = 5, SHARED_STATES = STATES_A_THREAD * MAX_BLOCK };

#define FOR_OWN_STATES(i, state, sweep)                                                                 \
    UNROLLED                                                                                            \
    for (int i = 0, state = (int)threadIdx.x; (i) < STATES_A_THREAD; (i)++, (state) += (int)blockDim.x) \
        if ((state) < (sweep).states)

/* No frame waits for global memory: the one before is in shared memory, and its emissions were asked for
 * then. */
DEVICE void sweep_in_shared_memory(const CtcOp &op, const Lattices &lattices, Sweep sweep) {
    __shared__ LogProbability of_turn[2][SHARED_STATES];
    bool jumps[STATES_A_THREAD] = {};
    float next[STATES_A_THREAD] = {};
    FOR_OWN_STATES (i, state, sweep) {
        jumps[i] = is_jumped_to(sweep, state);
        next[i] = emissions_at(op, lattices,
                               sweep.clip.first_row + frame_after(sweep, 0))[emission_of_state(state)];
    }
    for (int64_t done = 0; done < sweep.clip.frames; done++) {
        const float *coming = emissions_at(
            op, lattices, sweep.clip.first_row + frame_after(sweep, min64(done + 1, sweep.clip.frames - 1)));
        LogProbability *kept = paths_at(op, lattices, (int)blockIdx.y, blockIdx.x, frame_after(sweep, done));
        FOR_OWN_STATES (i, state, sweep) {
            const float emission = next[i];
            next[i] = coming[emission_of_state(state)];
            kept[state] = of_turn[done & 1][state] =
                advance(sweep, done > 0 ? of_turn[~done & 1] : NULL, state, jumps[i], emission);
        }
        __syncthreads(); /* the frame is in shared memory */
    }
}

DEVICE void sweep_in_global_memory(const CtcOp &op, const Lattices &lattices, Sweep sweep) {
    const LogProbability *from = NULL;
    for (int64_t done = 0; done < sweep.clip.frames; done++) {
        const float *emissions = emissions_at(op, lattices, sweep.clip.first_row + frame_after(sweep, done));
        LogProbability *to = paths_at(op, lattices, (int)blockIdx.y, blockIdx.x, frame_after(sweep, done));
        for (int state = (int)threadIdx.x; state < sweep.states; state += (int)blockDim.x)
            to[state] =
                advance(sweep, from, state, is_jumped_to(sweep, state), emissions[emission_of_state(state)]);
        from = to;
        __syncthreads(); /* the frame is in global memory */
    }
}

/* Paths end in the last label or in the blank after it. The whole block must call it. */
DEVICE void write_results(const CtcOp &op, const Lattices &lattices, int64_t index, CtcClip clip) {
    float spoken = 0;
    for (int64_t row = clip.first_row + threadIdx.x; row < clip.first_row + clip.frames; row += blockDim.x)
        spoken += load_one(op.logits, row * op.logits.cols + op.blank) < lattices.frames[row].largest ? 1 : 0;
    spoken = row_sum(spoken);
    if (threadIdx.x > 0)
        return;
    const LogProbability *last = paths_at(op, lattices, ALPHA, index, clip.frames - 1);
    const LogProbability all = emit(clip.states > 0 ? last[clip.states - 1] : impossible(),
                                    clip.states > 1 ? last[clip.states - 2] : impossible(), impossible(), 0);
    float own[CTC_TOTALS];
    own[CTC_CLIPS] = 1;
    own[CTC_LABELS] = (float)clip.label_count;
    own[CTC_LOSS] = -(all.whole + all.fraction);
    own[CTC_FRAMES] = (float)clip.frames;
    own[CTC_SPOKEN_FRAMES] = spoken;
    UNROLLED
    for (int i = 0; i < CTC_TOTALS; i++)
        store_one(lattices.results, i * lattices.results.cols + index,
                  all.whole < IMPOSSIBLE / 2 ? 0 : own[i]);
}

KERNEL(MAX_BLOCK) sweep_clips(CtcOp op, Lattices lattices) {
    const CtcClip clip = ctc_clip(&op, blockIdx.x);
    const Sweep sweep = {clip, (int)clip.states, blockIdx.y == ALPHA ? -1 : 1};
    if (clip.states <= SHARED_STATES)
        sweep_in_shared_memory(op, lattices, sweep);
    else
        sweep_in_global_memory(op, lattices, sweep);
    if (blockIdx.y == ALPHA)
        write_results(op, lattices, blockIdx.x, clip);
}

/* ---- The gradient ---- */

typedef struct {
    const LogProbability *alpha, *beta;
    float scale; /* the whole part of log P(labels) */
} Crossing;

/* Of the paths that are in a state at this frame, times a factor that all states have in common. */
DEVICE float share_in(Crossing at, int64_t state, float emission) {
    const LogProbability alpha = at.alpha[state], beta = at.beta[state];
    return expf(((alpha.whole + beta.whole - at.scale) - emission) + (alpha.fraction + beta.fraction));
}

/* Overwrites the gradients of the blank and of the clip's labels. A frame's shares add up to 1, so dividing
 * by their sum removes the common factor, and the rounding that all paths have in common. */
DEVICE void subtract_shares(const CtcOp &op, const Lattices &lattices, int64_t index, int64_t row) {
    const CtcClip clip = ctc_clip(&op, index);
    const Crossing at = {paths_at(op, lattices, ALPHA, index, row - clip.first_row),
                         paths_at(op, lattices, BETA, index, row - clip.first_row),
                         -rintf(load_one(lattices.results, CTC_LOSS * lattices.results.cols + index))};
    const float *emissions = emissions_at(op, lattices, row), of_blank = emissions[0];
    float blanks = 0, labels = 0;
    for (int64_t i = threadIdx.x; i <= clip.label_count; i += WARP) {
        blanks += share_in(at, 2 * i, of_blank);
        if (i < clip.label_count)
            labels += share_in(at, 2 * i + 1, emissions[1 + i]);
    }
    blanks = warp_sum(blanks);
    const float inverse = 1 / (blanks + warp_sum(labels));
    if (threadIdx.x == 0)
        store_one(op.d_logits, row * op.d_logits.cols + op.blank, expf(of_blank) - inverse * blanks);

    const Link *links = lattices.links + index * op.labels.cols;
    for (int64_t first = threadIdx.x; first < clip.label_count; first += WARP) {
        if (!links[first].is_first)
            continue;
        const float emission = emissions[1 + first];
        float sum = 0;
        for (int64_t i = first; i >= 0; i = links[i].next)
            sum += share_in(at, 2 * i + 1, emission);
        store_one(op.d_logits, row * op.d_logits.cols + clip.labels[first], expf(emission) - inverse * sum);
    }
}

KERNEL(BLOCK) write_gradient(CtcOp op, Lattices lattices) {
    const int64_t row = own_warp_row(), index = row / ctc_pitch(&op);
    if (row >= op.logits.rows)
        return;
    if (row % ctc_pitch(&op) >=
        (int64_t)load_one(lattices.results, CTC_FRAMES * lattices.results.cols + index)) {
        FOR_WARP_CHUNKS (col, op.logits.cols) /* padding, or a clip that counts for nothing */
            store_chunk(op.d_logits, row, col, Chunk{});
        return;
    }
    const Frame frame = lattices.frames[row];
    FOR_WARP_CHUNKS (col, op.logits.cols)
        store_chunk(op.d_logits, row, col,
                    exp_of((load_chunk(op.logits, row, col) - frame.largest) - frame.log_sum));
    __syncwarp(); /* the softmax is written */
    subtract_shares(op, lattices, index, row);
}

template <typename Pair> static Pair *scratch_pairs(Gpu *gpu, int64_t count) {
    static_assert(sizeof(Pair) == 2 * sizeof(float), "two 32-bit values");
    return (Pair *)scratch_tensor(gpu, TYPE_F32, count, 2).data;
}

static void ctc(Device *device, const CtcOp *op) {
    Gpu *gpu = begin_op(device);
    const bool learns = tensor_present(op->d_logits);
    const int64_t clips = op->labels.rows, states = ctc_most_states(op);
    const int64_t directions = learns ? DIRECTIONS : 1, kept_frames = learns ? ctc_pitch(op) : 2;
    const Lattices lattices = {
        scratch_pairs<Frame>(gpu, op->logits.rows),
        (float *)scratch_tensor(gpu, TYPE_F32, op->logits.rows, 1 + op->labels.cols).data,
        scratch_pairs<Link>(gpu, tensor_count(op->labels)),
        scratch_pairs<LogProbability>(gpu, directions * clips * kept_frames * states),
        kept_frames,
        scratch_tensor(gpu, TYPE_F32, CTC_TOTALS, clips)};
    Grid by_clip = block_grid(clips, min64(round_up(states, WARP), MAX_BLOCK));
    by_clip.blocks.y = narrow(directions);
    launch(gpu, measure_frames, warp_grid(op->logits.rows), *op, lattices);
    launch(gpu, sweep_clips, by_clip, *op, lattices);
    add_to_totals(gpu, op->totals, 0, lattices.results);
    if (!learns)
        return;
    launch(gpu, link_labels, flat_grid(gpu, tensor_count(op->labels)), *op, lattices);
    launch(gpu, write_gradient, warp_grid(op->logits.rows), *op, lattices);
}

void install_ctc(OpTable *ops) {
    ops->ctc = ctc;
}
