/* Joining micro-batches in one pass must not change the experiment. Every dropout and layerdrop is on, and
 * the micro-batches differ in shape. */
#pragma once

#include "kernels/device.h"

/* The totals and the gradient of an update of 8 micro-batches, taken 1, 3 and 8 at a time. For both
 * objectives and both styles of network, with and without recomputation. Closes the device. */
void expect_joined_gradients_agree(Device *device, double limit);

/* In a workspace. `train` is a command line of w2v-train that makes 3 updates of 24 micro-batches. Sharded on
 * 3 ranks, it must go as it does one micro-batch at a time, and resume exactly. */
void expect_joined_runs_agree(const char *train);

/* Writes pretrain.ini and finetune.ini, for such a command line. */
void write_joining_configs(void);
