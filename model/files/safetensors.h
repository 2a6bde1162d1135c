/* The safetensors format: an 8-byte length, a JSON header, and the tensors' bytes, little-endian. */
#pragma once

#include "base/durable.h"
#include "base/files.h"
#include "base/json.h"

enum { MAX_STORED_RANK = 8 };

typedef enum {
    STORED_F32,
    STORED_F16,
    STORED_BF16,
    STORED_F64,
    STORED_I64,
    STORED_I32,
    STORED_I16,
    STORED_U8,
    STORED_TYPE_COUNT
} StoredType;

/* A dense tensor in a file. Its bytes need not be aligned. */
typedef struct {
    StoredType type;
    int64_t shape[MAX_STORED_RANK], rank, count;
    const uint8_t *bytes;
} StoredTensor;

/* Element `index`, whatever the type. */
double stored_value(const StoredTensor *tensor, int64_t index);

/* Such as "[768, 48, 128]". */
Label describe_shape(const int64_t *shape, int64_t rank);

typedef struct {
    char *path;
    MappedFile file;
    json_t *header;
    int64_t data_start;
} Safetensors;

bool safetensors_open(const char *path, Safetensors *file, Error *error);
void safetensors_close(Safetensors *file);
bool safetensors_has(const Safetensors *file, const char *name);
bool safetensors_get(const Safetensors *file, const char *name, StoredTensor *tensor, Error *error);

/* To write: declare every fp32 tensor, begin, put their bytes in the same order, and commit the writer. */
typedef struct {
    json_t *header;
    int64_t size;
} SafetensorsPlan;

void safetensors_declare(SafetensorsPlan *plan, const char *name, const int64_t *shape, int64_t rank);
FileWriter safetensors_begin(SafetensorsPlan *plan, const char *path);
