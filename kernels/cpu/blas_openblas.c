#include "kernels/cpu/blas.h"

#include "kernels/cpu/cpu.h"

#include <cblas.h>

void blas_start(void) {
    /* The OpenMP build would pass this on to our threads, and stays serial inside them anyway. */
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        openblas_set_num_threads(1);
}

Phrase blas_version(void) {
    return phrase("%s", openblas_get_config());
}

const char *blas_name(void) {
    return "OpenBLAS";
}

static blasint extent(int64_t value) {
    REQUIRE(value == (blasint)value);
    return (blasint)value;
}

void blas_multiply(Tensor c, Factor a, Factor b, float scale, bool accumulate) {
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, extent(c.rows), extent(c.cols),
                extent(a.transposed ? a.matrix.rows : a.matrix.cols), scale, a.matrix.data,
                extent(a.matrix.stride), b.matrix.data, extent(b.matrix.stride), accumulate ? 1 : 0, c.data,
                extent(c.stride));
}

bool blas_has_bf16(void) {
    return false;
}

bool blas_uses_amx(void) {
    return false;
}

void blas_multiply_bf16(Tensor c, Tensor a, const float *panels) {
    (void)c, (void)a, (void)panels;
    REQUIRE(blas_has_bf16());
}
