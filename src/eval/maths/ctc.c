#include "src/eval/maths/ctc.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

/* value·2^(256·scale), with the value kept near 2^−128 … 2^128. The paths of one frame differ by more than a
 * double can span, and this costs far less than adding logarithms. */
typedef struct {
    double value;
    int64_t scale;
} Wide;

static const Wide NOTHING = {0, INT32_MIN};

#define LEAST_PROBABILITY 0x1p-100f /* so that one step of the scale makes up for a frame */

/* Its value at another scale; 0 where that is negligible. */
static double at_scale(Wide number, int64_t scale) {
    static const double FACTORS[] = {0x1p256, 1, 0x1p-256, 0};
    return number.value * FACTORS[min64(max64(scale - number.scale + 1, 0), 3)];
}

static Wide sum_of(Wide a, Wide b, Wide c) {
    const int64_t scale = max64(a.scale, max64(b.scale, c.scale));
    return (Wide){at_scale(a, scale) + at_scale(b, scale) + at_scale(c, scale), scale};
}

static Wide times(Wide number, double probability) {
    const double value = number.value * probability;
    if (value < 0x1p-128)
        return (Wide){value * 0x1p256, number.scale - 1};
    return value > 0x1p128 ? (Wide){value * 0x1p-256, number.scale + 1} : (Wide){value, number.scale};
}

static void softmax(float *row, int64_t count) {
    float largest = row[0];
    for (int64_t i = 1; i < count; i++)
        largest = row[i] > largest ? row[i] : largest;
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += row[i] = expf(row[i] - largest);
    for (int64_t i = 0; i < count; i++)
        row[i] = row[i] * (float)(1 / sum) + LEAST_PROBABILITY;
}

/* A path's states are the targets with a blank before, between and after them. From one frame to the next it
 * stays, moves on by one, or jumps over a blank between unequal targets. A row of states has two empty ones
 * on either side. */
typedef struct {
    int64_t frames, classes, states, pitch;
    int32_t *class_of; /* [states] */
} Lattice;

/* The states that a path can reach by this frame, and still finish from. */
static Range live_states(const Lattice *lattice, int64_t frame) {
    return (Range){max64(lattice->states - 2 * (lattice->frames - frame), 0),
                   min64(2 * frame + 2, lattice->states)};
}

static Wide *empty_rows(const Lattice *lattice, int64_t rows) {
    Wide *cells = NEW(Wide, rows * lattice->pitch);
    for (int64_t i = 0; i < rows * lattice->pitch; i++)
        cells[i] = NOTHING;
    return cells;
}

/* All that leads to a state from the row before (direction −1) or after (+1). Blanks never jump, since the
 * state two away is a blank too. */
static Wide inflow(const Lattice *lattice, const Wide *row, int64_t state, int64_t direction) {
    const bool jumps = lattice->class_of[state] != lattice->class_of[state + 2 * direction];
    return sum_of(row[state], row[state + direction], jumps ? row[state + 2 * direction] : NOTHING);
}

/* alpha[1 + t][s]: the probability of frames 0 … t with the path in s at t. Returns that of the targets. */
static Wide sweep_forward(const Lattice *lattice, const float *probabilities, Wide *alpha) {
    alpha[0] = (Wide){1, 0};
    for (int64_t t = 0; t < lattice->frames; t++, alpha += lattice->pitch) {
        const float *p = probabilities + t * lattice->classes;
        const Range live = live_states(lattice, t);
        for (int64_t s = live.begin; s < live.end; s++)
            alpha[lattice->pitch + s] = times(inflow(lattice, alpha, s, -1), p[lattice->class_of[s]]);
    }
    return times(sum_of(alpha[lattice->states - 1], alpha[lattice->states - 2], NOTHING), 1);
}

/* The gradient is each class's probability less the share of the paths that emit it at that frame. */
static void sweep_backward(const Lattice *lattice, float *probabilities, const Wide *alpha, Wide total) {
    Wide *row = empty_rows(lattice, 1), *beta = row + 2;
    double *shares = NEW(double, lattice->classes);
    beta[lattice->states - 1] = (Wide){1, 0};
    for (int64_t t = lattice->frames - 1; t >= 0; t--) {
        float *p = probabilities + t * lattice->classes;
        const Range live = live_states(lattice, t);
        for (int64_t s = live.begin; s < live.end; s++) { /* upwards, so the row can be replaced in place */
            const Wide before = alpha[(1 + t) * lattice->pitch + s], after = inflow(lattice, beta, s, 1);
            shares[lattice->class_of[s]] +=
                at_scale((Wide){before.value * after.value, before.scale + after.scale}, total.scale);
            beta[s] = times(after, p[lattice->class_of[s]]);
        }
        for (int64_t i = 0; i < lattice->classes; i++) {
            p[i] -= (float)(shares[i] / total.value);
            shares[i] = 0;
        }
    }
    free(shares);
    free(row);
}

double ctc_loss(float *logits, int64_t frames, int64_t classes, Targets targets) {
    const int64_t states = 2 * targets.count + 1;
    int32_t *padded_classes = NEW(int32_t, states + 4);
    const Lattice lattice = {frames, classes, states, states + 4, padded_classes + 2};
    for (int64_t i = 0; i < targets.count; i++)
        lattice.class_of[2 * i + 1] = targets.items[i];
    for (int64_t t = 0; t < frames; t++)
        softmax(logits + t * classes, classes);
    Wide *alpha = empty_rows(&lattice, frames + 1);
    const Wide total = sweep_forward(&lattice, logits, alpha + 2);
    REQUIRE(total.value != 0);
    sweep_backward(&lattice, logits, alpha + 2, total);
    free(alpha);
    free(padded_classes);
    return -log(total.value) - 256 * M_LN2 * (double)total.scale;
}
