#include "src/engine/validation.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/keyed.h"
#include "data/collation.h"
#include "dist/world.h"
#include "src/engine/shapes.h"
#include "src/engine/sweep.h"

#include <stdlib.h>

enum { CLIPS_TO_SHOW = 3 };

/* A recogniser's clip that does not go through at once. Any other model is scored on the start of it. */
static bool is_long(const Validation *validation, Clip clip) {
    return is_recogniser(&validation->model->config) && clip.length > validation->max_samples;
}

static bool prepare_windows(Validation *validation, Error *error) {
    const ClipList *clips = validation->recipe.clips;
    for (int64_t i = 0; i < clips->count; i++)
        if (is_long(validation, clips->items[i])) {
            validation->windows =
                clip_queue_create(validation->model, (FrameRequest){BEST_TOKENS}, &validation->shapes, error);
            return validation->windows != NULL;
        }
    return true;
}

bool validation_prepare(Validation *validation, SkippedList *bad_clip_list, Error *error) {
    Model *model = validation->model;
    const ClipList *clips = validation->recipe.clips;
    validation->bad = bad_clips_create(clips, bad_clip_list);
    const FeederSize size = plan_scoring(model, &validation->shapes);
    return prepare_windows(validation, error) &&
           (size.rows == 0 || feeder_create(&validation->feeder, model, size, PASSES_IN_FLIGHT, error)) &&
           downloads_create(&validation->downloads, model->device,
                            size.rows * BEST_COLS * type_size(TYPE_F32), error) &&
           tensor_create(model->device, TYPE_F64, clips->corpora,
                         TOTAL_COUNT + histogram_size(&model->config), &validation->sums, error);
}

void validation_destroy(Validation *validation) {
    if (!validation->model)
        return;
    clip_queue_destroy(validation->windows);
    feeder_destroy(&validation->feeder);
    downloads_destroy(&validation->downloads);
    tensor_destroy(validation->model->device, &validation->sums);
    bad_clips_destroy(&validation->bad);
    decoded_clips_clear(&validation->decoded);
}

/* ---- This rank's clips ---- */

enum { SCORED, OUT_OF_REACH, RANKS_STOPPED, COUNT_KINDS };

typedef struct {
    Validation *validation;
    const ClipList *clips;
    bool decodes;
    Pass pass;

    HostBatch open;       /* on a GPU, the clips that wait for a batch to fill */
    LoneClip *lone_clips; /* of those */
    int64_t lone_capacity;

    struct {
        int64_t *items;
        int64_t count, capacity, pitch;
    } sent; /* the clips of the batch that the device is working on */
    int64_t transcribed;
} Scorer;

/* The clip's frames have been decoded. If it has a problem, all its words count as deleted. */
static void transcribe_clip(Scorer *scorer, int64_t index, AudioProblem problem) {
    DecodedClips *decoded = &scorer->validation->decoded;
    const int64_t shown_every = ceil_div(ceil_div(scorer->clips->count, world().size), CLIPS_TO_SHOW);
    const int64_t first_shown =
        scorer->pass.device->is_host ? 0 : shown_every / 2; /* not the very shortest */
    if (problem)
        clear_decoding(&decoded->clip);
    finish_clip(decoded, scorer->clips, index,
                !problem && scorer->transcribed++ % shown_every == first_shown);
}

static void receive_batch(Scorer *scorer) {
    Validation *validation = scorer->validation;
    if (scorer->sent.count == 0)
        return;
    const float *best = downloads_take(&validation->downloads);
    for (int64_t row = 0; scorer->decodes && row < scorer->sent.count; row++) {
        const int64_t index = scorer->sent.items[row];
        decode_best_tokens(&validation->decoded.clip, validation->decoded.vocabulary,
                           best + row * scorer->sent.pitch * BEST_COLS,
                           frame_count(&validation->model->config, scorer->clips->items[index].length));
        transcribe_clip(scorer, index, AUDIO_OK);
    }
    scorer->sent.count = 0;
}

/* Its clips are of one corpus. The batch before it is decoded while it is computed. */
static void send_batch(Scorer *scorer, const HostBatch *batch) {
    Validation *validation = scorer->validation;
    Model *model = validation->model;
    Pass *pass = &scorer->pass;
    const Tensor sums = tensor_rows(validation->sums, scorer->clips->items[batch->clips[0]].corpus, 1);
    pass->totals = tensor_cols(sums, 0, TOTAL_COUNT);
    pass->histogram = tensor_cols(sums, TOTAL_COUNT, sums.cols - TOTAL_COUNT);
    feeder_send(&validation->feeder, batch)->lone_clips = scorer->lone_clips;
    pass->batches = feeder_receive(&validation->feeder);
    model_forward(model, pass);
    pass->same_weights = true;
    const Tensor best = scorer->decodes ? choose_best_tokens(model, model->heads->output) : (Tensor){0};
    downloads_start(&validation->downloads, &best, scorer->decodes);

    receive_batch(scorer);
    for (int64_t row = 0; row < batch->rows; row++)
        APPEND(&scorer->sent, batch->clips[row]);
    scorer->sent.pitch = batch->frames;
}

static void send_open_batch(Scorer *scorer) {
    if (scorer->open.rows > 0)
        send_batch(scorer, &scorer->open);
    scorer->open.rows = 0;
}

static void add_to_batch(Scorer *scorer, const HostBatch *clip) {
    const Validation *validation = scorer->validation;
    const BatchShape shape = validation->shapes.items[shape_for(&validation->shapes, clip->samples)];
    const Clip *clips = scorer->clips->items;
    HostBatch *open = &scorer->open;
    if (open->rows > 0 && (is_full_batch(open) || open->samples != shape.samples ||
                           clips[open->clips[0]].corpus != clips[clip->clips[0]].corpus))
        send_open_batch(scorer);
    if (open->rows == 0)
        start_collating(open, validation->recipe.mask, shape.clips, shape.samples, shape.labels);
    RESERVE(scorer->lone_clips, scorer->lone_capacity, shape.clips);
    scorer->lone_clips[open->rows] = (LoneClip){clip->samples, clip->masked, clip->key};
    collate_clip(open, clip);
}

/* Such a clip has no labels, and goes through as in `w2v-eval transcribe`. */
static AudioProblem decode_long_clip(Validation *validation, Clip clip) {
    const BatchRecipe *recipe = &validation->recipe;
    const Inference inference = {.model = validation->model,
                                 .queue = validation->windows,
                                 .normalize = recipe->normalize,
                                 .window_frames =
                                     frame_count(&validation->model->config, validation->max_samples),
                                 .workers = validation->workers,
                                 .cuts_at_pauses = true};
    DecodedClips *decoded = &validation->decoded;
    Sweep sweep = sweep_alone(&inference, recordings_of(recipe->clips, clip),
                              (Range){clip.recording, clip.recording + 1});
    Piece piece = {0};
    while (sweep_next(&sweep, &piece) && !piece.problem) {
        if (piece.values)
            decode_window(&decoded->clip.emissions, decoded->vocabulary, piece.values, piece.frames,
                          piece.follows_pause);
        activity_pulse();
    }
    sweep_free(&sweep);
    return piece.problem;
}

static AudioProblem score_clip(Scorer *scorer, const HostBatch *batch) {
    const Clip clip = scorer->clips->items[batch->clips[0]];
    AudioProblem problem = batch->rows == 0 ? batch->bad.items[0].problem : AUDIO_OK;
    if (!problem && !is_long(scorer->validation, clip)) {
        (scorer->pass.device->is_host ? send_batch : add_to_batch)(scorer, batch);
        return AUDIO_OK;
    }
    if (!problem) {
        receive_batch(scorer);
        problem = decode_long_clip(scorer->validation, clip);
    }
    if (scorer->decodes)
        transcribe_clip(scorer, batch->clips[0], problem);
    return problem;
}

/* The caller frees it. */
static int64_t *order_by_corpus_and_length(const ClipList *clips) {
    Keyed *keyed = NEW(Keyed, clips->count);
    for (int64_t i = 0; i < clips->count; i++)
        keyed[i] = (Keyed){(uint64_t)clips->items[i].corpus << 32 | (uint64_t)clips->items[i].length, i};
    sort_keyed(keyed, clips->count);
    int64_t *order = NEW(int64_t, clips->count);
    for (int64_t i = 0; i < clips->count; i++)
        order[i] = keyed[i].index;
    free(keyed);
    return order;
}

static void score_own_clips(Validation *validation, int64_t counts[COUNT_KINDS]) {
    Model *model = validation->model;
    Scorer scorer = {validation, validation->recipe.clips, is_recogniser(&model->config),
                     model_pass(model, false, 0)};
    int64_t *order = model->device->is_host ? NULL : order_by_corpus_and_length(scorer.clips);
    Loader *loader = loader_start(
        scoring_source(&validation->recipe, validation->max_samples, world().rank, world().size, order),
        validation->workers);
    int64_t taken = 0;
    for (const HostBatch *batch; (batch = loader_next(loader)); taken++) {
        if (validation->should_stop && validation->should_stop()) {
            counts[RANKS_STOPPED]++;
            break;
        }
        const BadClip met = {batch->clips[0], score_clip(&scorer, batch)};
        bad_clip_note(&validation->bad, met);
        counts[OUT_OF_REACH] += is_transient(met.problem) || met.problem == AUDIO_CHANGED;
        counts[SCORED] += !met.problem;
        if (validation->meter)
            meter_show(validation->meter, taken * world().size);
        else
            activity_pulse();
    }
    send_open_batch(&scorer);
    receive_batch(&scorer);
    loader_stop(loader);
    host_batch_free(&scorer.open);
    free(scorer.lone_clips);
    free(scorer.sent.items);
    free(order);
}

/* ---- All ranks ---- */

static Score pooled_score(const ModelConfig *config, double *sums) {
    if (scoring_of(config)->pool)
        scoring_of(config)->pool(config, sums, sums + TOTAL_COUNT);
    return score_from_totals(statistics_of(config), sums);
}

int64_t validation_run(Validation *validation, Score *score) {
    const Model *model = validation->model;
    const int64_t corpora = validation->sums.rows, width = validation->sums.cols;
    op_zero(model->device, &(ZeroOp){.output = validation->sums});
    int64_t counts[COUNT_KINDS] = {0};
    if (is_recogniser(&model->config))
        decoded_clips_start(&validation->decoded, validation->recipe.clips, is_leader());
    score_own_clips(validation, counts);
    double *sums = NEW(double, (corpora + 1) * width), *all = sums + corpora * width;
    tensor_read(model->device, sums, validation->sums);
    for (int64_t corpus = 0; is_recogniser(&model->config) && corpus < corpora; corpus++)
        scoring_of(&model->config)->add_errors(sums + corpus * width, validation->decoded.errors[corpus]);
    world_meet();
    world_sum_integers(counts, COUNT_KINDS);
    world_sum_doubles(sums, corpora * width);
    bad_clips_exchange(&validation->bad);
    validation->out_of_reach = counts[OUT_OF_REACH];
    validation->was_cut_short = counts[RANKS_STOPPED] > 0 || validation->bad.met_outage;

    for (int64_t i = 0; i < corpora * width; i++)
        all[i % width] += sums[i];
    for (int64_t corpus = 0; corpus < corpora; corpus++)
        validation->by_corpus[corpus] = pooled_score(&model->config, sums + corpus * width);
    *score = pooled_score(&model->config, all);
    free(sums);
    return counts[SCORED];
}
