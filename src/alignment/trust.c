#include "src/alignment/trust.h"

#include <math.h>

/* In nats. */
#define MOST_SUPPORT 8.0      /* that a line gets from the path on one side */
#define DOUBT 9.0             /* of a line with none */
#define DOUBT_OF_NUMBERS 3.0  /* which fit speech of any length */
#define WORST_MISHEARING 16.0 /* a good model loses this for about five letters on end */
#define SURE_FAULT 24.0
#define SCALE 4.0 /* of the logistic function, which spreads the scores */

/* The best match of unrelated sequences has odds of about ln(n · m) (Karlin and Altschul, 1990). Texts of one
 * language share whole phrases, so they get this many times as much. */
#define ACCIDENTS 3.0

enum { CONTEXT_STEPS = 256 };
enum { BACKWARD = -1, FORWARD = 1 };

static bool has_step(const Path *path, int64_t index) {
    return index >= 0 && index < path->count;
}

/* The odds of the best stretch that starts at `first` and leads away, if it can gather no more than `most`.
 * The path's ends support it too. */
static double support_from(const Path *path, int64_t first, int64_t direction, double most) {
    int64_t i = first + direction * CONTEXT_STEPS;
    double odds = has_step(path, i) ? 0 : MOST_SUPPORT;
    for (; i != first - direction; i -= direction)
        if (has_step(path, i))
            odds = fmin(fmax(odds + path->items[i].odds, 0), most);
    return odds;
}

/* A short line cannot prove itself. But if the path is good up to its edges, little else can be there. */
static double support(const Path *path, Range steps, double most) {
    return support_from(path, steps.begin - 1, BACKWARD, most) + support_from(path, steps.end, FORWARD, most);
}

/* Whether the steps from `first` lead into untexted speech before any pause or word. */
static bool runs_on(const Transcript *transcript, const Hearing *hearing, const Path *path, int64_t first,
                    int64_t direction) {
    for (int64_t i = first; has_step(path, i); i += direction) {
        const Step step = path->items[i];
        if (step.kind == STEP_UNTEXTED && direction == FORWARD)
            return true;
        if (hearing->items[step.heard].kind >= GAP_SHORT_PAUSE)
            return false;
        if (step.kind == STEP_UNTEXTED || !is_break(transcript->items[step.written].kind))
            return step.kind == STEP_UNTEXTED;
    }
    return false;
}

double score_steps(const Transcript *transcript, const Hearing *hearing, const Path *path, Range steps,
                   bool lacks_words) {
    bool has_fault = lacks_words || runs_on(transcript, hearing, path, steps.begin - 1, BACKWARD) ||
                     runs_on(transcript, hearing, path, steps.end, FORWARD);
    bool has_letters = false, has_number = false;
    double evidence = 0, loss = 0, worst_loss = 0;
    for (const Step *step = path->items + steps.begin; step < path->items + steps.end; step++) {
        has_fault |= step->kind == STEP_UNTEXTED;
        const WrittenKind written = transcript->items[step->written].kind;
        has_letters |= written == WRITTEN_LETTER;
        has_number |= written == WRITTEN_SPARE && step->kind == STEP_PAIR &&
                      hearing->items[step->heard].kind == HEARD_LETTER;
        evidence += step->odds;
        loss = fmax(loss - step->odds, 0);
        worst_loss = fmax(worst_loss, loss);
    }
    has_fault |= !has_letters; /* wildcards alone would fit anything */
    const double accident = ACCIDENTS * log((double)transcript->count * (double)hearing->count);
    const double is_there =
                     evidence + support(path, steps, MOST_SUPPORT) - DOUBT - has_number * DOUBT_OF_NUMBERS,
                 is_no_accident = evidence + support(path, steps, accident) - accident,
                 is_exact = WORST_MISHEARING - fmax(worst_loss, has_fault ? SURE_FAULT : 0);
    return 1 / (1 + exp(-fmin(fmin(is_there, is_no_accident), is_exact) / SCALE));
}
