#include "model/extractor.h"

#include "base/alloc.h"

static bool is_frozen(const ModelConfig *config) {
    return config->feature_grad_mult == 0;
}

static bool extractor_learns(const Pass *pass) {
    return encoder_learns(pass) && !is_frozen(pass->config);
}

/* Then a clip gives the same bits whatever shares its group, so that a kept copy can stand for them. */
static bool goes_in_groups(const Pass *pass) {
    return keeps_clips_apart(pass) ||
           (is_frozen(pass->config) && tensor_present(pass->batches.items->sample_counts));
}

/* On a CPU a GELU costs next to nothing beside a matrix multiplication, which is not so on a GPU. */
static bool keeps_outputs(const Pass *pass) {
    return extractor_learns(pass) && !pass->recompute && !pass->device->is_host;
}

/* The last block's is the smallest with which every block's frames fit. */
int64_t block_pitch(const ModelConfig *config, int64_t samples, int64_t index) {
    const int64_t count = config->conv_kernel.count;
    int64_t pitch = 0;
    for (int64_t i = 0; i < count; i++)
        pitch = max64(ceil_div(pitch, config->conv_stride.items[i]), frames_after(config, i + 1, samples));
    for (int64_t i = count - 1; i > index; i--)
        pitch *= config->conv_stride.items[i];
    return pitch;
}

/* Σ B·pitch */
static int64_t spaced_rows(const Pass *pass, int64_t index) {
    int64_t rows = 0;
    FOR_SEGMENTS (segment, pass)
        rows += segment.clips * block_pitch(pass->config, segment.batch->wave.cols, index);
    return rows;
}

/* The same without the rows after the last clip's frames, which the block before could not fill. */
static int64_t block_rows(const Pass *pass, int64_t index) {
    const int64_t samples = last_segment(pass).batch->wave.cols;
    return spaced_rows(pass, index) - block_pitch(pass->config, samples, index) +
           frames_after(pass->config, index + 1, samples);
}

/* It has room for those rows too, so that batches need no more memory together than apart. */
static Tensor new_block_tensor(const Pass *pass, DataType type, int64_t index, int64_t cols) {
    return tensor_rows(arena_tensor(pass->arena, type, spaced_rows(pass, index), cols), 0,
                       block_rows(pass, index));
}

static Tensor new_block_output(const Pass *pass, int64_t index) {
    return new_block_tensor(pass, pass->device->compute_type, index, pass->config->conv_dim);
}

/* Takes the rows of the next segment off the front of a block's output. */
static Tensor take_rows(Tensor *output, int64_t count) {
    const Tensor taken = tensor_rows(*output, 0, min64(count, output->rows));
    *output = tensor_rows(*output, taken.rows, output->rows - taken.rows);
    return taken;
}

/* Gives the blocks their memory. Returns how much of the arena must stay until backward. Outputs that need
 * not stay lie above that, and each takes the place of the one two blocks before it, which is no smaller. */
static int64_t place_blocks(const Pass *pass, Extractor *extractor) {
    const ModelConfig *config = pass->config;
    const int64_t last = config->conv_kernel.count - 1, taps = config->conv_kernel.items[0],
                  start = pass->arena->used;
    const bool learns = extractor_learns(pass);
    Block *blocks = extractor->blocks;
    RESERVE(extractor->ends, extractor->end_capacity, pass->batches.count);
    FOR_SEGMENTS (segment, pass)
        extractor->ends[segment.index].first.tap_moments =
            arena_tensor(pass->arena, TYPE_F64, segment.clips, taps + taps * taps);
    for (int64_t i = 1; i <= last; i++) {
        if (learns)
            blocks[i].conv.output = new_block_output(pass, i);
        if (config->extractor_mode == EXTRACTOR_LAYER_NORM)
            blocks[i].norm.moments = new_block_tensor(pass, TYPE_F32, i, 2);
    }
    const int64_t first_kept = keeps_outputs(pass) ? 0 : learns ? last : last + 1;
    for (int64_t i = first_kept; i <= last; i++)
        blocks[i].output = new_block_output(pass, i);
    const int64_t kept = learns ? pass->arena->used : start;
    for (int64_t i = 0; i < first_kept; i++)
        blocks[i].output =
            i < 2 ? new_block_output(pass, i) : tensor_rows(blocks[i - 2].output, 0, block_rows(pass, i));
    return kept;
}

/* Convolution, norm and GELU are one op here, since what lies between them is too large to keep. */
static WaveConvOp first_block_in(const Pass *pass, Segment segment, Tensor tap_moments) {
    const BlockWeights *weights = &pass->weights->blocks[0];
    return (WaveConvOp){
        .wave = segment.batch->wave,
        .lengths = segment.batch->sample_counts,
        .weight = weights->conv.weight.master,
        .conv_bias = weights->conv.bias.master,
        .gain = weights->norm.weight.master,
        .bias = weights->norm.bias.master,
        .stride = pass->config->conv_stride.items[0],
        .pitch = block_pitch(pass->config, segment.batch->wave.cols, 0),
        .over_time = pass->config->extractor_mode == EXTRACTOR_GROUP_NORM,
        .tap_moments = tap_moments,
    };
}

static void first_block_forward(const Pass *pass, const ExtractorEnds *ends, Tensor output) {
    FOR_SEGMENTS (segment, pass) {
        WaveConvOp first = ends[segment.index].first;
        first.output = take_rows(&output, segment.clips * first.pitch);
        op_wave_conv(pass->device, &first);
    }
}

/* It computes its convolution again from the wave. */
static void first_block_backward(const Pass *pass, const ExtractorEnds *ends, Tensor d_output) {
    const BlockWeights *weights = &pass->weights->blocks[0];
    FOR_SEGMENTS (segment, pass) {
        WaveConvOp first = ends[segment.index].first;
        first.output = take_rows(&d_output, segment.clips * first.pitch);
        op_wave_conv_backward(pass->device, &(WaveConvBackwardOp){.forward = first,
                                                                  .d_output = first.output,
                                                                  .d_weight = weights->conv.weight.gradient,
                                                                  .d_conv_bias = weights->conv.bias.gradient,
                                                                  .d_gain = weights->norm.weight.gradient,
                                                                  .d_bias = weights->norm.bias.gradient});
    }
}

/* If no backward follows, the activation works in place. */
static void block_forward(const Pass *pass, Block *block, int64_t index, Tensor input) {
    const ModelConfig *config = pass->config;
    const BlockWeights *weights = &pass->weights->blocks[index];
    const Tensor convolved = extractor_learns(pass) ? block->conv.output : block->output;
    block->conv = (StridedConv){&weights->conv,
                                config->conv_kernel.items[index],
                                config->conv_stride.items[index],
                                convolved,
                                input,
                                goes_in_groups(pass)};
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
    NormOp norm = extractor->blocks[index].norm;
    GeluOp gelu = extractor->blocks[index].gelu;
    norm.output = gelu.output = output;
    if (index == 0)
        first_block_forward(pass, extractor->ends, output);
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

/* For a pass of one batch. */
static FeaturesOp gather_features(const Pass *pass, Tensor features, Tensor spaced, int64_t pitch,
                                  PenaltyOf *penalty_of) {
    const FeaturePenalty penalty = penalty_of ? penalty_of(pass) : (FeaturePenalty){0};
    const FeaturesOp op = {.features = features,
                           .spaced = spaced,
                           .frames = first_segment(pass).frames,
                           .pitch = pitch,
                           .penalty_scale = (float)(penalty.weight / (double)tensor_count(features)),
                           .totals = penalty.total};
    op_features(pass->device, &op);
    return op;
}

void add_feature_penalty(const Pass *pass, Tensor features, PenaltyOf *penalty_of) {
    gather_features(pass, new_like(pass, features), features, features.rows, penalty_of);
}

static void pack_features(const Pass *pass, Extractor *extractor, Tensor features, PenaltyOf *penalty_of) {
    const int64_t last = pass->config->conv_kernel.count - 1;
    Tensor spaced = extractor->blocks[last].output;
    FOR_SEGMENTS (segment, pass) {
        const Pass alone = pass_within(pass, segment);
        const int64_t pitch = block_pitch(pass->config, segment.batch->wave.cols, last);
        extractor->ends[segment.index].features =
            gather_features(&alone, tensor_row_range(features, segment.rows),
                            take_rows(&spaced, segment.clips * pitch), pitch, penalty_of);
    }
}

static void extract(const Pass *pass, Extractor *extractor, Tensor features, PenaltyOf *penalty_of) {
    const int64_t kept = place_blocks(pass, extractor);
    Block *blocks = extractor->blocks;
    FOR_SEGMENTS (segment, pass) {
        WaveConvOp *first = &extractor->ends[segment.index].first;
        *first = first_block_in(pass, segment, first->tap_moments);
    }
    first_block_forward(pass, extractor->ends, blocks[0].output);
    for (int64_t i = 1; i < pass->config->conv_kernel.count; i++)
        block_forward(pass, &blocks[i], i, blocks[i - 1].output);
    pack_features(pass, extractor, features, penalty_of);
    pass->arena->used = kept;
}

/* ---- Padded clips, whose features may be kept ---- */

static KeptFeatures kept_features(const Batch *batch, int64_t clip) {
    return batch->kept ? batch->kept[clip] : (KeptFeatures){0};
}

/* The neighbours from `first` on that are not kept. A GPU needs about a minute of audio to be busy, and a CPU
 * is best off with what fits its cache. */
static int64_t group_size(const Pass *pass, int64_t first) {
    enum { GROUP_SAMPLES = 64 * SAMPLE_RATE };
    const Batch *batch = sole_batch(pass);
    const int64_t most = pass->device->is_host ? 1 : max64(GROUP_SAMPLES / batch->wave.cols, 1);
    int64_t size = 0;
    while (size < min64(most, batch->wave.rows - first) && !kept_features(batch, first + size).is_filled)
        size++;
    return size;
}

static void extract_or_recall(const Pass *pass, Extractor *extractor, Tensor features) {
    Device *device = pass->device;
    const Batch *batch = sole_batch(pass);
    const int64_t frames = features.rows / batch->wave.rows;
    for (int64_t clip = 0, extracted = 0; clip < batch->wave.rows; clip++) {
        const int64_t size = clip < extracted ? 0 : group_size(pass, clip);
        if (size > 0) {
            Pass group = *pass;
            group.batches.items = &(Batch){.wave = tensor_rows(batch->wave, clip, size),
                                           .sample_counts = tensor_cols(batch->sample_counts, clip, size),
                                           .most_clips = batch->most_clips};
            extract(&group, extractor, tensor_rows(features, clip * frames, size * frames), NULL);
            extracted = clip + size;
        }
        const KeptFeatures kept = kept_features(batch, clip);
        const Tensor own = tensor_rows(features, clip * frames, frames);
        if (kept.is_filled)
            device->runtime.copy(device, STREAM_COMPUTE, own.data, kept.memory, tensor_bytes(own));
        else if (kept.memory)
            device->runtime.copy(device, STREAM_COMPUTE, kept.memory, own.data, tensor_bytes(own));
    }
}

/* ---- The whole pass ---- */

Tensor extractor_forward(const Pass *pass, Extractor *extractor, PenaltyOf *penalty_of) {
    const Tensor features = new_activation(pass, last_segment(pass).rows.end, pass->config->conv_dim);
    if (extractor_learns(pass)) {
        extract(pass, extractor, features, penalty_of);
        return features;
    }
    FOR_SEGMENTS (segment, pass) {
        const Pass alone = pass_within(pass, segment);
        if (goes_in_groups(pass))
            extract_or_recall(&alone, extractor, tensor_row_range(features, segment.rows));
        else
            extract(&alone, extractor, tensor_row_range(features, segment.rows), penalty_of);
    }
    return features;
}

void extractor_backward(const Pass *pass, const Extractor *extractor, Tensor d_features) {
    const ModelConfig *config = pass->config;
    if (is_frozen(config))
        return;
    /* The penalty's gradient comes from the features, so the last block's output is free. After these ops, so
     * is all that came later in the arena, where the outputs that were not kept have their places. */
    FOR_SEGMENTS (segment, pass) {
        const FeaturesOp *features = &extractor->ends[segment.index].features;
        op_features_backward(pass->device,
                             &(FeaturesBackwardOp){.forward = *features,
                                                   .d_spaced = features->spaced,
                                                   .d_features = tensor_row_range(d_features, segment.rows),
                                                   .gradient_scale = (float)config->feature_grad_mult});
    }
    for (int64_t i = config->conv_kernel.count - 1; i > 0; i--) {
        block_backward(pass, extractor, i);
        announce_gradients(pass, &pass->weights->blocks[i].conv.weight);
    }
    first_block_backward(pass, extractor->ends, extractor->blocks[0].output);
}
