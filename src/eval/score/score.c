#include "src/eval/score/score.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/dataset.h"
#include "src/corpus/storage.h"
#include "src/engine/shapes.h"
#include "src/eval/frozen_model.h"
#include "src/eval/score/conditions.h"
#include "src/eval/score/layer_spectra.h"
#include "src/selftest/first_use.h"

#include <stdlib.h>
#include <string.h>

static bool measure(Evaluation *evaluation, Validation *validation, ClipQueue *states, Error *error) {
    evaluation->score = uniform_score(statistics_of(&evaluation->settings.model), NAN);
    if (has_score(evaluation)) {
        *validation->meter = meter_start("scoring", validation->recipe.clips->count, "clips");
        evaluation->clips = validation_run(validation, &evaluation->score);
        meter_stop();
        memcpy(evaluation->by_corpus, validation->by_corpus, sizeof evaluation->by_corpus);
    }
    const int64_t sampled = measure_effective_ranks(validation, states, evaluation->effective_ranks);
    if (!check_storage(error))
        return false;
    if (!has_score(evaluation))
        evaluation->clips = sampled;
    evaluation->clips_skipped = validation->bad.tally.skipped;
    if (evaluation->clips_skipped > 0)
        log_note("skipped %s clip%s: %s", with_commas(evaluation->clips_skipped).chars,
                 plural(evaluation->clips_skipped), describe_tally(&validation->bad.tally).chars);
    return sampled > 0 || FAIL(error, "every clip to score is silent or damaged");
}

static bool score_model(Evaluation *evaluation, const ClipList *clips, const Hardware *hardware,
                        Error *error) {
    const Settings *settings = &evaluation->settings;
    Model *model = model_create(&settings->model, hardware->device);
    const int64_t max_samples = longest_validation_clip(clips, settings),
                  layers = model->config.encoder_layers;
    const Batching batching = fitting_batching(model, (FrameRequest){HIDDEN_STATES, {layers, layers + 1}});
    Validation validation = {model,
                             batch_recipe(clips, settings),
                             max_samples,
                             hardware->workers,
                             scoring_shapes(clips, &model->config, max_samples, batching),
                             .meter = &(Meter){0},
                             .decoded = {&evaluation->source.vocabulary}};
    ClipQueue *states = queue_for_spectra(&validation, error);
    const bool ok = world_agree(states && validation_prepare(&validation, NULL, error) &&
                                    load_weights(model, &evaluation->source, error),
                                error) &&
                    measure(evaluation, &validation, states, error);
    clip_queue_destroy(states);
    validation_destroy(&validation);
    model_destroy(model);
    return ok;
}

bool print_scores(const Request *request, Error *error) {
    const int count = request->path_count;
    Evaluation *evaluations = NEW(Evaluation, count);
    Hardware hardware = {0};
    ScoredClips scored = {0};
    Corpus *corpus = &scored.corpus;
    bool ok = open_evaluations(evaluations, request, error) &&
              open_checked_hardware(&hardware, &request->settings, error);
    if (ok)
        describe_device(&hardware);
    for (Evaluation *evaluation = evaluations; ok && evaluation < evaluations + count; evaluation++) {
        if (evaluation == evaluations || !same_clips(&evaluation[-1], evaluation)) {
            corpus_close(corpus);
            ok = open_clips(&scored, evaluation, error);
        }
        if (ok)
            judge_cleanness(evaluation, &scored);
        evaluation->files_skipped = scored.files_skipped;
        for (int64_t i = 0; ok && has_score(evaluation) && corpus->count > 1 && i < corpus->count; i++)
            string_list_take(&evaluation->corpora, copy_string(corpus->names.items[i]));
        ok = ok && score_model(evaluation, &corpus->clips, &hardware, error);
        if (ok && request->json && is_leader())
            print_evaluation_json(evaluation);
    }
    if (ok)
        describe_kernels(hardware.device);
    if (ok && !request->json)
        print_evaluations(evaluations, count);
    corpus_close(corpus);
    hardware_close(&hardware);
    for (int i = 0; i < count; i++) {
        pretrained_close(&evaluations[i].source);
        string_list_free(&evaluations[i].corpora);
    }
    free(evaluations);
    return ok;
}
