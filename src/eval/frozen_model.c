#include "src/eval/frozen_model.h"

#include "base/alloc.h"
#include "dist/world.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"
#include "model/packed_weights.h"
#include "src/selftest/first_use.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SEED = 1 };

/* The ranks may find different checkpoints of a run that is training. */
bool open_on_all_ranks(const char *path, Pretrained *source, Error *error) {
    while (world_agree(pretrained_open(path, source, error), error)) {
        int64_t leaders = source->update;
        world_broadcast(&leaders, sizeof leaders);
        int64_t differing = source->update != leaders;
        world_sum_integers(&differing, 1);
        if (differing == 0)
            return true;
        pretrained_close(source);
    }
    return false;
}

bool frozen_open(FrozenModel *frozen, const Request *request, Error *error) {
    *frozen = (FrozenModel){0};
    if (!open_on_all_ranks(request->paths[0], &frozen->source, error))
        return false;
    const ModelConfig *config = &frozen->source.config;
    const int64_t state = request->layer == AUTO ? config->encoder_layers : request->layer;
    if (state > config->encoder_layers)
        return FAIL(error, "--layer is %" PRId64 ", but those of %s go from 0 to %" PRId64, state,
                    request->paths[0], config->encoder_layers);
    const double window = request->window == AUTO ? DEFAULT_WINDOW_SECONDS : request->window;
    frozen->inference = (Inference){
        .normalize = frozen->source.normalize,
        .window_frames = max64(frame_count(config, seconds_to_samples(window)), 1),
        .states = request->output == OUTPUT_ALL_LAYERS ? all_states(config) : (Range){state, state + 1},
        .scores_frames = request->command == COMMAND_TRANSCRIBE || request->output == OUTPUT_LOGITS ||
                         request->output == OUTPUT_CODES,
        .width = config->encoder_embed_dim};
    if (!open_checked_hardware(&frozen->hardware, &request->settings, error))
        return false;
    if (request->command == COMMAND_FEATURES) /* other programs go on computing with them */
        prefer_fp32_on_cpu(&frozen->hardware);
    return true;
}

void frozen_expect(FrozenModel *frozen, const Recordings *recordings) {
    for (int64_t i = 0; i < recordings->count; i++)
        frozen->longest = max64(frozen->longest, usable_length(recordings, i));
}

bool frozen_load(FrozenModel *frozen, Error *error) {
    const ModelConfig *config = &frozen->source.config;
    describe_device(&frozen->hardware);
    Inference *inference = &frozen->inference;
    inference->model = model_create(config, frozen->hardware.device);
    inference->workers = frozen->hardware.workers;
    const int64_t samples = min64(frozen->longest, window_capacity(config, inference->window_frames));
    if (inference->scores_frames)
        inference->width = plan_frame_scores(inference->model, samples);
    else
        plan_hidden_states(inference->model, samples);
    describe_kernels(frozen->hardware.device);
    return world_agree(load_weights(inference->model, &frozen->source, error), error);
}

void frozen_close(FrozenModel *frozen) {
    model_destroy(frozen->inference.model);
    hardware_close(&frozen->hardware);
    pretrained_close(&frozen->source);
}

/* Without a source they are drawn. On the host they go straight into their place, so that they are never in
 * memory twice. */
static bool set_weights(Model *model, const Pretrained *source, Error *error) {
    const Parameters *parameters = &model->parameters;
    float *copy = model->device->is_host ? NULL : NEW(float, parameters->length);
    float *flat = copy ? copy : parameters->master.data;
    bool ok = true;
    for (int64_t i = 0; ok && i < parameters->entry_count; i++) {
        if (source)
            ok = pretrained_read_entry(source, parameters, i, SEED, flat, error);
        else
            parameter_draw(parameters, i, SEED, flat);
        ok = ok && pack_entry(model, &parameters->entries[i], error);
    }
    if (ok && copy)
        tensor_write(model->device, parameters->master, copy);
    if (ok)
        parameters_round(parameters, model->device, parameters->length);
    free(copy);
    return ok;
}

bool load_weights(Model *model, const Pretrained *source, Error *error) {
    return model_allocate(model, error) && set_weights(model, source, error);
}

bool draw_weights(Model *model, Error *error) {
    return set_weights(model, NULL, error);
}
