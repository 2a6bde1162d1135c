#include "tests/support/op_checks.h"

#include "base/alloc.h"
#include "kernels/op_tensors.h"
#include "tests/reference/reference.h"

#include <criterion/criterion.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define is_poisoned __asan_address_is_poisoned
#else
#define is_poisoned(address) true
#endif

/* Tensors lie side by side in the arena, where AddressSanitizer sees no bounds. So while an op runs, the word
 * after each of its tensors is poisoned, unless it belongs to another of them. */
typedef struct {
    Observer observer;
    Observer *inner;
    Device *device;
    char *posts[MAX_OP_TENSORS];
    int64_t post_count;
} Fence;

static char *end_of(OpTensor t) {
    return (char *)t.tensor->data + round_up(t.extent * type_size(t.tensor->type), 8);
}

static void raise_fence(Observer *observer, OpKind kind, const void *op) {
    Fence *fence = (Fence *)observer;
    fence->inner->before(fence->inner, kind, op);
    AnyOp copy = copy_op(kind, op);
    OpTensor tensors[MAX_OP_TENSORS];
    const int64_t count = kind == OP_gemm ? 0 : list_op_tensors(kind, &copy, tensors);
    for (int64_t i = 0; i < count; i++) {
        char *post = end_of(tensors[i]);
        bool is_free = !is_poisoned(post);
        for (int64_t j = 0; j < count; j++)
            is_free = is_free && (post < (char *)tensors[j].tensor->data || post >= end_of(tensors[j]));
        if (is_free) {
            ASAN_POISON_MEMORY_REGION(post, 8);
            fence->posts[fence->post_count++] = post;
        }
    }
}

static void lower_fence(Observer *observer, OpKind kind, const void *op) {
    Fence *fence = (Fence *)observer;
    fence->device->runtime.finish(fence->device, STREAM_COMPUTE);
    for (; fence->post_count > 0; fence->post_count--)
        ASAN_UNPOISON_MEMORY_REGION(fence->posts[fence->post_count - 1], 8);
    fence->inner->after(fence->inner, kind, op);
}

Tensor tensor_holding(Device *device, DataType type, int64_t rows, int64_t cols, const void *values) {
    Tensor tensor;
    Error error;
    cr_assert(tensor_create(device, type, rows, cols, &tensor, &error), "%s", error.message);
    if (values)
        tensor_write(device, tensor, values);
    return tensor;
}

Tensor noise_tensor(Device *device, DataType type, int64_t rows, int64_t cols) {
    static int64_t calls;
    float *values = NEW(float, rows *cols);
    random_fill_uniform(values, rows * cols, random_stream((RandomKey){0}, RANDOM_TEST_DATA, calls++), -1, 1);
    Tensor floats = tensor_holding(device, TYPE_F32, rows, cols, values);
    const Tensor tensor = tensor_holding(device, type, rows, cols, NULL);
    op_convert(device, &(ConvertOp){.output = tensor, .input = floats});
    tensor_destroy(device, &floats);
    free(values);
    return tensor;
}

void expect_findings_within_limit(const Device *device, const char *what,
                                  const OpFinding findings[OP_COUNT]) {
    for (int op = 0; op < OP_COUNT; op++)
        cr_expect(findings[op].error <= op_error_limit(device->precision), "%s, %s: %s.%s is off by %g",
                  device->description, what, OP_NAMES[op], findings[op].tensor, findings[op].error);
}

void expect_attention_is_right(Device *device, float dropout) {
    device->poisons_scratch = true;
    const AttentionErrors errors = check_attention(device, dropout);
    cr_expect(errors.results <= op_error_limit(device->precision), "attention is off by %g", errors.results);
    cr_expect(errors.dropped_share <= DROPPED_SHARE_LIMIT, "attention.dropout is off by %g",
              errors.dropped_share);
    cr_expect(errors.overlap <= OVERLAP_LIMIT, "attention.masks is off by %g", errors.overlap);
}

void expect_ctc_is_right(Device *device, CtcSizes sizes) {
    Device *reference = reference_open();
    device->poisons_scratch = true;
    const CtcErrors errors = check_ctc(sizes, device, reference);
    cr_expect(errors.results <= op_error_limit(device->precision), "ctc is off by %g", errors.results);
    cr_expect(errors.scoring == 0, "ctc.scoring is off by %g", errors.scoring);
    device_close(reference);
}

/* A model that has diverged must not pass for a clip without an alignment, which would be left out. */
static void expect_ctc_to_show_divergence(Device *device) {
    enum { FRAMES = 4, CLASSES = 3 };
    for (int place = 0; place < 2 * FRAMES * CLASSES; place++) {
        float logits[FRAMES * CLASSES] = {0};
        logits[place / 2] = place % 2 ? NAN : INFINITY;
        CtcOp op = {.d_logits = tensor_holding(device, device->compute_type, FRAMES, CLASSES, NULL),
                    .logits = tensor_holding(device, TYPE_F32, FRAMES, CLASSES, logits),
                    .labels = tensor_holding(device, TYPE_I32, 1, 1, (int32_t[]){1}),
                    .label_counts = tensor_holding(device, TYPE_I32, 1, 1, (int32_t[]){1}),
                    .totals = tensor_holding(device, TYPE_F64, 1, CTC_TOTALS, NULL)};
        op_ctc(device, &op);
        double *gradient = tensor_values(device, op.d_logits), sum = 0;
        for (int i = 0; i < FRAMES * CLASSES; i++)
            sum += gradient[i];
        double totals[CTC_TOTALS];
        tensor_read(device, totals, op.totals);
        cr_expect(isnan(sum) && isnan(totals[CTC_LOSS]), "%s hides %g at %d", device->description,
                  logits[place / 2], place / 2);
        free(gradient);
        Tensor *tensors[] = {&op.d_logits, &op.logits, &op.labels, &op.label_counts, &op.totals};
        for (int64_t i = 0; i < COUNT_OF(tensors); i++)
            tensor_destroy(device, tensors[i]);
    }
}

/* Frame 0 ties with one negative, 1 with both, 2 is highest, and 3 ties only with a negative that has its
 * code. */
static void expect_ties_to_be_wrong(Device *device) {
    enum { FRAMES = 4, NEGATIVES = 2, CLIP_FRAMES = 9 };
    const float cosines[FRAMES][FRAMES] = {{1, 1, 0, 0}, {0, 0, 0, 0}, {0, 0, 1, 0}, {0, 0, 1, 1}};
    const int32_t codes[FRAMES] = {0, 1, 2, 2},
                  negatives[FRAMES][NEGATIVES] = {{1, 2}, {0, 2}, {0, 1}, {0, 2}};
    InfoNceOp op = {.cosines = tensor_holding(device, TYPE_F32, FRAMES, FRAMES, cosines),
                    .codes = tensor_holding(device, TYPE_I32, FRAMES, 1, codes),
                    .masked = {1, FRAMES, FRAMES},
                    .clip_frames = CLIP_FRAMES,
                    .negatives = {NEGATIVES},
                    .temperature = 0.1f,
                    .totals =
                        tensor_holding(device, TYPE_F64, 1, INFO_NCE_TOTALS, (double[INFO_NCE_TOTALS]){0}),
                    .given_negatives = tensor_holding(device, TYPE_I32, FRAMES, NEGATIVES, negatives)};
    Error error;
    device->planning = true;
    op_info_nce(device, &op);
    device->planning = false;
    cr_assert(device->runtime.commit_plans(device, &error), "%s", error.message);
    op_info_nce(device, &op);
    double totals[INFO_NCE_TOTALS];
    tensor_read(device, totals, op.totals);
    cr_expect_eq(totals[INFO_NCE_CORRECT], 2, "%s: %g are correct", device->description,
                 totals[INFO_NCE_CORRECT]);
    cr_expect_eq(totals[INFO_NCE_CLIP_FRAMES], CLIP_FRAMES);
    tensor_destroy(device, &op.cosines);
    tensor_destroy(device, &op.codes);
    tensor_destroy(device, &op.totals);
    tensor_destroy(device, &op.given_negatives);
}

/* More rows and columns than a GPU's block has, an offset far above the rest, and NaN in the padding. */
static void expect_centring_is_right(Device *device, Device *reference) {
    enum { CLIPS = 3, FRAMES = 70, WIDTH = 75, ROWS = CLIPS * FRAMES };
    const int32_t lengths[CLIPS] = {FRAMES, 1, 33};
    static float values[ROWS][WIDTH];
    random_fill_uniform(*values, (int64_t)ROWS * WIDTH, random_stream((RandomKey){0}, RANDOM_TEST_DATA, 0), 7,
                        9);
    for (int64_t row = 0; row < ROWS; row++)
        values[row][0] = row % FRAMES < lengths[row / FRAMES] ? values[row][0] : NAN;
    Tensor floats = tensor_holding(device, TYPE_F32, ROWS, WIDTH, values);
    CentreOp op = {.output = noise_tensor(device, device->compute_type, ROWS, WIDTH),
                   .input = tensor_holding(device, device->compute_type, ROWS, WIDTH, NULL),
                   .clips = CLIPS,
                   .lengths = tensor_holding(device, TYPE_I32, 1, CLIPS, lengths)};
    op_convert(device, &(ConvertOp){.output = op.input, .input = floats});
    OpFinding findings[OP_COUNT] = {0};
    Mirror *mirror = mirror_start(device, reference);
    op_centre(device, &op);
    mirror_stop(mirror, findings);
    expect_findings_within_limit(device, "centring", findings);
    Tensor *tensors[] = {&floats, &op.output, &op.input, &op.lengths};
    for (int64_t i = 0; i < COUNT_OF(tensors); i++)
        tensor_destroy(device, tensors[i]);
}

/* Of more classes than a warp takes at once. Frame 0 has a tie, 1 a NaN, 2 only NaN, and 3 a last class that
 * is sure. */
static void expect_the_first_best_token(Device *device) {
    enum { FRAMES = 4, CLASSES = 301 };
    float logits[FRAMES][CLASSES] = {
        {[20] = 90, [21] = 90, [257] = 90, [276] = 90}, {NAN, [9] = 1}, {0}, {[CLASSES - 1] = 90}};
    for (int i = 0; i < CLASSES; i++)
        logits[2][i] = NAN;
    const float expected[FRAMES][BEST_COLS] = {{20, 0.25f}, {9, NAN}, {0, NAN}, {CLASSES - 1, 1}};
    BestTokensOp op = {.best = tensor_holding(device, TYPE_F32, FRAMES, BEST_COLS, NULL),
                       .logits = tensor_holding(device, TYPE_F32, FRAMES, CLASSES, logits)};
    op_best_tokens(device, &op);
    float found[FRAMES][BEST_COLS];
    tensor_read(device, found, op.best);
    for (int frame = 0; frame < FRAMES; frame++)
        for (int col = 0; col < BEST_COLS; col++)
            cr_expect(same_value(found[frame][col], expected[frame][col]), "%s: frame %d has %g",
                      device->description, frame, found[frame][col]);
    tensor_destroy(device, &op.best);
    tensor_destroy(device, &op.logits);
}

void expect_ops_match_references(Device *device) {
    Device *reference = reference_open();
    device->poisons_scratch = true;
    int64_t calls[OP_COUNT] = {0};
    for (const Case *test = CASES; test < CASES + CASE_COUNT; test++) {
        if (test->full_size)
            continue;
        Settings settings;
        case_settings(test, device, &settings);
        Rig rig = case_rig(test, &settings, device);
        OpFinding findings[OP_COUNT] = {0};
        Mirror *mirror = mirror_start(device, reference);
        Fence fence = {{raise_fence, lower_fence}, device->observer, device};
        device->observer = &fence.observer;
        exercise_case(test, &settings, &rig);
        mirror_stop(mirror, findings);
        rig_destroy(&rig);
        expect_findings_within_limit(device, test->name, findings);
        for (int op = 0; op < OP_COUNT; op++)
            calls[op] += findings[op].calls;
    }
    for (int op = 0; op < OP_COUNT; op++)
        cr_expect(calls[op] > 0 || (device->compute_type == TYPE_F32 && op == OP_centre) || op == OP_convert,
                  "no case reaches %s", OP_NAMES[op]);
    expect_centring_is_right(device, reference);
    expect_the_first_best_token(reference);
    expect_the_first_best_token(device);
    expect_ctc_is_right(device, CTC_OF_EVERY_KIND);
    expect_ctc_to_show_divergence(device);
    expect_ties_to_be_wrong(reference);
    expect_ties_to_be_wrong(device);
    device_close(reference);
    device_close(device);
}
