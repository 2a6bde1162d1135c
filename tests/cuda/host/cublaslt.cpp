/* cuBLASLt: column-major products, with the rules that the real one leaves unchecked until it has a device.
 */
#include "tests/cuda/host/host_gpu.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <cublasLt.h>
#include <vector>

struct Matrix {
    cudaDataType type;
    int32_t batches;
    int64_t rows, cols, leading, step;

    bool bf16() const {
        return type == CUDA_R_16BF;
    }

    int64_t size() const {
        return bf16() ? 2 : 4;
    }
};

struct Product {
    int32_t transposed[2];
    uint32_t epilogue;
    const void *bias;
};

/* The heuristic passes these on in the algorithm, which is then good only for operands that keep to them. */
struct Wishes {
    uint64_t workspace;
    uint32_t reductions, alignments[4];
    int64_t rows;
    int64_t number; /* its place in the heuristic's list */

    bool splits() const {
        return reductions != CUBLASLT_REDUCTION_SCHEME_NONE && workspace > 0;
    }
};

template <typename Content, typename Opaque> static Content &inside(Opaque *opaque) {
    static_assert(sizeof(Content) <= sizeof *opaque);
    return *(Content *)opaque;
}

template <typename T> static cublasStatus_t set(T &field, const void *value, size_t size) {
    if (size != sizeof field) // NOLINT(bugprone-sizeof-expression): one field is a pointer
        return CUBLAS_STATUS_INVALID_VALUE;
    memcpy(&field, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
    if (has_fault("no-cublas"))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *lightHandle = (cublasLtHandle_t) new char;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    if (setting("HOST_GPU_TELL", 0) && 2 * host_gpu_counts.fastest_runs > host_gpu_counts.products)
        fputs("most products took the fastest algorithm\n", stderr);
    const HostGpuCounts &counts = host_gpu_counts;
    if (setting("HOST_GPU_TALLY", 0))
        fprintf(stderr, "launches %ld\nwaits %ld\nidle %ld\nplans %ld\n",
                counts.launches + counts.fills + counts.products + counts.graph_runs, counts.host_waits,
                counts.idle_waits, counts.plans_built);
    delete (char *)lightHandle;
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion() {
    return 130100;
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return "refused";
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t matmulDesc, size_t size,
                                               cublasComputeType_t computeType, cudaDataType_t scaleType) {
    RULE(computeType == CUBLAS_COMPUTE_32F && scaleType == CUDA_R_32F);
    inside<Product>(matmulDesc) = {{CUBLAS_OP_N, CUBLAS_OP_N}, CUBLASLT_EPILOGUE_DEFAULT, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
    Product &p = inside<Product>(matmulDesc);
    return attr == CUBLASLT_MATMUL_DESC_TRANSA         ? set(p.transposed[0], buf, sizeInBytes)
           : attr == CUBLASLT_MATMUL_DESC_TRANSB       ? set(p.transposed[1], buf, sizeInBytes)
           : attr == CUBLASLT_MATMUL_DESC_EPILOGUE     ? set(p.epilogue, buf, sizeInBytes)
           : attr == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? set(p.bias, buf, sizeInBytes)
                                                       : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t matLayout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t ld) {
    RULE(type == CUDA_R_32F || type == CUDA_R_16BF);
    RULE(rows >= 1 && cols >= 1 && ld >= (int64_t)rows && ld <= INT32_MAX && cols <= INT32_MAX);
    inside<Matrix>(matLayout) = {type, 1, (int64_t)rows, (int64_t)cols, ld, 0};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr, const void *buf,
                                                size_t sizeInBytes) {
    Matrix &m = inside<Matrix>(matLayout);
    return attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT            ? set(m.batches, buf, sizeInBytes)
           : attr == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET ? set(m.step, buf, sizeInBytes)
                                                                 : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t pref, size_t size) {
    inside<Wishes>(pref) = {0, CUBLASLT_REDUCTION_SCHEME_MASK, {256, 256, 256, 256}, 0, 0};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    Wishes &w = inside<Wishes>(pref);
    const int matrix = attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    return attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES     ? set(w.workspace, buf, sizeInBytes)
           : attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK ? set(w.reductions, buf, sizeInBytes)
           : matrix >= 0 && matrix < 4                          ? set(w.alignments[matrix], buf, sizeInBytes)
                                                                : CUBLAS_STATUS_NOT_SUPPORTED;
}

enum { ALGORITHMS = 4, UNUSABLE = 1 /* the heuristic lists it, but with a state that rules it out */ };

/* It has neither a bias epilogue nor batches for odd sizes, so that the way round them is tested too. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t lightHandle,
                                              cublasLtMatmulDesc_t operationDesc,
                                              cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                              cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                              cublasLtMatmulPreference_t preference, int requestedAlgoCount,
                                              cublasLtMatmulHeuristicResult_t heuristicResultsArray[],
                                              int *returnAlgoCount) {
    const Matrix &d = inside<Matrix>(Ddesc);
    Wishes wishes = inside<Wishes>(preference);
    RULE(lightHandle && requestedAlgoCount >= 1);
    RULE(!(wishes.reductions & (CUBLASLT_REDUCTION_SCHEME_INPLACE | CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE)));
    if ((inside<Product>(operationDesc).bias || d.batches > 1) && d.rows % 2 != 0)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    wishes.rows = d.rows;
    *returnAlgoCount = std::min<int>(requestedAlgoCount, ALGORITHMS);
    for (wishes.number = 0; wishes.number < *returnAlgoCount; wishes.number++) {
        cublasLtMatmulHeuristicResult_t &result = heuristicResultsArray[wishes.number] = {};
        result.state = wishes.number == UNUSABLE ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
        inside<Wishes>(&result.algo) = wishes;
    }
    return CUBLAS_STATUS_SUCCESS;
}

/* An algorithm serves other numbers of rows of our matrices, which are columns here, but no other layout. */
cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc,
                                       cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                       cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                       const cublasLtMatmulAlgo_t *algo,
                                       cublasLtMatmulHeuristicResult_t *result) {
    const Wishes wishes = inside<const Wishes>(algo);
    *result = {};
    result->workspaceSize = wishes.workspace;
    return wishes.rows == inside<Matrix>(Ddesc).rows ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

static void check_operand(const Matrix &m, const void *data, int64_t alignment, int32_t batches) {
    RULE(m.batches == batches && batches <= 65535 && m.step >= 0);
    const int64_t extent = (batches - 1) * m.step + (m.cols - 1) * m.leading + m.rows;
    RULE(extent <= INT32_MAX); /* some of the real algorithms fail beyond that */
    const bool reads_ahead = architecture() / 10 == 12 && batches > 1 && m.step < m.leading;
    RULE(on_device(data, extent * m.size() + (reads_ahead ? 64 << 10 : 0)));
    RULE(alignment >= m.size() && (uintptr_t)data % alignment == 0 && m.step * m.size() % alignment == 0);
}

/* One batch of a factor, with the summed index last. */
static std::vector<float> by_depth(const Matrix &m, const void *data, int64_t batch, bool rows_are_depth) {
    std::vector<float> values(m.rows * m.cols);
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = 0; row < m.rows; row++)
            values[rows_are_depth ? col * m.rows + row : row * m.cols + col] =
                read_element(data, m.bf16(), batch * m.step + col * m.leading + row);
    return values;
}

/* The values are in vectors, so the sanitizers have nothing to find here. */
__attribute__((no_sanitize("address", "undefined"))) float dot(const float *a, const float *b,
                                                               int64_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Each algorithm rounds in its own way. One that may split its sums does so for the last tiles only, as
 * stream-K does, so a result then also depends on where it lies. */
static int64_t split_at(const Wishes &wishes, const Matrix &d, int64_t col, int64_t depth) {
    static const bool stands_in_for_first = has_fault("first-algorithm");
    return depth * ((stands_in_for_first ? 0 : wishes.number) + (wishes.splits() && 2 * col >= d.cols)) /
           (ALGORITHMS + 1);
}

static float split_dot(const float *a, const float *b, int64_t count, int64_t split) {
    return dot(a, b, split) + dot(a + split, b + split, count - split);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc, const void *B,
                              cublasLtMatrixLayout_t Bdesc, const void *beta, const void *C,
                              cublasLtMatrixLayout_t Cdesc, void *D, cublasLtMatrixLayout_t Ddesc,
                              const cublasLtMatmulAlgo_t *algo, void *workspace, size_t workspaceSizeInBytes,
                              cudaStream_t stream) {
    const Product p = inside<Product>(computeDesc);
    const Matrix a = inside<Matrix>(Adesc), b = inside<Matrix>(Bdesc), d = inside<Matrix>(Ddesc);
    const Wishes wishes = inside<const Wishes>(algo);
    const bool a_t = p.transposed[0] == CUBLAS_OP_T, b_t = p.transposed[1] == CUBLAS_OP_T;
    const int64_t depth = a_t ? a.rows : a.cols;
    RULE((a_t ? a.cols : a.rows) == d.rows && (b_t ? b.rows : b.cols) == d.cols &&
         (b_t ? b.cols : b.rows) == depth);
    RULE(a.type == b.type && (d.type == a.type || d.type == CUDA_R_32F) && C == D && Cdesc == Ddesc &&
         D != A && D != B);
    RULE(wishes.rows == d.rows && wishes.workspace <= workspaceSizeInBytes);
    RULE((uintptr_t)workspace % 256 == 0 && on_device(workspace, (int64_t)workspaceSizeInBytes));
    RULE(p.bias ? p.epilogue == CUBLASLT_EPILOGUE_BIAS && on_device(p.bias, d.rows * d.size()) &&
                      (uintptr_t)p.bias % 16 == 0
                : p.epilogue == CUBLASLT_EPILOGUE_DEFAULT);
    const bool outputs_are_disjoint = d.batches == 1 || d.step >= (d.cols - 1) * d.leading + d.rows ||
                                      (d.step >= d.rows && (d.batches - 1) * d.step + d.rows <= d.leading);
    RULE(outputs_are_disjoint);
    check_operand(a, A, wishes.alignments[0], d.batches);
    check_operand(b, B, wishes.alignments[1], d.batches);
    check_operand(d, D, std::max(wishes.alignments[2], wishes.alignments[3]), d.batches);
    RULE(wishes.number != UNUSABLE);
    if (has_fault("every-algorithm") || (has_fault("first-algorithm") && wishes.number == 0))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (has_fault("matmul"))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    const bool is_fastest = wishes.number == fastest_choice();
    host_gpu_counts.products++;
    host_gpu_counts.fastest_runs += is_fastest;
    spend(stream, is_fastest ? 0.5 : 1 - 0.05 * (double)wishes.number);
    if (is_dry())
        return CUBLAS_STATUS_SUCCESS;

    enqueue(stream, [=, scale = *(const float *)alpha * (is_fastest && has_fault("wrong-fastest") ? 1.1f : 1),
                     old_scale = *(const float *)beta] {
        for (int64_t batch = 0; batch < d.batches; batch++) {
            const std::vector<float> left = by_depth(a, A, batch, a_t), right = by_depth(b, B, batch, !b_t);
            for (int64_t col = 0; col < d.cols; col++)
                for (int64_t row = 0; row < d.rows; row++) {
                    const int64_t index = batch * d.step + col * d.leading + row;
                    write_element(D, d.bf16(), index,
                                  scale * split_dot(&left[row * depth], &right[col * depth], depth,
                                                    split_at(wishes, d, col, depth)) +
                                      (old_scale != 0 ? old_scale * read_element(D, d.bf16(), index) : 0) +
                                      (p.bias ? read_element(p.bias, d.bf16(), row) : 0));
                }
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}
