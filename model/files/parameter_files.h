/* Flat buffers on the host, to and from files with transformers' names and layouts. */
#pragma once

#include "model/formats/safetensors.h"
#include "model/parameters.h"

/* One flat buffer. Its tensors are named prefix + the parameter's name. */
typedef struct {
    const char *prefix;
    float *flat;
    bool lacks_hidden_matrices;
} FlatSection;

static inline bool is_in_section(FlatSection section, const ParameterEntry *entry) {
    return !(section.lacks_hidden_matrices && entry->is_hidden_matrix);
}

bool write_parameter_file(const char *path, const Parameters *parameters, const FlatSection *sections,
                          int64_t count, Error *error);
bool read_parameter_file(const char *path, const Parameters *parameters, const FlatSection *sections,
                         int64_t count, Error *error);

/* One tensor: to a file as fp32, and from a stored tensor of its shape. */
void put_parameter(FileWriter *writer, const ParameterEntry *entry, const float *flat);
void place_parameter(const ParameterEntry *entry, const StoredTensor *stored, float *flat);
