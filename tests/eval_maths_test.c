/* CTC, effective rank and error rates, against values recorded from PyTorch, NumPy and jiwer; and the fitting
 * of a head. */
#include "base/alloc.h"
#include "base/edits.h"
#include "base/json.h"
#include "base/text.h"
#include "kernels/cpu/cpu.h"
#include "src/eval/maths/effective_rank.h"
#include "src/eval/probe/fit.h"
#include "src/recognition/aligned_view.h"
#include "src/recognition/bootstrap.h"
#include "src/recognition/error_rates.h"

#include <criterion/criterion.h>
#include <math.h>

static json_t *recorded;

static void read_recorded(void) {
    Error error;
    cr_assert(json_read_object(SOURCE_DIR "/tests/data/measures.json", &recorded, &error), "%s",
              error.message);
}

static void free_recorded(void) {
    json_decref(recorded);
}

TestSuite(eval_maths, .init = read_recorded, .fini = free_recorded);

static json_t *cases(const char *kind) {
    cr_assert(json_array_size(json_object_get(recorded, kind)) > 0);
    return json_object_get(recorded, kind);
}

static double number(const json_t *object, const char *key) {
    cr_assert(json_is_number(json_object_get(object, key)), "%s", key);
    return json_number_value(json_object_get(object, key));
}

/* The minimal standard generator. */
static int64_t draw_below(int64_t *state, int64_t count) {
    *state = *state * 48271 % 2147483647;
    return *state % count;
}

/* Thousandths from −1 to 1. */
static float *noise(int64_t count, int64_t state) {
    float *values = NEW(float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(draw_below(&state, 2001) - 1000) / 1000;
    return values;
}

/* The last case has a probability of e^−10655, far under what a double holds. */
Test(eval_maths, ctc_loss_and_gradient_are_pytorchs) {
    size_t index, i;
    json_t *test, *item;
    Device *host = cpu_open(1, cpu_best_level());
    json_array_foreach (cases("ctc"), index, test) {
        const int64_t frames = number(test, "frames"), classes = number(test, "classes");
        float *logits = noise(frames * classes, number(test, "seed"));
        for (int64_t j = 0; j < frames * classes; j++) {
            logits[j] *= (float)number(test, "scale");
            logits[j] += j % classes == CTC_BLANK ? (float)number(test, "blank_bonus") : 0;
        }
        Targets targets = {NEW(int32_t, frames)};
        json_array_foreach (json_object_get(test, "targets"), i, item)
            targets.items[targets.count++] = json_integer_value(item);
        float *gradient = NEW(float, frames *classes);
        const double loss = ctc_loss(host, tensor_at(logits, TYPE_F32, frames, classes), targets,
                                     tensor_at(gradient, TYPE_F32, frames, classes));
        cr_expect(fabs(loss / number(test, "loss") - 1) < 1e-6, "case %zu: %.10g", index, loss);
        json_array_foreach (json_object_get(test, "gradient"), i, item)
            cr_expect(fabs(gradient[i * (size_t)number(test, "gradient_step")] - json_number_value(item)) <
                          1e-5,
                      "case %zu, element %zu", index, i);
        double norm = 0;
        for (int64_t j = 0; j < frames * classes; j++)
            norm = hypot(norm, gradient[j]);
        cr_expect(fabs(norm / number(test, "gradient_norm") - 1) < 1e-6, "case %zu: %.10g", index, norm);
        free(targets.items);
        free(logits);
        free(gradient);
    }
    device_close(host);
}

/* Each row is a running sum of noise that shrinks from column to column, so the singular values spread
 * widely. */
Test(eval_maths, effective_rank_is_that_of_numpys_singular_values) {
    size_t index;
    json_t *test;
    json_array_foreach (cases("rank"), index, test) {
        const int64_t rows = number(test, "rows"), width = number(test, "width");
        float *values = noise(rows * width, number(test, "seed"));
        for (float *row = values; row < values + rows * width; row += width) {
            float scale = 1, sum = 0;
            for (int64_t j = 0; j < width; j++) {
                sum += row[j] * scale;
                row[j] = sum + (float)number(test, "offset");
                scale *= (float)number(test, "decay");
            }
        }
        double *gram = NEW(double, width *width);
        add_to_gram(gram, values, 3, width);
        add_to_gram(gram, values + 3 * width, rows - 3, width);
        const double rank = effective_rank(gram, width);
        cr_expect(fabs(rank / number(test, "rank") - 1) < 1e-5, "case %zu: %.10g", index, rank);
        free(gram);
        free(values);
    }
}

Test(eval_maths, effective_rank_at_its_limits) {
    cr_expect_float_eq(effective_rank((double[]){4, 0, 0, 0, 4, 0, 0, 0, 4}, 3), 3, 1e-12);
    cr_expect_eq(effective_rank((double[9]){0}, 3), 0);
    cr_expect(isnan(effective_rank((double[]){1, 0, NAN, NAN}, 2)));
}

/* Fits 96 rows of 48 features, far from standard, to two classes that the first feature gives, or that
 * nothing does. Returns the mean margin of the right class on the same rows. */
static double fitted_margin(bool learnable) {
    enum { ROWS = 96, WIDTH = 48 };
    float *values = noise((int64_t)ROWS * WIDTH, 1), *coins = noise(ROWS, 2), features[ROWS * WIDTH];
    int32_t labels[ROWS];
    Example items[ROWS];
    for (int64_t row = 0; row < ROWS; row++) {
        labels[row] = 1 + (coins[row] > 0);
        items[row] = (Example){{row, row + 1}, {&labels[row], 1}};
        values[row * WIDTH] = learnable ? 2 * (float)labels[row] : values[row * WIDTH];
    }
    for (int i = 0; i < ROWS * WIDTH; i++)
        features[i] = values[i] = 100 + 20 * values[i];
    float weight[3][WIDTH], bias[3];
    Device *host = cpu_open(1, cpu_best_level());
    fit_head(host, &(LinearHead){3, weight[0], bias}, features, WIDTH, &(Examples){items, ROWS, ROWS});
    double margin = 0;
    for (int row = 0; row < ROWS; row++) {
        const int right = labels[row], wrong = 3 - right;
        margin += bias[right] - bias[wrong];
        for (int i = 0; i < WIDTH; i++)
            margin += (weight[right][i] - weight[wrong][i]) * values[row * WIDTH + i];
    }
    device_close(host);
    free(values);
    free(coins);
    return margin / ROWS;
}

Test(eval_maths, a_head_is_sure_of_a_rule_and_does_not_learn_noise_by_heart) {
    cr_expect(fitted_margin(true) > 5, "%g", fitted_margin(true));
    cr_expect(fitted_margin(false) < 0.5, "%g", fitted_margin(false));
}

Test(eval_maths, error_rates_are_jiwers) {
    ErrorCounts pooled = {0};
    size_t index;
    json_t *test;
    json_array_foreach (cases("errors"), index, test) {
        const ErrorCounts counts = count_errors(json_string_value(json_object_get(test, "reference")),
                                                json_string_value(json_object_get(test, "answer")));
        cr_expect_float_eq(error_rate(counts, RATE_WER), number(test, "wer"), 1e-12, "case %zu", index);
        cr_expect_float_eq(error_rate(counts, RATE_CER), number(test, "cer"), 1e-12, "case %zu", index);
        add_error_counts(&pooled, counts);
    }
    cr_expect_float_eq(error_rate(pooled, RATE_WER), number(json_array_get(cases("pooled"), 0), "wer"),
                       1e-12);
    cr_expect_float_eq(error_rate(pooled, RATE_CER), number(json_array_get(cases("pooled"), 0), "cer"),
                       1e-12);
}

/* Words of one letter. */
static char *random_words(const json_t *test, int64_t *state) {
    const int64_t fewest = number(test, "fewest_words"), most = number(test, "most_words");
    Text text = {0};
    for (int64_t left = fewest + draw_below(state, most - fewest + 1); left > 0; left--)
        text_append(&text, "%c%s", 'a' + (int)draw_below(state, number(test, "letters")),
                    left > 1 ? " " : "");
    return text.chars;
}

/* With so few letters, many alignments are equally short. The last pair is long enough to be cut in two. */
Test(eval_maths, the_kinds_of_errors_are_jiwers) {
    size_t index;
    json_t *test;
    json_array_foreach (cases("kinds"), index, test) {
        ErrorCounts sum = {0};
        for (int64_t state = number(test, "seed"); sum.clips < number(test, "pairs");) {
            char *reference = random_words(test, &state), *answer = random_words(test, &state);
            add_error_counts(&sum, count_errors(reference, answer));
            free(reference);
            free(answer);
        }
        cr_expect(sum.substitutions == number(test, "substitutions") &&
                      sum.deletions == number(test, "deletions") &&
                      sum.insertions == number(test, "insertions"),
                  "case %zu has %ld, %ld and %ld", index, sum.substitutions, sum.deletions, sum.insertions);
        cr_expect_eq(sum.word_errors, sum.substitutions + sum.deletions + sum.insertions);
        cr_expect_eq(sum.character_errors, number(test, "character_errors"), "case %zu", index);
    }
}

static int64_t plain_distance(const char *a, const char *b) {
    const int64_t size = (int64_t)strlen(b);
    int64_t *row = NEW(int64_t, size + 1);
    for (int64_t j = 0; j <= size; j++)
        row[j] = j;
    for (; *a; a++)
        for (int64_t j = 1, diagonal = row[0]++; j <= size; j++) {
            const int64_t cost = min64(min64(row[j], row[j - 1]) + 1, diagonal + (*a != b[j - 1]));
            diagonal = row[j];
            row[j] = cost;
        }
    const int64_t distance = row[size];
    free(row);
    return distance;
}

/* Long runs are dropped or added too, which take the best path far from the diagonal. */
Test(eval_maths, edit_distances_are_those_of_the_plain_table) {
    for (int64_t pair = 0, state = 1; pair < 200; pair++) {
        Text a = {0}, b = {0};
        text_put(&a, "", 0);
        text_put(&b, "", 0);
        for (int64_t runs = draw_below(&state, 12); runs > 0; runs--)
            for (int64_t side = draw_below(&state, 6), left = draw_below(&state, 130); left > 0; left--) {
                const char *letter = &"abcd"[draw_below(&state, 4)];
                text_put(&a, letter, side != 0);
                text_put(&b, draw_below(&state, 10) ? letter : "e", side != 1);
            }
        const Alignment alignment = align_texts(a.chars, b.chars, BY_CHARACTER);
        int64_t edits = 0;
        for (int64_t i = 0; i < alignment.count; i++)
            edits += alignment.steps[i] != EDIT_NONE;
        const int64_t expected = plain_distance(a.chars, b.chars);
        cr_expect(fewest_edits(a.chars, b.chars, BY_CHARACTER).count == expected && edits == expected,
                  "pair %ld", pair);
        free(alignment.steps);
        free(a.chars);
        free(b.chars);
    }
}

/* Half of 100 clips are wholly wrong, so a resample's rate is binomial, with quantiles of 0.40 and 0.60.
 * Drawing words instead of clips would give 0.47 and 0.53. */
Test(eval_maths, the_interval_is_that_of_drawing_whole_clips) {
    ErrorCounts clips[100];
    for (int i = 0; i < 100; i++)
        clips[i] = (ErrorCounts){.word_errors = i % 2 * 10, .words = 10};
    const RateInterval interval = error_intervals(clips, 100).of[RATE_WER];
    cr_expect(interval.low == 0.4 && interval.high == 0.6, "%g to %g", interval.low, interval.high);
    cr_expect(isnan(error_intervals(clips, 1).of[RATE_WER].low));
}

Test(eval_maths, the_interval_does_not_depend_on_the_order_of_the_clips) {
    ErrorCounts clips[20], reversed[20];
    for (int64_t i = 0, state = 1; i < 20; i++) {
        const int64_t words = 1 + draw_below(&state, 30);
        clips[i] = reversed[19 - i] = (ErrorCounts){.word_errors = draw_below(&state, words), .words = words};
    }
    const RateInterval a = error_intervals(clips, 20).of[RATE_WER],
                       b = error_intervals(reversed, 20).of[RATE_WER];
    cr_expect(a.low < a.high && a.low == b.low && a.high == b.high);
}

static void expect_view(const char *reference, const char *answer, const char *expected) {
    json_t *pairs = aligned_words(reference, answer);
    char *view = aligned_view(pairs, NULL);
    cr_expect_str_eq(view, expected, "\n%s", view);
    free(view);
    json_decref(pairs);
}

Test(eval_maths, the_aligned_view_keeps_its_columns_and_shows_only_errors) {
    expect_view("the \u4eca\u65e5 cat sat down %s", "\u4eca\u65e5 \u010d sat down all %s",
                "  reference  the \u4eca\u65e5 cat sat down *** %s\n"
                "  answer     *** \u4eca\u65e5 \u010d   sat down all %s\n"
                "             D        S            I\n");
    expect_view("a b", "", "  reference  a b\n  answer     * *\n             D D\n");
    char *reference = format_string("%080d %080d %080d", 1, 2, 3),
         *answer = format_string("%080d %080d x", 1, 2),
         *view = format_string("  ...\n  reference  %080d\n  answer     x\n             S\n", 3);
    expect_view(reference, answer, view);
    free(reference);
    free(answer);
    free(view);
}
