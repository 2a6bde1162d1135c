/* Models and batches that between them reach every op, in every way that it is called. */
#pragma once

#include "src/selftest/rig.h"

typedef struct {
    const char *name;
    const char *settings; /* space-separated section.key=value, on top of the defaults */
    int64_t clips, samples;
    bool suits_cudnn; /* it should have engines for these sizes */
    bool full_size;
    int64_t classes;       /* of a case with labels */
    int64_t other_samples; /* if set, every second batch has two clips of this length */
} Case;

extern const Case CASES[];
extern const int64_t CASE_COUNT;

/* In bf16 without attention dropout, for which cuDNN draws its own mask. */
void case_settings(const Case *test, const Device *subject, Settings *settings);

/* With weights that are disturbed, so that no gain is 1 and no bias 0. */
Rig case_rig(const Case *test, const Settings *settings, Device *device);

/* Batch number `index` of the case, and a shape that covers it. */
BatchShape case_shape(const Case *test, const ModelConfig *config, int64_t index);
void case_batch(const Case *test, const Settings *settings, int64_t index, HostBatch *batch);

/* Pass number `index` of an update of two, for training, and not yet run. */
enum { CASE_PASSES = 2 };
Pass case_pass(const Case *test, const Settings *settings, Rig *rig, int64_t index);

/* That update, then a scoring pass on a shorter clip, and the hidden states of a few packed clips. */
void exercise_case(const Case *test, const Settings *settings, Rig *rig);
