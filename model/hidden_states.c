#include "model/hidden_states.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    PACKED_FRAMES = 1024, /* enough rows to repay reading the weights */
    CLIP_ALIGNMENT = 64,  /* in samples, as if each wave were a tensor of its own */
};

static PackedClip next_place(const ClipPack *pack, const ModelConfig *config, int64_t samples) {
    const PackedClip last = pack->count > 0 ? pack->clips[pack->count - 1] : (PackedClip){0};
    const int64_t start = round_up(last.samples.end, CLIP_ALIGNMENT);
    return (PackedClip){{start, start + samples},
                        {last.rows.end, last.rows.end + frame_count(config, samples)}};
}

/* Samples are counted too, since a clip has more of them than its frames stand for. */
bool pack_has_room(const ClipPack *pack, const ModelConfig *config, int64_t samples) {
    const PackedClip place = next_place(pack, config, samples);
    return pack->count == 0 || (place.rows.end <= PACKED_FRAMES &&
                                place.samples.end <= samples_for_frames(config, PACKED_FRAMES));
}

static PackedClip add_place(ClipPack *pack, const ModelConfig *config, int64_t samples) {
    const PackedClip place = next_place(pack, config, samples);
    RESERVE(pack->clips, pack->clip_capacity, pack->count + 1);
    return pack->clips[pack->count++] = place;
}

Range pack_add(ClipPack *pack, const ModelConfig *config, const float *wave, int64_t samples) {
    const PackedClip place = add_place(pack, config, samples);
    RESERVE(pack->wave, pack->wave_capacity, place.samples.end);
    memcpy(pack->wave + place.samples.begin, wave, (size_t)samples * sizeof(float));
    return place.rows;
}

void pack_free(ClipPack *pack) {
    free(pack->wave);
    free(pack->clips);
    *pack = (ClipPack){0};
}

/* No pack of clips up to this length needs more memory. It has no wave. */
static ClipPack largest_pack(const ModelConfig *config, int64_t samples) {
    ClipPack pack = {0};
    for (PackedClip last = {0};
         last.rows.end < PACKED_FRAMES || last.samples.end < samples_for_frames(config, PACKED_FRAMES);)
        last = add_place(&pack, config, max64(samples, samples_for_frames(config, 1)));
    return pack;
}

void compute_hidden_states(Model *model, const ClipPack *pack, int64_t last, bool same_weights) {
    ModelConfig shallow = model->config;
    shallow.encoder_layers = last;
    Pass pass = model_pass(model, false, 0);
    pass.config = &shallow; /* so that the encoder stops early */
    pass.same_weights = same_weights;
    model_begin(model, &pass);
    const Tensor wave = new_floats(&pass, 1, pack->clips[pack->count - 1].samples.end);
    if (!pass.device->planning)
        tensor_write(pass.device, wave, pack->wave);
    pass.batches = (Batches){NEW(Batch, pack->count), pack->count};
    for (int64_t i = 0; i < pack->count; i++) {
        const Range samples = pack->clips[i].samples;
        const int64_t length = samples.end - samples.begin;
        pass.batches.items[i].wave = tensor_view(wave, samples.begin, 1, length, length);
    }
    model_encode(model, &pass, NULL);
    free(pass.batches.items);
}

static Tensor state_of(const Model *model, int64_t number) {
    const Encoder *encoder = &model->encoder;
    if (number == model->config.encoder_layers)
        return encoder->output;
    return number == 0 ? encoder->embedded : encoder->layer_outputs[number - 1];
}

void read_hidden_states(Model *model, Range states, Range rows, float *values) {
    const int64_t mark = model->arena.used;
    const Tensor floats =
        arena_tensor(&model->arena, TYPE_F32, rows.end - rows.begin, model->config.encoder_embed_dim);
    for (int64_t number = states.begin; number < states.end; number++) {
        const Tensor state = tensor_row_range(state_of(model, number), rows);
        if (state.type != TYPE_F32)
            op_convert(model->device, &(ConvertOp){.output = floats, .input = state});
        tensor_read(model->device, values, state.type == TYPE_F32 ? state : floats);
        values += tensor_count(state);
    }
    model->arena.used = mark;
}

void plan_hidden_states(Model *model, int64_t samples) {
    ClipPack pack = largest_pack(&model->config, samples);
    model->device->planning = true;
    compute_hidden_states(model, &pack, model->config.encoder_layers, false);
    const Tensor state = model->encoder.output;
    arena_tensor(&model->arena, TYPE_F32, state.rows, state.cols); /* for read_hidden_states() */
    model->device->planning = false;
    pack_free(&pack);
}

Tensor compute_frame_scores(Model *model, const ClipPack *pack, bool same_weights) {
    const Head *head = model->head;
    compute_hidden_states(model, pack, head->scores_features ? 0 : model->config.encoder_layers,
                          same_weights);
    const Pass pass = model_pass(model, false, 0);
    return head->score_frames(&pass,
                              head->scores_features ? model->feature_norm.output : model->encoder.output);
}

int64_t plan_frame_scores(Model *model, int64_t samples) {
    ClipPack pack = largest_pack(&model->config, samples);
    model->device->planning = true;
    const Tensor scores = compute_frame_scores(model, &pack, false);
    model->device->planning = false;
    pack_free(&pack);
    return scores.cols;
}
