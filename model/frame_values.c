#include "model/frame_values.h"

#include "base/activity.h"

Tensor choose_best_tokens(Model *model, Tensor logits) {
    const Tensor best = arena_tensor(&model->arena, TYPE_F32, logits.rows, BEST_COLS);
    op_best_tokens(model->device, &(BestTokensOp){.best = best, .logits = logits});
    return best;
}

static int64_t layers_to_run(const Model *model, FrameRequest request) {
    if (request.kind == HIDDEN_STATES)
        return request.states.end - 1;
    return model->head->scores_features ? 0 : model->config.encoder_layers;
}

static Tensor state_of(const Model *model, int64_t number) {
    const Encoder *encoder = &model->encoder;
    if (number == model->config.encoder_layers)
        return encoder->output;
    return number == 0 ? encoder->embedded : encoder->layer_outputs[number - 1];
}

FrameValues compute_frame_values(Model *model, Batches batches, FrameRequest request, bool same_weights) {
    ModelConfig shallow = model->config;
    shallow.encoder_layers = layers_to_run(model, request);
    Pass pass = model_pass(model, false, 0);
    pass.config = &shallow; /* so that the encoder stops early */
    pass.same_weights = same_weights;
    pass.batches = batches;
    model_begin(model, &pass);
    const Tensor context = model_encode(model, &pass, NULL);

    FrameValues values = {0};
    if (request.kind == HIDDEN_STATES) {
        for (int64_t number = request.states.begin; number < request.states.end; number++)
            values.planes[values.count++] = state_of(model, number);
        return values;
    }
    const Head *head = model->head;
    const Tensor scores =
        head->score_frames(&pass, head->scores_features ? model->feature_norm.output : context);
    values.planes[values.count++] = request.kind == BEST_TOKENS ? choose_best_tokens(model, scores) : scores;
    return values;
}

FrameValues plan_frame_values(Model *model, Batches batches, FrameRequest request) {
    activity_pulse(); /* cuDNN takes seconds over a shape */
    model->device->planning = true;
    const FrameValues values = compute_frame_values(model, batches, request, false);
    model->device->planning = false;
    return values;
}
