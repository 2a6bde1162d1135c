/* The device and the threads that this rank works with. */
#pragma once

#include "dist/cores.h"
#include "kernels/device.h"
#include "src/settings/settings.h"

typedef struct {
    Device *device;
    char reason[512];         /* why it is the CPU, or a GPU's software */
    bool has_idle_card;       /* it is the CPU, though there is a GPU and the user did not rule it out */
    char selftest[512];       /* how a GPU has fared in it */
    bool chose_cpu_precision; /* it is the CPU, and the user named no precision */
    bool has_slow_precision;  /* it is the CPU, and the user named one that gains nothing there */
    Cores cores;
    int64_t threads, workers;
} Hardware;

/* Collective. */
bool hardware_open(Hardware *hardware, const Settings *settings, Error *error);
void hardware_close(Hardware *hardware);

/* These change only a CPU's precision, and only if the user named none. They come before any model is made.
 */
void prefer_fp32_on_cpu(Hardware *hardware);
void resume_precision(Hardware *hardware, Precision before);

/* For training, which must not go on for weeks on a CPU by mistake. */
bool refuse_idle_card(const Hardware *hardware, Error *error);

/* Not collective. Opens the same GPU anew. */
void hardware_reopen_gpu(Hardware *hardware, GpuOptions options);

GpuOptions gpu_options(const RunSettings *run);

void describe_device(const Hardware *hardware);

/* Once the model is planned: who computes attention and the positional convolution. Silent on the CPU. */
void describe_kernels(const Device *device);
const char *op_path_name(const OpPath *path);

/* A CPU device in fp32, with this rank's threads. */
Device *open_host_device(const Hardware *hardware);
