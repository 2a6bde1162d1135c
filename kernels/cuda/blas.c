/* Matrix products with cuBLASLt. It is column-major, where a row-major matrix reads as its transpose, so it
 * is asked for cᵀ = bᵀ·aᵀ: our b is its A, and our a its B. */
#include "kernels/cuda/blas.h"

#include "base/alloc.h"

#include <cublasLt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CACHE_SLOTS = 1 << 14, FALLBACKS = 3, CANDIDATES = 8 };
enum { LT_A, LT_B, LT_C, MATRICES };

typedef struct {
    int64_t type, rows, cols, leading, step, alignment;
} Matrix;

/* All that decides the algorithm. It has no padding, so it is hashed and compared as memory. */
typedef struct {
    Matrix matrices[MATRICES];
    int64_t transposed[2], batches;
    int64_t bias_alignment; /* 0 with no bias */
    int64_t is_unsplit;     /* one block of threads sums each result, so all are summed in the same order */
} Problem;

typedef cublasLtMatmulAlgo_t Algorithm;

/* The fastest for a family of problems. */
typedef struct {
    Problem family;
    bool is_set;
    Algorithm algorithm;
} Timed;

typedef struct {
    Problem problem;                     /* batches is 0 in an empty slot */
    Algorithm algorithms[1 + FALLBACKS]; /* the timed one, if there is one, and then the heuristic's */
    bool has_fallbacks;                  /* the heuristic has been asked */
    int count, refused;                  /* the first `refused` of them failed to start */
} Choice;

struct Blas {
    cublasLtHandle_t handle;
    void *workspace;
    Timed *timed;
    int64_t timed_count, timed_capacity;
    int64_t choice_count;
    Choice choices[CACHE_SLOTS];
};

static void check_blas(cublasStatus_t status, const char *call) {
    if (status != CUBLAS_STATUS_SUCCESS)
        fatal("%s: %s. This is cuBLASLt %zu; another version, or run.precision=fp32, takes other kernels",
              call, cublasLtGetStatusString(status), blas_version());
}
#define BLAS(call) check_blas(call, #call)

/* Whether cuBLASLt turned a call down before it ran anything, so that another way may be tried. */
static bool is_refusal(cublasStatus_t status) {
    return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE ||
           status == CUBLAS_STATUS_ARCH_MISMATCH;
}

size_t blas_version(void) {
    return cublasLtGetVersion();
}

bool blas_open(Gpu *gpu, Error *error) {
    Blas *blas = gpu->blas = NEW(Blas, 1);
    const cublasStatus_t status = cublasLtCreate(&blas->handle);
    if (status != CUBLAS_STATUS_SUCCESS) {
        blas->handle = NULL;
        return FAIL(error, "cuBLASLt cannot start: %s", cublasLtGetStatusString(status));
    }
    blas->workspace = gpu->device.runtime.allocate(&gpu->device, BLAS_WORKSPACE_BYTES);
    return blas->workspace || FAIL(error, "the GPU's memory is already full");
}

void blas_close(Gpu *gpu) {
    if (gpu->blas->workspace)
        gpu->device.runtime.release(&gpu->device, gpu->blas->workspace);
    if (gpu->blas->handle)
        BLAS(cublasLtDestroy(gpu->blas->handle));
    free(gpu->blas->timed);
    free(gpu->blas);
}

/* The alignment is the largest power of two, up to 256, that divides the address of every row. */
static Matrix matrix_of(Tensor tensor, int64_t step) {
    const uint64_t bits =
        (uintptr_t)tensor.data | (uint64_t)((tensor.stride | step) * type_size(tensor.type)) | 256;
    return (Matrix){tensor.type == TYPE_BF16 ? CUDA_R_16BF : CUDA_R_32F,
                    tensor.cols,
                    tensor.rows,
                    tensor.stride,
                    step,
                    (int64_t)(bits & (~bits + 1))};
}

static Problem problem_of(const GemmOp *op) {
    return (Problem){
        {matrix_of(op->b, op->b_step), matrix_of(op->a, op->a_step), matrix_of(op->c, op->c_step)},
        {op->transpose_b, op->transpose_a},
        gemm_batches(op),
        tensor_present(op->bias) ? matrix_of(op->bias, 0).alignment : 0,
        op->independent_rows};
}

/* The problem whose algorithm serves the op. Independent rows get one algorithm, however many they and their
 * batches are. */
static Problem deciding_problem(const GemmOp *op) {
    enum { USUAL_ROWS = 1 << 15, USUAL_BATCHES = 128 };
    GemmOp usual = *op;
    if (op->independent_rows) {
        REQUIRE(!op->transpose_a);
        usual.c.rows = usual.a.rows = USUAL_ROWS;
        usual.batches = op->c_step ? USUAL_BATCHES : 1;
    }
    return problem_of(&usual);
}

/* Masks, layerdrop and mixed buckets give ever new numbers of rows. Those within an eighth or so share one
 * timing. */
static Problem family_of(Problem problem) {
    for (Matrix *matrix = problem.matrices; matrix < problem.matrices + MATRICES; matrix++) {
        int64_t step = 1;
        while (16 * step < matrix->cols)
            step *= 2;
        matrix->cols = round_up(matrix->cols, step);
    }
    return problem;
}

/* These live on the stack, so a product allocates nothing. */
typedef struct {
    cublasLtMatmulDescOpaque_t product;
    cublasLtMatrixLayoutOpaque_t layouts[MATRICES];
} Descriptors;

static void describe(Descriptors *d, const Problem *problem, const void *bias) {
    BLAS(cublasLtMatmulDescInit(&d->product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    for (int i = LT_A; i <= LT_B; i++) {
        const int32_t operation = problem->transposed[i] ? CUBLAS_OP_T : CUBLAS_OP_N;
        BLAS(cublasLtMatmulDescSetAttribute(
            &d->product, i == LT_A ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB, &operation,
            sizeof operation));
    }
    if (bias) {
        const uint32_t epilogue = CUBLASLT_EPILOGUE_BIAS;
        BLAS(cublasLtMatmulDescSetAttribute(&d->product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue,
                                            sizeof epilogue));
        BLAS(cublasLtMatmulDescSetAttribute(&d->product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias,
                                            sizeof bias));
    }
    const int32_t batches = (int32_t)problem->batches;
    for (int i = 0; i < MATRICES; i++) {
        const Matrix *m = &problem->matrices[i];
        cublasLtMatrixLayout_t layout = &d->layouts[i];
        BLAS(cublasLtMatrixLayoutInit(layout, (cudaDataType)m->type, (uint64_t)m->rows, (uint64_t)m->cols,
                                      m->leading));
        if (batches == 1)
            continue;
        BLAS(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches,
                                              sizeof batches));
        BLAS(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &m->step,
                                              sizeof m->step));
    }
}

static uint64_t workspace_for(const Problem *problem) {
    return problem->is_unsplit ? 0 : BLAS_WORKSPACE_BYTES;
}

/* Returns how many it found, the best first. */
static int ask_heuristic(const Blas *blas, const Problem *problem, const void *bias, int wanted,
                         Algorithm *algorithms) {
    Descriptors d;
    describe(&d, problem, bias);
    /* A split product is summed in fp32, in a fixed order; never in the output's type or in place. */
    const struct {
        cublasLtMatmulPreferenceAttributes_t name;
        uint32_t value;
    } wishes[] = {
        {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         problem->is_unsplit ? CUBLASLT_REDUCTION_SCHEME_NONE : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, (uint32_t)problem->matrices[LT_A].alignment},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, (uint32_t)problem->matrices[LT_B].alignment},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, (uint32_t)problem->matrices[LT_C].alignment},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, (uint32_t)problem->matrices[LT_C].alignment},
    };
    const uint64_t workspace = workspace_for(problem);
    cublasLtMatmulPreferenceOpaque_t preference;
    BLAS(cublasLtMatmulPreferenceInit(&preference));
    BLAS(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &workspace, sizeof workspace));
    for (int64_t i = 0; i < COUNT_OF(wishes); i++)
        BLAS(cublasLtMatmulPreferenceSetAttribute(&preference, wishes[i].name, &wishes[i].value,
                                                  sizeof wishes[i].value));

    cublasLtMatmulHeuristicResult_t results[CANDIDATES];
    int found = 0, usable = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        blas->handle, &d.product, &d.layouts[LT_A], &d.layouts[LT_B], &d.layouts[LT_C], &d.layouts[LT_C],
        &preference, wanted, results, &found);
    if (is_refusal(status))
        return 0;
    check_blas(status, "cublasLtMatmulAlgoGetHeuristic");
    for (int i = 0; i < found; i++)
        if (results[i].state == CUBLAS_STATUS_SUCCESS)
            algorithms[usable++] = results[i].algo;
    return usable;
}

static bool suits(const Blas *blas, const Problem *problem, const void *bias, const Algorithm *algorithm) {
    Descriptors d;
    describe(&d, problem, bias);
    cublasLtMatmulHeuristicResult_t result;
    return cublasLtMatmulAlgoCheck(blas->handle, &d.product, &d.layouts[LT_A], &d.layouts[LT_B],
                                   &d.layouts[LT_C], &d.layouts[LT_C], algorithm,
                                   &result) == CUBLAS_STATUS_SUCCESS &&
           result.workspaceSize <= workspace_for(problem);
}

static Timed *find_timed(const Blas *blas, const Problem *problem) {
    const Problem family = family_of(*problem);
    for (int64_t i = 0; i < blas->timed_count; i++)
        if (memcmp(&blas->timed[i].family, &family, sizeof family) == 0)
            return &blas->timed[i];
    return NULL;
}

static Choice new_choice(const Blas *blas, const Problem *problem, const void *bias) {
    const Timed *timed = find_timed(blas, problem);
    Choice choice = {.problem = *problem};
    if (timed && timed->is_set && suits(blas, problem, bias, &timed->algorithm))
        choice.algorithms[choice.count++] = timed->algorithm;
    return choice;
}

static void forget_choices(Blas *blas) {
    for (int64_t slot = 0; blas->choice_count > 0; slot++) {
        blas->choice_count -= blas->choices[slot].problem.batches > 0;
        blas->choices[slot].problem.batches = 0;
    }
}

static Choice *choice_for(Blas *blas, const Problem *problem, const void *bias) {
    if (blas->choice_count > CACHE_SLOTS / 2)
        forget_choices(blas);
    uint64_t words[sizeof *problem / sizeof(uint64_t)], hash = 0;
    memcpy(words, problem, sizeof words);
    for (int64_t i = 0; i < COUNT_OF(words); i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * 0x9e3779b97f4a7c15;
    for (uint64_t slot = hash >> 40;; slot++) {
        Choice *choice = &blas->choices[slot % CACHE_SLOTS];
        if (choice->problem.batches == 0) {
            *choice = new_choice(blas, problem, bias);
            blas->choice_count++;
        }
        if (memcmp(&choice->problem, problem, sizeof *problem) == 0)
            return choice;
    }
}

/* The heuristic takes longer than a launch, so it is asked only where no timed algorithm serves. */
static const Algorithm *best_left(const Blas *blas, Choice *choice, const void *bias) {
    if (choice->refused == choice->count && !choice->has_fallbacks) {
        choice->count +=
            ask_heuristic(blas, &choice->problem, bias, FALLBACKS, choice->algorithms + choice->count);
        choice->has_fallbacks = true;
    }
    return choice->refused < choice->count ? &choice->algorithms[choice->refused] : NULL;
}

bool blas_multiply(Gpu *gpu, const GemmOp *op) {
    Blas *blas = gpu->blas;
    const Problem problem = problem_of(op), deciding = deciding_problem(op);
    Descriptors d;
    describe(&d, &problem, op->bias.data);
    Choice *choice = choice_for(blas, &deciding, op->bias.data);
    const float alpha = gemm_scale(op), beta = op->accumulate ? 1 : 0;
    for (const Algorithm *algorithm; (algorithm = best_left(blas, choice, op->bias.data));
         choice->refused++) {
        const cublasStatus_t status = cublasLtMatmul(
            blas->handle, &d.product, &alpha, op->b.data, &d.layouts[LT_A], op->a.data, &d.layouts[LT_B],
            &beta, op->c.data, &d.layouts[LT_C], op->c.data, &d.layouts[LT_C], algorithm, blas->workspace,
            workspace_for(&problem), gpu->streams[STREAM_COMPUTE]);
        if (is_refusal(status))
            continue;
        if (status != CUBLAS_STATUS_SUCCESS && gpu->device.is_on_trial)
            snprintf(gpu->device.failure, sizeof gpu->device.failure, "cublasLtMatmul: %s",
                     cublasLtGetStatusString(status));
        else
            check_blas(status, "cublasLtMatmul");
        return true;
    }
    return false;
}

/* ---- Timed algorithms. The manual allows storing one as its bytes, for the same version of the library.
 * ---- */

enum { WORD_DIGITS = 16 };

static StringList list_algorithms(Device *device, const Question *question) {
    const GemmOp *op = question->op;
    const Problem problem = deciding_problem(op);
    Algorithm algorithms[CANDIDATES];
    const int count = ask_heuristic(((Gpu *)device)->blas, &problem, op->bias.data, CANDIDATES, algorithms);
    StringList answers = {0};
    for (int i = 1; i < count; i++) {
        Text text = {0};
        for (int64_t word = 0; word < COUNT_OF(algorithms[i].data); word++)
            text_append(&text, "%0*" PRIx64, WORD_DIGITS, algorithms[i].data[word]);
        string_list_take(&answers, text.chars);
    }
    return answers;
}

static bool parse_algorithm(const char *text, Algorithm *algorithm) {
    const size_t digits = 2 * sizeof algorithm->data;
    if (strlen(text) != digits || strspn(text, "0123456789abcdef") != digits)
        return false;
    for (int64_t word = 0; word < COUNT_OF(algorithm->data); word++) {
        char own[WORD_DIGITS + 1] = "";
        memcpy(own, text + word * WORD_DIGITS, WORD_DIGITS);
        algorithm->data[word] = strtoull(own, NULL, 16);
    }
    return true;
}

static bool adopt_algorithm(Device *device, const Question *question, const char *answer) {
    Blas *blas = ((Gpu *)device)->blas;
    const Problem problem = deciding_problem(question->op);
    Timed adopted = {family_of(problem), *answer != '\0'}, *timed = find_timed(blas, &problem);
    if (adopted.is_set && !parse_algorithm(answer, &adopted.algorithm))
        return false;
    if (!timed) {
        RESERVE(blas->timed, blas->timed_capacity, blas->timed_count + 1);
        timed = &blas->timed[blas->timed_count++];
    }
    *timed = adopted;
    forget_choices(blas);
    return true;
}

void ask_about_product(Gpu *gpu, const GemmOp *op) {
    const QuestionListener listener = gpu->device.questions;
    if (!listener.call)
        return;
    const Problem family = family_of(deciding_problem(op));
    Text name = {0};
    text_append(&name, "gemm %c%c x%" PRId64 " bias@%" PRId64 "%s", op->transpose_a ? 'T' : 'N',
                op->transpose_b ? 'T' : 'N', family.batches, family.bias_alignment,
                family.is_unsplit ? " unsplit" : "");
    const int order[] = {LT_C, LT_B, LT_A}; /* our c, a and b */
    for (int i = 0; i < MATRICES; i++) {
        const Matrix *m = &family.matrices[order[i]];
        text_append(&name, ", %s %" PRId64 "x%" PRId64 "/%" PRId64 "+%" PRId64 "@%" PRId64,
                    m->type == CUDA_R_16BF ? "bf16" : "fp32", m->cols, m->rows, m->leading, m->step,
                    m->alignment);
    }
    Question question = {
        .kind = OP_gemm, .op = op, .list_answers = list_algorithms, .adopt = adopt_algorithm};
    snprintf(question.name, sizeof question.name, "%s", name.chars);
    free(name.chars);
    listener.call(listener.context, &question);
}
