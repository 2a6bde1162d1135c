/* Values recorded from fairseq. tests/data/README.md describes the files. */
#pragma once

#include "model/files/parameter_files.h"
#include "src/settings/settings.h"

typedef struct {
    Safetensors file;
    Settings settings;
    int64_t updates, micro_batches;
    bool training, padded;
} Fixture;

/* The paths of the fixtures in $W2V_FIXTURES, or else of the project's own. There is at least one. */
StringList list_fixtures(void);

void fixture_open(Fixture *fixture, const char *path);

/* These fail the test if the tensor is missing. The caller frees the values. */
StoredTensor fixture_tensor(const Fixture *fixture, const char *format, ...) PRINTF_LIKE(2);
double *stored_values(StoredTensor tensor);

/* The tensors named prefix + parameter, as a flat buffer. */
float *fixture_parameters(const Fixture *fixture, const char *prefix, const Parameters *parameters);
