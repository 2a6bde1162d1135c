#include "src/alignment/odds.h"

#include <math.h>

/* Wherever there are four, they are for letters, gaps between words, short pauses and long ones. */
const Mishearings USUAL_MISHEARINGS = {
    .paired = {[WRITTEN_LETTER] = {180},
               [BREAK_JOINT] = {0, 3, 0.6, 0.2},
               [BREAK_WORD] = {0, 24, 2, 0.5},
               [BREAK_PHRASE] = {0, 3, 3, 3},
               [BREAK_LINE] = {0, 1, 2, 7}},
    .deleted =
        {[WRITTEN_LETTER] = 20, [BREAK_JOINT] = 16, [BREAK_WORD] = 8, [BREAK_PHRASE] = 1, [BREAK_LINE] = 0.3},
    .inserted = {14, 6, 1},
    .right_letters = 130,
};
static const double USUALLY_HEARD[HEARD_KINDS] = {180, 30, 8, 10};

/* A wildcard tells nothing, but it should not take in more than it must, nor reach over a pause. */
static const float WILDCARD[HEARD_KINDS] = {-0.1f, -0.1f, -1.5f, -5};

#define PAUSE_WITHIN_WORD (-12.0f) /* a long one. It is too rare to count */
#define UNCLEAR_DELETION 0.5f      /* of the usual loss, where there is sound that the letter may have been */
#define MOST_RIGHT 0.9 /* errors come in bursts, so the mean of a good model says too little of them */

static double total_of(const Mishearings *counts, WrittenKind written) {
    double total = counts->deleted[written];
    for (HeardKind heard = 0; heard < HEARD_KINDS; heard++)
        total += counts->paired[written][heard];
    return total;
}

static double share_heard(const Hearing *hearing, HeardKind kind) {
    double count = USUALLY_HEARD[kind], total = (double)hearing->count;
    for (int64_t i = 0; i < hearing->count; i++)
        count += hearing->items[i].kind == kind;
    for (HeardKind heard = 0; heard < HEARD_KINDS; heard++)
        total += USUALLY_HEARD[heard];
    return count / total;
}

/* Wildcards have no counts of their own. */
static WrittenKind counted_as(WrittenKind written) {
    return is_break(written) ? written : WRITTEN_LETTER;
}

Odds odds_from(const Mishearings *counts, const Hearing *hearing) {
    Odds odds;
    for (HeardKind heard = 0; heard < HEARD_KINDS; heard++) {
        const double share = share_heard(hearing, heard);
        for (WrittenKind written = 0; written < WRITTEN_KINDS; written++)
            odds.paired[heard][written] = (float)log(counts->paired[counted_as(written)][heard] /
                                                     total_of(counts, counted_as(written)) / share);
        odds.paired[heard][WRITTEN_SPARE] = WILDCARD[heard];
        odds.inserted[heard] = (float)log(counts->inserted[heard] / total_of(counts, WRITTEN_LETTER) / share);
    }
    odds.paired[HEARD_LETTER][WRITTEN_UNKNOWN] = WILDCARD[HEARD_LETTER];
    odds.inserted[GAP_LONG_PAUSE] = PAUSE_WITHIN_WORD;

    for (WrittenKind written = 0; written < WRITTEN_KINDS; written++) {
        const double rate = counts->deleted[counted_as(written)] / total_of(counts, counted_as(written));
        odds.deleted[false][written] = written == WRITTEN_SPARE ? 0 : (float)log(rate);
        odds.deleted[true][written] =
            odds.deleted[false][written] * (is_break(written) ? 1 : UNCLEAR_DELETION);
    }

    const double right =
        fmin(counts->right_letters / counts->paired[WRITTEN_LETTER][HEARD_LETTER], MOST_RIGHT);
    odds.paired[HEARD_LETTER][WRITTEN_LETTER] += (float)log(1 - right);
    odds.right_per_wrong = (float)(right / (1 - right));
    return odds;
}

/* With the pair's own ln(1 − right), this makes ln(right · probability / share + 1 − right). */
float odds_of_guess(const Odds *odds, const Transcript *transcript, Guess guess) {
    return log1pf(odds->right_per_wrong * guess.probability / (float)transcript->shares[guess.letter]);
}
