#include "model/extractor.h"

static bool is_frozen(const ModelConfig *config) {
    return config->feature_grad_mult == 0;
}

static bool extractor_learns(const Pass *pass) {
    return encoder_learns(pass) && !is_frozen(pass->config);
}

/* On a CPU a GELU costs next to nothing beside a matrix multiplication, which is not so on a GPU. */
static bool keeps_outputs(const Pass *pass) {
    return extractor_learns(pass) && !pass->recompute && !pass->device->is_host;
}

/* The smallest pitches that hold every block's frames. */
static void choose_pitches(const ModelConfig *config, int64_t samples, Block *blocks) {
    const int64_t count = config->conv_kernel.count;
    int64_t pitch = 0;
    for (int64_t i = 0; i < count; i++)
        pitch = max64(ceil_div(pitch, config->conv_stride.items[i]), frames_after(config, i + 1, samples));
    for (int64_t i = count - 1; i >= 0; i--) {
        blocks[i].pitch = pitch;
        pitch *= config->conv_stride.items[i];
    }
}

/* B·pitch, without the rows after the last clip's frames. */
static int64_t block_rows(const Pass *pass, const Block *blocks, int64_t index) {
    const Tensor wave = pass->batch.wave;
    return (wave.rows - 1) * blocks[index].pitch + frames_after(pass->config, index + 1, wave.cols);
}

static Tensor new_block_tensor(const Pass *pass, const Block *blocks, int64_t index) {
    return new_activation(pass, block_rows(pass, blocks, index), pass->config->conv_dim);
}

/* Gives the blocks their memory. Returns how much of the arena must stay until backward. Outputs that need
 * not stay lie above that, and each takes the place of the one two blocks before it, which is no smaller. */
static int64_t place_blocks(const Pass *pass, Extractor *extractor) {
    const ModelConfig *config = pass->config;
    const int64_t last = config->conv_kernel.count - 1, taps = config->conv_kernel.items[0],
                  start = pass->arena->used;
    const bool learns = extractor_learns(pass);
    Block *blocks = extractor->blocks;
    choose_pitches(config, pass->batch.wave.cols, blocks);
    extractor->first.tap_moments =
        arena_tensor(pass->arena, TYPE_F64, pass->batch.wave.rows, taps + taps * taps);
    for (int64_t i = 1; i <= last; i++) {
        if (learns)
            blocks[i].conv.output = new_block_tensor(pass, blocks, i);
        if (config->extractor_mode == EXTRACTOR_LAYER_NORM)
            blocks[i].norm.moments = new_floats(pass, block_rows(pass, blocks, i), 2);
    }
    const int64_t first_kept = keeps_outputs(pass) ? 0 : learns ? last : last + 1;
    for (int64_t i = first_kept; i <= last; i++)
        blocks[i].output = new_block_tensor(pass, blocks, i);
    const int64_t kept = learns ? pass->arena->used : start;
    for (int64_t i = 0; i < first_kept; i++)
        blocks[i].output = i < 2 ? new_block_tensor(pass, blocks, i)
                                 : tensor_rows(blocks[i - 2].output, 0, block_rows(pass, blocks, i));
    return kept;
}

/* Convolution, norm and GELU are one op here, since what lies between them is too large to keep. */
static void first_block_forward(const Pass *pass, Extractor *extractor) {
    const BlockWeights *weights = &pass->weights->blocks[0];
    extractor->first = (WaveConvOp){
        .output = extractor->blocks[0].output,
        .wave = pass->batch.wave,
        .lengths = pass->batch.sample_counts,
        .weight = weights->conv.weight.master,
        .conv_bias = weights->conv.bias.master,
        .gain = weights->norm.weight.master,
        .bias = weights->norm.bias.master,
        .stride = pass->config->conv_stride.items[0],
        .pitch = extractor->blocks[0].pitch,
        .over_time = pass->config->extractor_mode == EXTRACTOR_GROUP_NORM,
        .tap_moments = extractor->first.tap_moments,
    };
    op_wave_conv(pass->device, &extractor->first);
}

/* If no backward follows, the activation works in place. */
static void block_forward(const Pass *pass, Block *block, int64_t index, Tensor input) {
    const ModelConfig *config = pass->config;
    const BlockWeights *weights = &pass->weights->blocks[index];
    const Tensor convolved = extractor_learns(pass) ? block->conv.output : block->output;
    block->conv = (StridedConv){&weights->conv, config->conv_kernel.items[index],
                                config->conv_stride.items[index], convolved, input};
    strided_conv_forward(pass, &block->conv);
    if (config->extractor_mode == EXTRACTOR_LAYER_NORM) {
        block->norm = norm_forward(
            pass, &weights->norm,
            (NormOp){
                .output = block->output, .input = convolved, .gelu = true, .moments = block->norm.moments});
    } else {
        block->gelu = (GeluOp){.output = block->output, .input = convolved};
        op_gelu(pass->device, &block->gelu);
    }
}

void restore_block_output(const Pass *pass, const Extractor *extractor, int64_t index, Tensor output) {
    WaveConvOp first = extractor->first;
    NormOp norm = extractor->blocks[index].norm;
    GeluOp gelu = extractor->blocks[index].gelu;
    first.output = norm.output = gelu.output = output;
    if (index == 0)
        op_wave_conv(pass->device, &first);
    else if (pass->config->extractor_mode == EXTRACTOR_LAYER_NORM)
        op_norm(pass->device, &norm);
    else
        op_gelu(pass->device, &gelu);
}

/* The block's output holds its gradient on entry, and its input does on return. So no block needs new memory.
 * That is safe because an output is read only by the next block, whose backward is over: the GELU and the
 * norm go back from the convolution's output, which stays. */
static void block_backward(const Pass *pass, const Extractor *extractor, int64_t index) {
    const Block *block = &extractor->blocks[index];
    const BlockWeights *weights = &pass->weights->blocks[index];
    const Tensor d = block->output, d_conv_bias = weights->conv.bias.gradient;
    if (pass->config->extractor_mode == EXTRACTOR_LAYER_NORM)
        norm_backward(
            pass, &weights->norm,
            (NormBackwardOp){.forward = block->norm, .d_sum = d, .d_output = d, .d_input_bias = d_conv_bias});
    else
        op_gelu_backward(pass->device, &(GeluBackwardOp){.forward = block->gelu,
                                                         .d_input = d,
                                                         .d_output = d,
                                                         .d_input_bias = d_conv_bias});
    if (!keeps_outputs(pass))
        restore_block_output(pass, extractor, index - 1, block->conv.input);
    strided_conv_backward(pass, &block->conv, d);
}

static void extract(const Pass *pass, Extractor *extractor, Tensor features, FeaturePenalty penalty) {
    const Tensor wave = pass->batch.wave;
    const int64_t count = pass->config->conv_kernel.count, kept = place_blocks(pass, extractor);
    Block *blocks = extractor->blocks;
    first_block_forward(pass, extractor);
    for (int64_t i = 1; i < count; i++)
        block_forward(pass, &blocks[i], i, blocks[i - 1].output);

    extractor->features =
        (FeaturesOp){.features = features,
                     .spaced = blocks[count - 1].output,
                     .frames = features.rows / wave.rows,
                     .pitch = blocks[count - 1].pitch,
                     .penalty_scale = (float)(penalty.weight / (double)tensor_count(features)),
                     .totals = penalty.total};
    op_features(pass->device, &extractor->features);
    pass->arena->used = kept;
}

/* Alone, a clip gives the same bits whatever shares its batch. So a kept copy can stand for them. */
static void extract_clip(const Pass *pass, Extractor *extractor, Tensor features, int64_t clip) {
    Device *device = pass->device;
    const KeptFeatures kept = pass->kept ? pass->kept[clip] : (KeptFeatures){0};
    if (kept.is_filled) {
        device->runtime.copy(device, STREAM_COMPUTE, features.data, kept.memory, tensor_bytes(features));
        return;
    }
    Pass alone = *pass;
    alone.batch = (Batch){.wave = tensor_rows(pass->batch.wave, clip, 1),
                          .sample_counts = tensor_cols(pass->batch.sample_counts, clip, 1)};
    extract(&alone, extractor, features, (FeaturePenalty){0});
    if (kept.memory)
        device->runtime.copy(device, STREAM_COMPUTE, kept.memory, features.data, tensor_bytes(features));
}

static Tensor extract_packed(const Pass *pass, Extractor *extractor) {
    const PackedClips *packed = &pass->batch.packed;
    const Tensor features =
        new_activation(pass, packed->clips[packed->count - 1].rows.end, pass->config->conv_dim);
    for (const PackedClip *clip = packed->clips; clip < packed->clips + packed->count; clip++) {
        Pass alone = *pass;
        const int64_t samples = clip->samples.end - clip->samples.begin;
        alone.batch =
            (Batch){.wave = tensor_view(pass->batch.wave, clip->samples.begin, 1, samples, samples)};
        extract(&alone, extractor, tensor_row_range(features, clip->rows), (FeaturePenalty){0});
    }
    return features;
}

Tensor extractor_forward(const Pass *pass, Extractor *extractor, FeaturePenalty penalty) {
    if (pass->batch.packed.count > 0)
        return extract_packed(pass, extractor);
    const int64_t clips = pass->batch.wave.rows, frames = frame_count(pass->config, pass->batch.wave.cols);
    const Tensor features = new_activation(pass, clips * frames, pass->config->conv_dim);
    if (is_frozen(pass->config) && tensor_present(pass->batch.labels))
        for (int64_t clip = 0; clip < clips; clip++)
            extract_clip(pass, extractor, tensor_rows(features, clip * frames, frames), clip);
    else
        extract(pass, extractor, features, penalty);
    return features;
}

void extractor_backward(const Pass *pass, const Extractor *extractor, Tensor d_features) {
    const ModelConfig *config = pass->config;
    if (is_frozen(config))
        return;
    /* The penalty's gradient comes from the features, so the last block's output is free. After this op, so
     * is all that came later in the arena, where the outputs that were not kept have their places. */
    op_features_backward(pass->device,
                         &(FeaturesBackwardOp){.forward = extractor->features,
                                               .d_spaced = extractor->features.spaced,
                                               .d_features = d_features,
                                               .gradient_scale = (float)config->feature_grad_mult});
    for (int64_t i = config->conv_kernel.count - 1; i > 0; i--) {
        block_backward(pass, extractor, i);
        announce_gradients(pass, &pass->weights->blocks[i].conv.weight);
    }
    /* The first block computes its convolution again from the wave. */
    const BlockWeights *first = &pass->weights->blocks[0];
    op_wave_conv_backward(pass->device, &(WaveConvBackwardOp){.forward = extractor->first,
                                                              .d_output = extractor->first.output,
                                                              .d_weight = first->conv.weight.gradient,
                                                              .d_conv_bias = first->conv.bias.gradient,
                                                              .d_gain = first->norm.weight.gradient,
                                                              .d_bias = first->norm.bias.gradient});
}
