/* The objective of fine-tuning (Graves et al., 2006). At every frame:
 *
 *   context → dropout → linear → logits → −log P(labels), summed over all their alignments
 *
 * Its output is the logits, fp32 [B·T, classes]. */
#include "model/objectives/ctc_layout.h"

#include <inttypes.h>

/* The weights start as Glorot and Bengio's (2010). */
static void declare(ParameterTable *table, Affine *parts, const ModelConfig *config) {
    const int64_t classes = config->classes, width = config->encoder_embed_dim;
    REQUIRE(classes > 0);
    declare_prefix(table, "lm_head.");
    declare_linear(table, &parts[OUTPUT_LAYER], classes, width,
                   (Start){START_SYMMETRIC, sqrt(6 / (double)(width + classes))}, (Start){START_CONSTANT, 0});
}

typedef struct {
    Tensor input;    /* of the linear layer, [B·T, D] */
    Tensor d_logits; /* only in training */
} Activations;

static Dropout final_dropout(const Pass *pass) {
    return dropout_for(pass, RANDOM_DROPOUT_FINAL, 0, pass->config->final_dropout);
}

static Tensor compute_logits(const Pass *pass, Tensor context) {
    return linear_forward(pass, &pass->weights->head[OUTPUT_LAYER], context, TYPE_F32);
}

static Tensor forward(const Pass *pass, void *activations, Tensor features, Tensor context) {
    (void)features;
    const Batch *batch = sole_batch(pass);
    REQUIRE(tensor_present(batch->labels));
    Activations *own = activations;
    *own = (Activations){context};
    if (final_dropout(pass).probability > 0) {
        own->input = new_like(pass, context);
        op_dropout(pass->device,
                   &(DropoutOp){.output = own->input, .input = context, .dropout = final_dropout(pass)});
    }
    const Tensor logits = compute_logits(pass, own->input);
    if (pass->training)
        own->d_logits = new_like(pass, logits);
    op_ctc(pass->device, &(CtcOp){.d_logits = own->d_logits,
                                  .logits = logits,
                                  .lengths = batch->frame_counts,
                                  .labels = batch->labels,
                                  .label_counts = batch->label_counts,
                                  .blank = pass->config->blank,
                                  .totals = tensor_cols(pass->totals, AT_CTC, CTC_TOTALS)});
    return logits;
}

static Tensor backward(const Pass *pass, const void *activations, Tensor d_context) {
    const Activations *own = activations;
    const Affine *layer = &pass->weights->head[OUTPUT_LAYER];
    bias_backward(pass, &layer->bias, own->d_logits);
    linear_backward(pass, layer, own->input, own->d_logits, d_context, OVERWRITE);
    if (!pass->head_only)
        drop_in_place(pass, d_context, RANDOM_DROPOUT_FINAL, pass->config->final_dropout);
    return (Tensor){0};
}

static bool check(const ModelConfig *config, Error *error) {
    return config->mask_channel_prob == 0 || config->mask_channel_length < config->encoder_embed_dim ||
           FAIL(error,
                "objective.mask_channel_length (%" PRId64
                ") must be less than model.encoder_embed_dim (%" PRId64
                "), or one span would mask every channel",
                config->mask_channel_length, config->encoder_embed_dim);
}

/* It has no schedule of its own. */
static void describe_start(Text *text, const ModelConfig *config, const ModelConfig *trained,
                           int64_t updates) {
    (void)trained, (void)updates;
    text_append(text, ", for %" PRId64 " classes", config->classes);
}

const Objective CTC = {
    .head = {declare, sizeof(Activations), .forward = forward, .backward = backward,
             .score_frames = compute_logits},
    .needs = {.whole_clips = true, .targets = TARGETS_TOKENS},
    .title = "CTC fine-tuning",
    .help = "fine-tunes a recogniser on audio with transcripts",
    .scoring = &CTC_SCORING,
    .spellings = &CTC_SPELLINGS,
    .check = check,
    .describe_start = describe_start,
};
