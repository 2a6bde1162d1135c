/* Values recorded from fairseq. tests/data/README.md describes the files. */
#pragma once

#include "model/files/parameter_files.h"
#include "model/model.h"
#include "src/settings/settings.h"

typedef struct {
    Safetensors file;
    Settings settings;
    int64_t updates, micro_batches;
    bool training, padded;
} Fixture;

/* The paths of the fixtures in $W2V_FIXTURES or $W2V_CTC_FIXTURES, or else of the project's own. There is at
 * least one. */
StringList list_fixtures(const char *objective);

void fixture_open(Fixture *fixture, const char *path, const char *objective);

/* These fail the test if the tensor is missing. The caller frees the values. */
StoredTensor fixture_tensor(const Fixture *fixture, const char *format, ...) PRINTF_LIKE(2);
double *stored_values(StoredTensor tensor);

/* The tensors named prefix + parameter, as a flat buffer. */
float *fixture_parameters(const Fixture *fixture, const char *prefix, const Parameters *parameters);

/* ---- Comparing. Errors are relative, over a whole tensor. ---- */

/* In bf16 only these two are compared, and the gradient as one vector. */
#define BF16_LOSS_LIMIT 0.01
#define BF16_GRADIENT_LIMIT 0.05

void expect_within(const Fixture *fixture, const char *what, double error, double limit);
void expect_value(const Fixture *fixture, const char *name, int64_t index, double found, double limit);

typedef struct {
    double relative;
    double shift_only; /* absolute, for a bias whose true gradient is zero */
} Limits;

/* Compares scale·flat − start with the tensors under `prefix`, less start. `start` may be NULL. */
void expect_parameters(const Fixture *fixture, const Model *model, const char *prefix, Tensor flat,
                       double scale, const float *start, Limits limits);
