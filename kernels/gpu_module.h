/* The CUDA back end is a module that is opened on demand, so that one build starts at once on any machine. */
#pragma once

#include "kernels/device.h"

typedef enum { PRECISION_AUTO, PRECISION_FP32, PRECISION_BF16 } Precision;

typedef struct {
    int local_rank; /* chooses among the visible GPUs */
    Precision precision;
    bool deterministic;
    double timeout_seconds; /* for any wait; 0 is none */
} GpuOptions;

/* NULL, with the cause, if there is no usable GPU. */
Device *gpu_open(GpuOptions options, Error *error);

/* What the module exports, as `w2v_gpu_module`. It calls back into the program for base/ and the arena. */
typedef struct {
    const char *version;
    size_t device_size;
    Device *(*open)(GpuOptions options, Error *error);
} GpuModule;
