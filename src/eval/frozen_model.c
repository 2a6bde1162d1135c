#include "src/eval/frozen_model.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "dist/world.h"
#include "model/files/transformers_config.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"
#include "model/packed_weights.h"
#include "src/selftest/first_use.h"
#include "src/version.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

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

/* All that a result depends on but the weights. Devices and threads change only its rounding. */
static uint64_t key_of_use(const FrozenModel *frozen, const Request *request) {
    const Pretrained *source = &frozen->source;
    char *config = json_line(transformers_model_json(&source->config));
    const Vocabulary *vocabulary = &source->vocabulary;
    Text use = {0};
    text_append(&use, "%s %s %s %d %g %d %d %d %" PRId64 " %" PRId64 " %" PRId64 " %d %d", W2V_VERSION,
                build_commit(), config, source->normalize, source->config.normalize_epsilon, request->command,
                request->output, request->settings.run.precision, frozen->inference.window_frames,
                frozen->wanted.states.begin, vocabulary->blank, vocabulary->lower_case,
                vocabulary->spelling.spacing);
    for (int64_t i = 0; i < vocabulary->tokens.count; i++)
        text_append(&use, " %s", vocabulary->tokens.items[i]);
    const uint64_t key = XXH3_64bits(use.chars, (size_t)use.length);
    free(use.chars);
    free(config);
    return key;
}

static FrameKind kind_for(const Request *request) {
    if (request->command == COMMAND_TRANSCRIBE)
        return wants_search(request) ? FRAME_SCORES : BEST_TOKENS;
    const bool scores = request->command == COMMAND_ALIGN || request->output == OUTPUT_LOGITS ||
                        request->output == OUTPUT_CODES;
    return scores ? FRAME_SCORES : HIDDEN_STATES;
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
    const bool recognises = request->command == COMMAND_TRANSCRIBE || request->command == COMMAND_ALIGN;
    const double window = request->window == AUTO ? DEFAULT_WINDOW_SECONDS : request->window;
    frozen->wanted =
        (FrameRequest){kind_for(request),
                       request->output == OUTPUT_ALL_LAYERS ? all_states(config) : (Range){state, state + 1}};
    frozen->inference =
        (Inference){.normalize = frozen->source.normalize,
                    .window_frames = max64(frame_count(config, seconds_to_samples(window)), 1),
                    .cuts_at_pauses = recognises};
    if (request->out || request->srt)
        frozen->key = key_of_use(frozen, request);
    if (!open_checked_hardware(&frozen->hardware, &request->settings, error))
        return false;
    if (request->command == COMMAND_FEATURES) /* other programs go on computing with them */
        prefer_fp32_on_cpu(&frozen->hardware);
    return true;
}

void frozen_expect(FrozenModel *frozen, const Recordings *recordings) {
    for (int64_t i = 0; i < recordings->count; i++)
        if (is_in_use(recordings, i))
            tally_length(&frozen->lengths, frozen->inference.window_frames, frames_of(frozen, recordings, i));
}

bool frozen_open_corpus(FrozenModel *frozen, Corpus *corpus, const char *sources, LabelRequest labels,
                        const Request *request, Error *error) {
    const bool ok = corpus_open_whole(corpus, sources, labels, request->settings.data.channel,
                                      shortest_input(frozen), error);
    for (int64_t i = 0; ok && i < corpus->count; i++)
        frozen_expect(frozen, &corpus->recordings[i]);
    return ok;
}

/* Without a source they are drawn. On the host they go straight into their place, so that they are never in
 * memory twice. They extend the key, if there is one. */
static bool set_weights(Model *model, const Pretrained *source, uint64_t *key, Error *error) {
    const Parameters *parameters = &model->parameters;
    float *copy = model->device->is_host ? NULL : NEW(float, parameters->length);
    float *flat = copy ? copy : parameters->master.data;
    bool ok = true;
    for (int64_t i = 0; ok && i < parameters->entry_count; i++) {
        if (source)
            ok = pretrained_read_entry(source, parameters, i, SEED, flat, error);
        else
            parameter_draw(parameters, i, SEED, flat);
        const ParameterEntry *entry = &parameters->entries[i];
        if (ok && key)
            *key = XXH3_64bits_withSeed(flat + entry->offset, (size_t)entry->count * sizeof *flat, *key);
        ok = ok && pack_entry(model, entry, error);
        activity_pulse();
    }
    if (ok && copy)
        tensor_write(model->device, parameters->master, copy);
    if (ok)
        parameters_round(parameters, model->device, parameters->length);
    free(copy);
    return ok;
}

bool frozen_load(FrozenModel *frozen, Error *error) {
    const ModelConfig *config = &frozen->source.config;
    describe_device(&frozen->hardware);
    Inference *inference = &frozen->inference;
    inference->model = model_create(config, frozen->hardware.device);
    inference->workers = frozen->hardware.workers;
    const PaddedShapes shapes =
        padded_shapes(&frozen->lengths, config, fitting_batching(inference->model, frozen->wanted));
    inference->queue = clip_queue_create(inference->model, frozen->wanted, &shapes, error);
    describe_kernels(frozen->hardware.device);
    return world_agree(
        inference->queue && model_allocate(inference->model, error) &&
            set_weights(inference->model, &frozen->source, frozen->key ? &frozen->key : NULL, error),
        error);
}

void frozen_close(FrozenModel *frozen) {
    clip_queue_destroy(frozen->inference.queue);
    model_destroy(frozen->inference.model);
    free(frozen->lengths.items);
    hardware_close(&frozen->hardware);
    pretrained_close(&frozen->source);
}

bool load_weights(Model *model, const Pretrained *source, Error *error) {
    return model_allocate(model, error) && set_weights(model, source, NULL, error);
}

bool draw_weights(Model *model, Error *error) {
    return set_weights(model, NULL, NULL, error);
}
