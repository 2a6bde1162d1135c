/* The named tensors of a model: those of one safetensors or torch file, or of all the shards in an index. */
#pragma once

#include "model/formats/safetensors.h"
#include "model/formats/torch_file.h"

typedef struct {
    char *path;
    Safetensors safetensors; /* either this, */
    MappedFile mapped;       /* or these */
    TorchFile torch;
} WeightFile;

typedef struct {
    const char *name;
    StoredTensor stored; /* a torch file's has no bytes yet */
    WeightFile *file;
    const PickleValue *pickled;
} NamedTensor;

typedef struct {
    WeightFile *files;
    int64_t file_count;
    NamedTensor *items;
    int64_t count, capacity;
} TensorSet;

/* The content decides the format, except that an index is named *.json. Close it even if this fails. */
bool tensor_set_open(const char *path, TensorSet *set, Error *error);
void tensor_set_close(TensorSet *set);

/* With its bytes, which are valid until the next call. */
bool load_tensor(const NamedTensor *tensor, StoredTensor *stored, Error *error);

/* For a tensor that has been copied: its file then takes no memory. */
void release_tensor(const NamedTensor *tensor);
