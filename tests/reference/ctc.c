/* The CTC loss, with the recursions of Graves et al. (2006) on logarithms. */
#include "tests/reference/reference.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t frames, states, classes;
    int32_t *class_of; /* [states] */
    double *log_p;     /* [frames, classes] */
} Clip;

static double log_add(double a, double b) {
    return a == -INFINITY ? b : b == -INFINITY ? a : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* [frames, states]: α, or β if it runs backwards. */
static double *sweep(const Clip *c, bool backwards) {
    const int64_t step = backwards ? -1 : 1;
    double *paths = NEW(double, c->frames * c->states);
    LOOP (i, c->frames)
        LOOP (j, c->states) {
            const int64_t t = backwards ? c->frames - 1 - i : i, s = backwards ? c->states - 1 - j : j;
            double sum = i == 0 && j < 2 ? 0 : -INFINITY;
            for (int64_t back = 0; i > 0 && back <= min64(j, 2); back++)
                if (back < 2 || c->class_of[s] != c->class_of[s - 2 * step])
                    sum = log_add(sum, paths[(t - step) * c->states + s - back * step]);
            paths[t * c->states + s] = sum + c->log_p[t * c->classes + c->class_of[s]];
        }
    return paths;
}

static void write_gradient(const Clip *c, const double *alpha, const double *beta, double log_all,
                           Tensor d_logits) {
    double *d = NEW(double, c->classes);
    LOOP (t, c->frames) {
        const double *log_p = c->log_p + t * c->classes;
        LOOP (k, c->classes)
            d[k] = exp(log_p[k]);
        LOOP (s, c->states)
            d[c->class_of[s]] -=
                exp(alpha[t * c->states + s] + beta[t * c->states + s] - log_p[c->class_of[s]] - log_all);
        LOOP (k, c->classes)
            AT(d_logits, t, k) = d[k];
    }
    free(d);
}

static void add_clip(const CtcOp *op, int64_t clip) {
    const int64_t pitch = op->logits.rows / op->labels.rows, count = INT_AT(op->label_counts, 0, clip);
    Clip c = {clip_length(op->lengths, clip, pitch), 2 * count + 1, op->logits.cols};
    c.class_of = NEW(int32_t, c.states);
    c.log_p = NEW(double, c.frames *c.classes);
    LOOP (s, c.states)
        c.class_of[s] = s % 2 ? INT_AT(op->labels, clip, s / 2) : op->blank;
    int64_t spoken = 0;
    LOOP (t, c.frames) {
        const float *logits = &AT(op->logits, clip * pitch + t, 0);
        double *log_p = c.log_p + t * c.classes;
        bool is_spoken = false;
        LOOP (k, c.classes) {
            log_p[k] = logits[k];
            is_spoken |= logits[k] > logits[op->blank];
        }
        const double log_sum = reference_softmax(log_p, c.classes);
        LOOP (k, c.classes)
            log_p[k] = logits[k] - log_sum;
        spoken += is_spoken;
    }
    double *alpha = sweep(&c, false), *beta = sweep(&c, true);
    const double log_all = log_add(beta[0], count > 0 ? beta[1] : -INFINITY);
    if (log_all != -INFINITY) {
        const double own[CTC_TOTALS] = {[CTC_CLIPS] = 1,
                                        [CTC_LABELS] = count,
                                        [CTC_LOSS] = -log_all,
                                        [CTC_FRAMES] = c.frames,
                                        [CTC_SPOKEN_FRAMES] = spoken};
        LOOP (i, CTC_TOTALS)
            DOUBLE_AT(op->totals, 0, i) += own[i];
        if (tensor_present(op->d_logits))
            write_gradient(&c, alpha, beta, log_all, tensor_rows(op->d_logits, clip * pitch, pitch));
    }
    free(alpha);
    free(beta);
    free(c.log_p);
    free(c.class_of);
}

static void ctc(Device *device, const CtcOp *op) {
    if (tensor_present(op->d_logits))
        memset(op->d_logits.data, 0, tensor_bytes(op->d_logits));
    LOOP (clip, op->labels.rows)
        if (INT_AT(op->label_counts, 0, clip) >= 0)
            add_clip(op, clip);
}

static void best_tokens(Device *device, const BestTokensOp *op) {
    LOOP (r, op->logits.rows) {
        int64_t best = 0;
        double sum = 0;
        LOOP (c, op->logits.cols)
            best = AT(op->logits, r, c) > fmax(AT(op->logits, r, best), -INFINITY) ? c : best;
        LOOP (c, op->logits.cols)
            sum += exp((double)AT(op->logits, r, c) - AT(op->logits, r, best));
        AT(op->best, r, BEST_TOKEN) = best;
        AT(op->best, r, BEST_PROBABILITY) = 1 / sum;
    }
}

void install_ctc_reference(OpTable *ops) {
    ops->best_tokens = best_tokens;
    ops->ctc = ctc;
}
