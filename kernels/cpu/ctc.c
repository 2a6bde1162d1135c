/* The CTC loss: the softmax frame by frame, and then the paths clip by clip (see kernels/ctc_paths.h). */
#include "kernels/cpu/functions.h"
#include "kernels/cpu/internal.h"
#include "kernels/ctc_paths.h"

enum { MARGIN = 2 }; /* impossible states on either side of a row, as far as a path can jump */

/* A class's log-probability is (logit − largest) − log_sum, which keeps the digits of a sure frame. */
typedef struct {
    float largest, log_sum;
} Frame;

/* One frame's α or β. */
typedef struct {
    float *wholes, *fractions;
} Row;

/* A clip, and its thread's scratch. Each array has a value for every state. */
typedef struct {
    const CtcOp *op;
    CtcClip clip;
    const Frame *frames;
    int64_t width;    /* of an array with its margins */
    float *jumps;     /* 0 where a jump may end, and IMPOSSIBLE elsewhere */
    float *emissions; /* log P(the state's class), at the frame in hand */
    float *shares;
    float *rows;
} Lattice;

/* The rows. After the start, α has one for each frame if there is a gradient, and else two in turn. */
enum { BETA, BETA_ROWS = 2, ALPHA = BETA_ROWS };
enum { OTHER_ARRAYS = 3 };

static int64_t alpha_rows(const CtcOp *op) {
    return tensor_present(op->d_logits) ? 1 + ctc_pitch(op) : 2;
}

static int64_t array_width(int64_t states) {
    return states + 2 * (int64_t)MARGIN;
}

static Row row_at(const Lattice *lattice, int64_t index) {
    float *wholes = lattice->rows + 2 * index * lattice->width;
    return (Row){wholes, wholes + lattice->width};
}

/* Frame −1 is the start. */
static Row alpha_at(const Lattice *lattice, int64_t frame) {
    return row_at(lattice, ALPHA + (frame + 1) % alpha_rows(lattice->op));
}

static Row beta_at(const Lattice *lattice, int64_t frame) {
    return row_at(lattice, BETA + frame % BETA_ROWS);
}

static void make_impossible(Row row, int64_t first, int64_t end) {
    for (int64_t state = first; state < end; state++) {
        row.wholes[state] = IMPOSSIBLE;
        row.fractions[state] = 0;
    }
}

/* A row in which one state is sure. */
static void start_row(const Lattice *lattice, Row row, int64_t state) {
    make_impossible(row, -MARGIN, lattice->clip.states + MARGIN);
    row.wholes[state] = 0;
}

static Lattice start_lattice(const CtcOp *op, CtcClip clip, const Frame *frames, float *room) {
    const int64_t width = array_width(clip.states);
    float *first = room + MARGIN;
    const Lattice lattice = {op,    clip,          frames + clip.first_row, width,
                             first, first + width, first + 2 * width,       first + OTHER_ARRAYS * width};
    for (int64_t state = 0; state < clip.states + MARGIN; state++)
        lattice.jumps[state] = ends_a_jump(clip, state) ? 0 : IMPOSSIBLE;
    return lattice;
}

static void gather_emissions(const Lattice *lattice, int64_t frame) {
    const float *logits = row_of(lattice->op->logits, lattice->clip.first_row + frame);
    const Frame f = lattice->frames[frame];
    for (int64_t state = 0; state < lattice->clip.states; state++)
        lattice->emissions[state] =
            (logits[class_of_state(lattice->op, lattice->clip, state)] - f.largest) - f.log_sum;
}

/* Each state sums what flows into it from the frame before (step −1) or after (+1), and emits its class. */
INLINE void advance(const Lattice *lattice, Row to, Row from, int64_t step) {
    const float rounder = 0x1.8p23f; /* adding it rounds to a whole number */
    const float *jumps = lattice->jumps + (step > 0 ? 2 : 0);
    const int64_t states = lattice->clip.states;
    FOR_VECTORS (v, states) {
        const Vec stay = load(from.wholes, v), move = load(from.wholes + step, v),
                  jump = load(from.wholes + 2 * step, v) + load(jumps, v);
        const Vec whole = larger(stay, larger(move, jump));
        const Vec sum = exponential((stay - whole) + load(from.fractions, v)) +
                        exponential((move - whole) + load(from.fractions + step, v)) +
                        exponential((jump - whole) + load(from.fractions + 2 * step, v));
        const Vec fraction = logarithm(sum) + load(lattice->emissions, v);
        const Vec carry = (fraction + rounder) - rounder;
        store(to.wholes, v, whole + carry);
        store(to.fractions, v, fraction - carry);
    }
    make_impossible(to, -MARGIN, 0);
    make_impossible(to, states, states + MARGIN);
}

/* Returns log P(labels): that of the paths that end in the last label or in the blank after it. */
static double sweep_forward(const Lattice *lattice) {
    start_row(lattice, alpha_at(lattice, -1), 0);
    for (int64_t frame = 0; frame < lattice->clip.frames; frame++) {
        gather_emissions(lattice, frame);
        advance(lattice, alpha_at(lattice, frame), alpha_at(lattice, frame - 1), -1);
    }
    const Row last = alpha_at(lattice, lattice->clip.frames - 1);
    const int64_t end = lattice->clip.states - 1;
    const double blank = (double)last.wholes[end] + last.fractions[end],
                 label = (double)last.wholes[end - 1] + last.fractions[end - 1];
    return (blank > label ? blank : label) + log1p(exp(-fabs(blank - label)));
}

/* A frame's shares add up to 1. Dividing by their sum thus stands for P(labels), of which `scale` is only
 * the whole part, and cancels the rounding that all paths have in common. */
static void subtract_shares(const Lattice *lattice, int64_t frame, float scale) {
    const Row alpha = alpha_at(lattice, frame), beta = beta_at(lattice, frame);
    Vec sums = {0};
    FOR_VECTORS (v, lattice->clip.states) {
        const Vec whole = load(alpha.wholes, v) + load(beta.wholes, v) - scale;
        const Vec fraction = load(alpha.fractions, v) + load(beta.fractions, v);
        const Vec share =
            exponential(within(v, (whole - load(lattice->emissions, v)) + fraction, IMPOSSIBLE));
        store(lattice->shares, v, share);
        sums += share;
    }
    const float inverse = 1 / sum_lanes(sums);
    float *d_logits = row_of(lattice->op->d_logits, lattice->clip.first_row + frame);
    for (int64_t state = 0; state < lattice->clip.states; state++)
        d_logits[class_of_state(lattice->op, lattice->clip, state)] -= inverse * lattice->shares[state];
}

static void sweep_backward(const Lattice *lattice, double log_probability) {
    const float scale = (float)round(log_probability);
    start_row(lattice, beta_at(lattice, lattice->clip.frames), lattice->clip.states - 1);
    for (int64_t frame = lattice->clip.frames - 1; frame >= 0; frame--) {
        gather_emissions(lattice, frame);
        advance(lattice, beta_at(lattice, frame), beta_at(lattice, frame + 1), 1);
        subtract_shares(lattice, frame, scale);
    }
}

/* Starts the gradient too. `room` takes the softmax if there is none. */
static Frame measure_frame(const CtcOp *op, int64_t row, float *room) {
    const int64_t classes = op->logits.cols;
    const CtcClip clip = ctc_clip(op, row / ctc_pitch(op));
    float *probabilities = tensor_present(op->d_logits) ? row_of(op->d_logits, row) : room;
    if (clip.states == 0 || row - clip.first_row >= clip.frames) {
        clear_floats(probabilities, classes);
        return (Frame){0};
    }
    const float *logits = row_of(op->logits, row), largest = largest_of(logits, classes);
    FOR_VECTORS (v, classes)
        store(probabilities, v, load(logits, v) - largest);
    return (Frame){largest, softmax(probabilities, probabilities, classes, 1)};
}

/* The sweeps would take a NaN for a frame that no path can pass. */
static bool has_diverged(const Lattice *lattice) {
    for (int64_t frame = 0; frame < lattice->clip.frames; frame++)
        if (isnan(lattice->frames[frame].log_sum))
            return true;
    return false;
}

static void align_clip(const CtcOp *op, CtcClip clip, const Frame *frames, float *room,
                       double totals[CTC_TOTALS]) {
    memset(totals, 0, sizeof(double[CTC_TOTALS]));
    if (clip.states == 0)
        return;
    const Lattice lattice = start_lattice(op, clip, frames, room);
    const double log_probability = has_diverged(&lattice) ? NAN : sweep_forward(&lattice);
    if (log_probability < IMPOSSIBLE / 2) {
        if (tensor_present(op->d_logits))
            clear_floats(row_of(op->d_logits, clip.first_row), clip.frames * op->d_logits.cols);
        return;
    }
    if (tensor_present(op->d_logits) && !isnan(log_probability))
        sweep_backward(&lattice, log_probability);
    totals[CTC_CLIPS] = 1;
    totals[CTC_LABELS] = (double)clip.label_count;
    totals[CTC_LOSS] = -log_probability;
    totals[CTC_FRAMES] = (double)clip.frames;
    for (int64_t row = clip.first_row; row < clip.first_row + clip.frames; row++)
        totals[CTC_SPOKEN_FRAMES] += row_of(op->logits, row)[op->blank] < frames[row].largest;
}

enum { FEWEST_SHARED_LOGITS = 4096 }; /* that are worth a team of threads */

static void ctc(Device *device, const CtcOp *op) {
    const int64_t clips = op->labels.rows, rows = op->logits.rows;
    const int64_t lattice = (OTHER_ARRAYS + 2 * (ALPHA + alpha_rows(op))) * array_width(ctc_most_states(op));
    const Scratch scratch =
        cpu_scratch(device, max64(lattice, op->logits.cols), 2 * (clips * CTC_TOTALS + rows));
    double *by_clip = (double *)(void *)scratch.shared;
    Frame *frames = (Frame *)(by_clip + clips * CTC_TOTALS);
#pragma omp parallel if (clips > 1 || tensor_count(op->logits) >= FEWEST_SHARED_LOGITS)
    {
#pragma omp for schedule(static)
        for (int64_t row = 0; row < rows; row++)
            frames[row] = measure_frame(op, row, thread_scratch(scratch));
#pragma omp for schedule(dynamic)
        for (int64_t clip = 0; clip < clips; clip++)
            align_clip(op, ctc_clip(op, clip), frames, thread_scratch(scratch), by_clip + clip * CTC_TOTALS);
    }
    for (int64_t i = 0; i < clips * CTC_TOTALS; i++)
        add_to_total(op->totals, (int)(i % CTC_TOTALS), by_clip[i]);
}

static void best_tokens(Device *device, const BestTokensOp *op) {
    (void)device;
#pragma omp parallel for schedule(static) if (tensor_count(op->logits) >= FEWEST_SHARED_LOGITS)
    for (int64_t row = 0; row < op->logits.rows; row++) {
        const float *logits = row_of(op->logits, row);
        float *best = row_of(op->best, row), largest = -INFINITY;
        best[BEST_TOKEN] = 0;
        for (int64_t token = 0; token < op->logits.cols; token++)
            if (logits[token] > largest) {
                largest = logits[token];
                best[BEST_TOKEN] = (float)token;
            }
        double sum = 0;
        for (int64_t token = 0; token < op->logits.cols; token++)
            sum += expf(logits[token] - largest);
        best[BEST_PROBABILITY] = (float)(1 / sum);
    }
}

void LEVEL_NAME(install_ctc)(Device *device) {
    device->ops.ctc = ctc;
    device->ops.best_tokens = best_tokens;
}
