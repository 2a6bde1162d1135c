#include "src/pretrained.h"

#include "base/log.h"

#include <stdlib.h>

bool pretrained_open(const char *path, Pretrained *model, Error *error) {
    *model = (Pretrained){.normalize_epsilon = 1e-5, .trained_here = true, .has_objective = true};
    if (!find_model_folder(path, &model->path, error) ||
        !checkpoint_open(model->path, VERIFY_MODEL, &model->state, error))
        return false;
    model->config = model->state.settings.model;
    model->normalize = model->state.settings.data.normalize;
    return true;
}

void pretrained_close(Pretrained *model) {
    free(model->path);
    *model = (Pretrained){0};
}

bool pretrained_read(const Pretrained *model, const Parameters *parameters, uint64_t seed, float *flat,
                     Error *error) {
    (void)seed; /* a checkpoint lacks nothing */
    return checkpoint_read_weights(model->path, parameters, flat, error);
}

void pretrained_describe(const Pretrained *model) {
    log_info("loaded   every tensor of %s", model->path);
}
