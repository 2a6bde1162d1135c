/* An objective that the product does not know: a linear layer on every frame, whose outputs should be 1.
 *
 *   loss = ½ Σ (output − 1)² over the frames of each clip
 *
 * It comes in two forms, for cropped and for whole clips, and so has needs that no other objective has. It
 * computes its loss on the host, and so only runs on the CPU. */
#include "model/config_keys.h"
#include "model/objectives/registry.h"

enum { AT_LOSS = TOTAL_DIVISOR + 1 };

static void declare(ParameterTable *table, Affine *parts, const ModelConfig *config) {
    declare_prefix(table, "%s.", objective_name(config));
    declare_projection(table, parts, config->objective.final_dim, config->encoder_embed_dim);
}

static Tensor score_frames(const Pass *pass, Tensor context) {
    return linear_forward(pass, pass->weights->head, context, TYPE_F32);
}

typedef struct {
    Tensor input, d_output;
} Activations;

static bool is_padding(const Batch *batch, int64_t row, int64_t rows) {
    const int64_t frames = rows / batch->wave.rows;
    const int32_t *counts = batch->frame_counts.data;
    return counts && row % frames >= counts[row / frames];
}

static Tensor forward(const Pass *pass, void *activations, Tensor features, Tensor context) {
    const Tensor output = score_frames(pass, context), d_output = new_like(pass, output);
    *(Activations *)activations = (Activations){context, d_output};
    double *totals = pass->totals.data;
    for (int64_t row = 0; !pass->device->planning && row < output.rows; row++) {
        const bool counts = !is_padding(sole_batch(pass), row, output.rows);
        totals[TOTAL_DIVISOR] += counts;
        for (int64_t i = row * output.cols; i < (row + 1) * output.cols; i++) {
            const float error = counts ? ((float *)output.data)[i] - 1 : 0;
            ((float *)d_output.data)[i] = error;
            totals[AT_LOSS] += error * error / 2;
        }
    }
    return output;
}

static Tensor backward(const Pass *pass, const void *activations, Tensor d_context) {
    const Activations *own = activations;
    bias_backward(pass, &pass->weights->head->bias, own->d_output);
    linear_backward(pass, pass->weights->head, own->input, own->d_output, d_context, OVERWRITE);
    return (Tensor){0};
}

static const Statistic STATISTICS[MAX_STATISTICS] = {
    {"loss", UNIT_PLAIN, TERM(AT_LOSS), TOTAL_DIVISOR, "distance from one", 4, .decides_best = true,
     .in_line = " | distance %.3f", .title = "Distance from one", .about = "half its square, for each frame"},
};

static const ConfigKey KEYS[] = {{"toy_width", KEY_INTEGER, OBJECTIVE_FIELD(final_dim), "1"}, {0}};

static bool read_transformers(const json_t *options, ModelConfig *config, Error *error) {
    return read_config_keys(options, KEYS, config, error);
}

static void write_transformers(json_t *options, const ModelConfig *config) {
    write_config_keys(options, KEYS, config);
}

static const Scoring SCORING = {STATISTICS};
static const Spellings SPELLINGS = {"ForToy", NULL, read_transformers, write_transformers};

#define TOY_PARTS                                                                                      \
    .head = {declare, sizeof(Activations), NULL, forward, backward, score_frames}, .title = "Playing", \
    .help = "learns to say one", .scoring = &SCORING, .spellings = &SPELLINGS

const Objective TOY = {TOY_PARTS}, WHOLE_TOY = {TOY_PARTS, .needs = {.whole_clips = true}};
