#include "src/selftest/checks.h"

#include "base/alloc.h"
#include "kernels/op_errors.h"

#include <stdlib.h>

static double *features_of(Model *model, const Pass *pass) {
    model_begin(model, pass);
    return tensor_values(model->device, extractor_forward(pass, &model->extractor, NULL));
}

double kept_features_error(const Case *test, const Settings *settings, Device *device) {
    Rig rig = case_rig(test, settings, device);
    const Pass pass = case_pass(test, settings, &rig, 0);
    const int64_t frames = frame_count(&settings->model, test->samples), width = settings->model.conv_dim;
    Tensor memory = rig_tensor(&rig, device->compute_type, test->clips, frames * width, NULL);
    KeptFeatures *kept = NEW(KeptFeatures, test->clips);
    for (int64_t clip = 0; clip < test->clips; clip++)
        kept[clip].memory = tensor_rows(memory, clip, 1).data;
    pass.batches.items->kept = kept;
    double *fresh = features_of(rig.model, &pass);
    for (int64_t clip = 0; clip < test->clips; clip++)
        kept[clip].is_filled = clip % 5 == 0;
    double *mixed = features_of(rig.model, &pass);
    const double error = error_of_rows(mixed, fresh, tensor_count(memory), width);
    free(fresh);
    free(mixed);
    free(kept);
    tensor_destroy(device, &memory);
    rig_destroy(&rig);
    return error;
}
