#include "kernels/cpu/blas.h"

#include "base/alloc.h"
#include "kernels/cpu/cpu.h"

#include <dnnl.h>
#include <malloc.h>
#include <omp.h>
#include <string.h>

/* oneDNN allocates its packing buffers in every call. Keep them in the heap, or each call faults its
 * pages in again. */
void blas_start(void) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

Phrase blas_version(void) {
    const dnnl_version_t *version = dnnl_version();
    return phrase("oneDNN %d.%d.%d", version->major, version->minor, version->patch);
}

const char *blas_name(void) {
    return "oneDNN";
}

static void check(dnnl_status_t status) {
    if (status != dnnl_success)
        fatal("oneDNN could not multiply two matrices (status %d)", (int)status);
}

void blas_multiply(Tensor c, Factor a, Factor b, float scale, bool accumulate) {
    check(dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', c.rows, c.cols,
                     a.transposed ? a.matrix.rows : a.matrix.cols, scale, a.matrix.data, a.matrix.stride,
                     b.matrix.data, b.matrix.stride, accumulate ? 1 : 0, c.data, c.stride));
}

/* ---- bf16, through the matmul primitive ---- */

enum { LEFT, RIGHT, RESULT, MATRIX_COUNT };

typedef struct {
    int64_t rows, cols, words;
} MatmulShape;

typedef struct {
    MatmulShape shape;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t matrices[MATRIX_COUNT];
} Matmul;

/* Each thread keeps what it has made for as long as it lives: a few hundred shapes at the most. */
static _Thread_local struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    Matmul *items;
    int64_t count, capacity;
} matmuls;

/* Version 3 hides the descriptors that version 2 leaves to the caller. The panels are the library's own
 * layout. */
static dnnl_primitive_desc_t describe_matmul(MatmulShape s) {
    if (!matmuls.engine) {
        check(dnnl_engine_create(&matmuls.engine, dnnl_cpu, 0));
        check(dnnl_stream_create(&matmuls.stream, matmuls.engine, dnnl_stream_default_flags));
    }
    const dnnl_dims_t left = {s.rows, 2 * s.words}, right = {2 * s.words, s.cols}, result = {s.rows, s.cols};
    dnnl_memory_desc_t a, b, c;
    dnnl_primitive_desc_t description;
#if DNNL_VERSION_MAJOR >= 3
    check(dnnl_memory_desc_create_with_tag(&a, 2, left, dnnl_bf16, dnnl_ab));
    check(dnnl_memory_desc_create_with_tag(&b, 2, right, dnnl_bf16, dnnl_BA16a64b2a));
    check(dnnl_memory_desc_create_with_tag(&c, 2, result, dnnl_f32, dnnl_ab));
    check(dnnl_matmul_primitive_desc_create(&description, matmuls.engine, a, b, NULL, c, NULL));
    dnnl_memory_desc_destroy(a);
    dnnl_memory_desc_destroy(b);
    dnnl_memory_desc_destroy(c);
#else
    dnnl_matmul_desc_t matmul;
    check(dnnl_memory_desc_init_by_tag(&a, 2, left, dnnl_bf16, dnnl_ab));
    check(dnnl_memory_desc_init_by_tag(&b, 2, right, dnnl_bf16, dnnl_BA16a64b2a));
    check(dnnl_memory_desc_init_by_tag(&c, 2, result, dnnl_f32, dnnl_ab));
    check(dnnl_matmul_desc_init(&matmul, &a, &b, NULL, &c));
    check(dnnl_primitive_desc_create(&description, &matmul, NULL, matmuls.engine, NULL));
#endif
    return description;
}

static Matmul make_matmul(MatmulShape shape) {
    static const dnnl_query_t queries[MATRIX_COUNT] = {dnnl_query_src_md, dnnl_query_weights_md,
                                                       dnnl_query_dst_md};
    omp_set_num_threads(1); /* so that the library plans for one; this ends with the parallel region */
    Matmul matmul = {shape, .matrices = {{DNNL_ARG_SRC}, {DNNL_ARG_WEIGHTS}, {DNNL_ARG_DST}}};
    dnnl_primitive_desc_t description = describe_matmul(shape);
    check(dnnl_primitive_create(&matmul.primitive, description));
    for (int i = 0; i < MATRIX_COUNT; i++)
        check(dnnl_memory_create(&matmul.matrices[i].memory,
                                 dnnl_primitive_desc_query_md(description, queries[i], 0), matmuls.engine,
                                 DNNL_MEMORY_NONE));
    dnnl_primitive_desc_destroy(description);
    return matmul;
}

static const Matmul *find_matmul(MatmulShape shape) {
    for (int64_t i = 0; i < matmuls.count; i++)
        if (memcmp(&matmuls.items[i].shape, &shape, sizeof shape) == 0)
            return &matmuls.items[i];
    APPEND(&matmuls, make_matmul(shape));
    return &matmuls.items[matmuls.count - 1];
}

bool blas_has_bf16(void) {
    return true;
}

/* The version and the system decide too, so the library is asked which kernel it would take. */
bool blas_uses_amx(void) {
    const char *kernel;
    dnnl_primitive_desc_t description = describe_matmul((MatmulShape){96, 256, 384});
    check(dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, &kernel));
    const bool is_amx = strstr(kernel, "amx") != NULL;
    dnnl_primitive_desc_destroy(description);
    return is_amx;
}

void blas_multiply_bf16(Tensor c, Tensor a, const float *panels) {
    const Matmul *matmul = find_matmul((MatmulShape){c.rows, c.cols, a.cols});
    void *const data[MATRIX_COUNT] = {a.data, (void *)(uintptr_t)panels, c.data};
    for (int i = 0; i < MATRIX_COUNT; i++)
        check(dnnl_memory_set_data_handle(matmul->matrices[i].memory, data[i]));
    check(dnnl_primitive_execute(matmul->primitive, matmuls.stream, MATRIX_COUNT, matmul->matrices));
    check(dnnl_stream_wait(matmuls.stream));
}
