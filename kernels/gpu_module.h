/* The CUDA back end is a module that is opened on demand, so that one build starts at once on any machine. */
#pragma once

#include "kernels/device.h"

/* What cuDNN may be used for, of attention and the positional convolution. The bits are the parts left out.
 */
typedef enum { USE_CUDNN_ALL, USE_CUDNN_CONV, USE_CUDNN_ATTENTION, USE_CUDNN_NONE } CudnnUse;

static inline bool cudnn_may_attend(CudnnUse use) {
    return !(use & USE_CUDNN_CONV);
}

static inline bool cudnn_may_convolve(CudnnUse use) {
    return !(use & USE_CUDNN_ATTENTION);
}

typedef struct {
    int local_rank; /* chooses among the visible GPUs */
    Precision precision;
    bool deterministic;
    double timeout_seconds; /* for any wait; 0 is none */
    CudnnUse cudnn;
    bool cudnn_failed; /* the self-test has ruled out the rest, not the user */
} GpuOptions;

/* NULL, with the cause, if there is no usable GPU. */
Device *gpu_open(GpuOptions options, Error *error);

/* Whether this process has been given an NVIDIA card, usable or not. */
bool gpu_is_present(void);

/* What the module exports, as `w2v_gpu_module`. It calls back into the program for base/ and the arena. */
typedef struct {
    const char *version;
    size_t device_size;
    Device *(*open)(GpuOptions options, Error *error);
    bool (*has_card)(void);
} GpuModule;
