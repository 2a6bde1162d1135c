/* What the factors of matrix multiplications are rounded to. A device never has PRECISION_AUTO. */
#pragma once

typedef enum { PRECISION_AUTO, PRECISION_FP32, PRECISION_BF16, PRECISION_INT8, PRECISION_COUNT } Precision;

static inline const char *precision_name(Precision precision) {
    static const char *const names[PRECISION_COUNT] = {"auto", "fp32", "bf16", "int8"};
    return names[precision];
}
