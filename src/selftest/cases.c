#include "src/selftest/cases.h"

#include "base/alloc.h"
#include "data/collation.h"
#include "model/frame_values.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"
#include "src/corpus/corpus.h"

#include <stdlib.h>
#include <string.h>

#define TOY                                                                                                  \
    "model.encoder_layers=1 model.encoder_layerdrop=0 model.activation_dropout=0.2 objective.mask_length=3 " \
    "optimizer.lr=0.05 optimizer.warmup_updates=0 "
#define SEED UINT64_C(0x500000007) /* with both halves in use */
#define LARGE_STYLE "model.extractor_mode=layer_norm model.conv_bias=true model.layer_norm_first=true "
#define WITH_LABELS                                                               \
    "objective.type=ctc objective.mask_prob=0.3 objective.mask_channel_prob=0.3 " \
    "objective.mask_channel_length=4 "

#define JOINED                                                                                               \
    "run.batches_per_pass=3 model.encoder_layers=2 model.encoder_layerdrop=0.3 model.conv_dim=8 "            \
    "model.conv_kernel=10,3 model.conv_stride=5,2 model.encoder_embed_dim=16 model.encoder_ffn_embed_dim=8 " \
    "model.encoder_attention_heads=1 model.conv_pos=4 model.conv_pos_groups=1 "
#define FEW_CODES \
    "objective.final_dim=8 objective.latent_groups=1 objective.latent_vars=8 objective.num_negatives=3 "

/* The joined cases have more clips than a warp has threads, beside clips of 64 frames. */
const Case CASES[] = {
    {"BASE style",
     TOY "model.conv_dim=32 model.encoder_embed_dim=48 model.encoder_ffn_embed_dim=80 "
         "model.encoder_attention_heads=3 "
         "model.conv_pos=16 model.conv_pos_groups=3 objective.final_dim=16 objective.latent_vars=24 "
         "objective.num_negatives=10",
     3, 6800, .suits_cudnn = true},
    {"LARGE style",
     TOY LARGE_STYLE
     "model.conv_dim=24 model.encoder_embed_dim=64 model.encoder_ffn_embed_dim=40 "
     "model.encoder_attention_heads=2 model.conv_pos=128 model.conv_pos_groups=8 objective.final_dim=32 "
     "objective.latent_vars=40 objective.num_negatives=37 optimizer.clip_norm=0.5 optimizer.type=muon",
     2, 5300},
    {"odd sizes, post-norm",
     TOY "model.conv_dim=13 model.conv_bias=true model.conv_kernel=7,5,3 model.conv_stride=3,2,3 "
         "model.encoder_embed_dim=21 model.encoder_ffn_embed_dim=35 model.encoder_attention_heads=3 "
         "model.conv_pos=5 "
         "model.conv_pos_groups=7 objective.final_dim=11 objective.latent_dim=9 objective.latent_groups=3 "
         "model.encoder_layers=2 objective.latent_vars=2 objective.num_negatives=5 "
         "objective.cross_sample_negatives=6 optimizer.type=muon",
     3, 700},
    {"odd sizes, pre-norm",
     TOY LARGE_STYLE
     "model.conv_dim=19 model.conv_kernel=16,2 model.conv_stride=9,1 model.encoder_embed_dim=70 "
     "model.encoder_ffn_embed_dim=9 model.encoder_attention_heads=2 model.conv_pos=4 "
     "model.conv_pos_groups=1 objective.final_dim=5 objective.latent_groups=1 objective.latent_vars=67 "
     "objective.num_negatives=3",
     1, 2500},
    {"wide rows",
     TOY LARGE_STYLE
     "model.conv_dim=520 model.conv_kernel=10 model.conv_stride=5 model.encoder_embed_dim=1032 "
     "model.encoder_ffn_embed_dim=8 model.encoder_attention_heads=43 model.conv_pos=2 "
     "model.conv_pos_groups=129 objective.final_dim=264 objective.latent_dim=16 "
     "objective.latent_vars=130 objective.num_negatives=140",
     1, 50},
    {"BASE", "model.encoder_layers=2 model.encoder_layerdrop=0 optimizer.warmup_updates=0", 2, 250000,
     .suits_cudnn = true, .full_size = true},
    {"CTC, frozen extractor",
     TOY WITH_LABELS
     "model.feature_grad_mult=0 model.conv_dim=16 model.encoder_embed_dim=48 model.encoder_ffn_embed_dim=40 "
     "model.encoder_attention_heads=3 model.conv_pos=16 model.conv_pos_groups=3",
     3, 5300, .suits_cudnn = true, .classes = 32},
    {"CTC, odd, post-norm",
     TOY WITH_LABELS
     "model.final_dropout=0.2 model.conv_dim=13 model.conv_kernel=7,5,3 model.conv_stride=3,2,3 "
     "model.encoder_embed_dim=21 model.encoder_ffn_embed_dim=9 model.encoder_attention_heads=3 "
     "model.conv_pos=5 "
     "model.conv_pos_groups=7",
     4, 700, .classes = 3},
    {"CTC, odd, pre-norm",
     TOY WITH_LABELS LARGE_STYLE
     "model.conv_dim=8 model.conv_kernel=10,2 model.conv_stride=5,2 model.encoder_embed_dim=10 "
     "model.encoder_ffn_embed_dim=9 model.encoder_attention_heads=1 model.conv_pos=4 model.conv_pos_groups=1",
     2, 300, .classes = 267},
    {"BASE with CTC",
     "objective.type=ctc objective.mask_channel_prob=0.5 model.feature_grad_mult=0 model.encoder_layers=2 "
     "model.encoder_layerdrop=0 optimizer.warmup_updates=0",
     2, 160000, .suits_cudnn = true, .full_size = true, .classes = 32},
    {"joined", TOY JOINED FEW_CODES, 33, 60, .other_samples = 650},
    {"CTC, joined", TOY WITH_LABELS JOINED "model.feature_grad_mult=0 model.final_dropout=0.2", 33, 60,
     .classes = 5, .other_samples = 650},
    {"clips past a grid",
     TOY JOINED FEW_CODES "run.batches_per_pass=1 model.encoder_layers=1 model.encoder_layerdrop=0", 66000,
     60, .full_size = true},
};

const int64_t CASE_COUNT = COUNT_OF(CASES);

void case_settings(const Case *test, const Device *subject, Settings *settings) {
    settings_default(settings);
    char *words = copy_string(test->settings), *rest;
    Error error;
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (!settings_override(settings, word, &error))
            fatal("%s", error.message);
    free(words);
    if (test->classes)
        settings->model.classes = test->classes;
    if (subject->compute_type == TYPE_BF16)
        settings->model.attention_dropout = 0;
}

BatchShape case_shape(const Case *test, const ModelConfig *config, int64_t index) {
    const bool is_other = test->other_samples > 0 && index % 2 == 1;
    const int64_t samples = is_other ? test->other_samples : test->samples,
                  frames = frame_count(config, samples);
    return (BatchShape){is_other ? 2 : test->clips, samples, test->classes ? 0 : frames,
                        test->classes ? frames : 0, test->classes > 0};
}

Rig case_rig(const Case *test, const Settings *settings, Device *device) {
    const BatchShape shapes[] = {case_shape(test, &settings->model, 0),
                                 case_shape(test, &settings->model, 1)};
    const Rig rig = rig_create(settings, device, shapes, test->other_samples > 0 ? 2 : 1);
    const Parameters *parameters = &rig.model->parameters;
    float *flat = NEW(float, parameters->length);
    parameters_draw(parameters, 1, flat);
    for (int64_t i = 0; i < parameters->entry_count; i++) {
        const ParameterEntry *entry = &parameters->entries[i];
        const RandomStream stream = random_stream(random_key(1, 0, 0), RANDOM_TEST_DATA, i);
        const float spread = entry->axes == 1 ? 0.5f : 2 / sqrtf((float)entry->owner->master.cols);
        for (int64_t j = 0; j < entry->count; j++)
            flat[entry->offset + j] += spread * (random_unit(stream, j) - 0.5f);
    }
    parameters_upload(parameters, device, flat);
    free(flat);
    return rig;
}

/* Of every four clips, each is shorter than the one before, and padded with NaN. The third of all has no
 * labels, and the fourth counts for nothing. */
static void generate_ragged_batch(BatchShape shape, const ModelConfig *config, RandomKey key,
                                  HostBatch *batch) {
    enum { EMPTY_CLIP = 2, STAND_IN };
    const double labels_a_frame = 0.3, frames = (double)frame_count(config, shape.samples);
    const NoiseLabels labels = {config->classes,
                                labels_a_frame * frames * SAMPLE_RATE / (double)shape.samples};
    generate_padded_batch(mask_rule(config), shape.clips, shape.samples, labels, key, batch);
    for (int64_t clip = 1; clip < shape.clips; clip++) {
        batch->lengths[clip] =
            clip % 4 == 0 ? batch->lengths[0]
                          : (int32_t)max64(batch->lengths[clip - 1] * 2 / 3, samples_for_frames(config, 1));
        for (int64_t i = batch->lengths[clip]; i < shape.samples; i++)
            batch->wave[clip * shape.samples + i] = NAN;
        batch->label_counts[clip] = clip == STAND_IN     ? NO_LABELS
                                    : clip == EMPTY_CLIP ? 0
                                                         : batch->label_counts[0] / 2;
    }
}

void case_batch(const Case *test, const Settings *settings, int64_t index, HostBatch *batch) {
    const RandomKey key = random_key(SEED, 3, index);
    const BatchShape shape = case_shape(test, &settings->model, index);
    if (needs_of(&settings->model).whole_clips)
        generate_ragged_batch(shape, &settings->model, key, batch);
    else
        generate_batch(mask_rule(&settings->model), shape.clips, shape.samples, key, batch);
    for (int64_t i = 0; i < shape.clips * shape.samples; i++) /* an offset, and loudness that varies */
        batch->wave[i] = 0.1f + batch->wave[i] * (0.6f + 0.5f * sinf((float)i / 97));
}

Pass case_pass(const Case *test, const Settings *settings, Rig *rig, int64_t index) {
    const int64_t count = rig->feeder.size.batches_per_pass;
    HostBatch batch = {0};
    for (int64_t i = 0; i < count; i++) {
        case_batch(test, settings, index * count + i, &batch);
        if (i + 1 < count)
            rig_send(rig, &batch);
    }
    Pass pass = rig_pass(rig, &batch, true, 0);
    pass.same_weights = index > 0;
    pass.more_follow = index + 1 < CASE_PASSES;
    host_batch_free(&batch);
    return pass;
}

/* As validation does on a GPU: clips of two lengths, in a batch that they do not fill. */
static void score_padded_clips(const Settings *settings, Rig *rig) {
    const ModelConfig *config = &settings->model;
    const BatchShape shape = rig->scored;
    HostBatch batch = {0}, clip = {0};
    LoneClip lone_clips[2];
    start_collating(&batch, mask_rule(config), shape.clips, shape.samples, shape.labels);
    for (int64_t i = 0; i < COUNT_OF(lone_clips); i++) {
        case_batch(&(Case){.clips = 1, .samples = shape.samples * (4 + i) / 5}, settings, 2 + i, &clip);
        lone_clips[i] = (LoneClip){clip.samples, clip.masked, clip.key};
        collate_clip(&batch, &clip);
    }
    Pass pass = rig_pass(rig, &batch, false, 1);
    pass.batches.items->lone_clips = lone_clips;
    if (histogram_size(config) > 0)
        pass.histogram = rig_tensor(rig, TYPE_F64, 1, histogram_size(config), NULL);
    model_forward(rig->model, &pass);
    if (is_recogniser(config))
        choose_best_tokens(rig->model, rig->model->heads->output);
    tensor_destroy(rig->device, &pass.histogram);
    host_batch_free(&clip);
    host_batch_free(&batch);
}

void exercise_case(const Case *test, const Settings *settings, Rig *rig) {
    op_zero(rig->device, &(ZeroOp){.output = rig->totals});
    for (int64_t index = 0; index < CASE_PASSES; index++) {
        const Pass pass = case_pass(test, settings, rig, index);
        model_forward(rig->model, &pass);
        model_backward(rig->model, &pass);
    }
    optimizer_step(&rig->optimizer, rig->totals, 0);
    score_padded_clips(settings, rig);
}
