#include "src/eval/scores.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/checkpoint.h"
#include "src/corpus.h"
#include "src/hardware.h"
#include "src/scorer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    char *folder;
    CheckpointState state;
    int64_t clips;
    Score score;
} Entry;

static bool open_validation_set(Corpus *corpus, const DataSettings *data, const char *given, Error *error) {
    const char *source = given[0] ? given : data->valid;
    if (source[0]) {
        if (!corpus_open(corpus, source, data, error))
            return false;
        warn_of_skipped_files(corpus, "");
        return true;
    }
    if (!corpus_open(corpus, data->train, data, error))
        return FAIL_IN(error, "the run's validation set (--data names other audio)");
    const ClipList held_out = corpus_hold_out(corpus, data);
    clip_list_free(&corpus->clips);
    corpus->clips = held_out;
    return held_out.count > 0 || FAIL(error, "the run held out no audio; name some with --data");
}

static bool load_weights(Model *model, const char *folder, Error *error) {
    float *flat = NEW(float, model->parameters.length);
    const bool ok =
        model_allocate(model, error) && checkpoint_read_weights(folder, &model->parameters, flat, error);
    if (ok)
        parameters_upload(&model->parameters, model->device, flat);
    free(flat);
    return ok;
}

static void show_progress(int64_t done, int64_t count) {
    char line[64];
    snprintf(line, sizeof line, "scoring clip %" PRId64 " of %" PRId64, done + 1, count);
    log_live_line(line);
}

static bool score_entry(Entry *entry, const Hardware *hardware, const char *data, Error *error) {
    const Settings *settings = &entry->state.settings;
    Corpus corpus;
    bool ok = open_validation_set(&corpus, &settings->data, data, error);
    Scorer scorer = {model_create(&settings->model, hardware->device), batch_recipe(&corpus.clips, settings),
                     length_limits(&settings->data).max_samples, hardware->workers, .on_clip = show_progress};
    ok = ok &&
         world_agree(scorer_prepare(&scorer, NULL, error) && load_weights(scorer.model, entry->folder, error),
                     error);
    if (ok)
        entry->clips = scorer_run(&scorer, &entry->score);
    log_live_line("");
    scorer_destroy(&scorer);
    model_destroy(scorer.model);
    corpus_close(&corpus);
    return ok && (entry->clips > 0 || FAIL(error, "every clip to score is silent or damaged"));
}

static void print_json(const Entry *entry) {
    json_t *line = score_json(&entry->score, "valid", entry->state.progress.update);
    json_object_set_new(line, "model", json_text(entry->name));
    json_object_set_new(line, "clips", json_integer(entry->clips));
    json_print_line(line);
}

static void print_table(const Entry *entries, int count) {
    int width = (int)strlen("model");
    for (int i = 0; i < count; i++)
        width = (int)max64(width, (int64_t)strlen(entries[i].name));
    log_info("%-*s %7s %6s %6s %11s %6s %9s %7s %8s %8s %8s", width, "model", "update", "clips", "loss",
             "contrastive", "chance", "diversity", "penalty", "accuracy", "prob ppl", "code ppl");
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        const Score *s = &entry->score;
        log_info("%-*s %7" PRId64 " %6" PRId64 " %6.3f %11.3f %6.2f %9.3f %7.3f %8.3f %8.1f %8.1f", width,
                 entry->name, entry->state.progress.update, entry->clips, s->loss, s->loss_contrastive,
                 chance_bits(&entry->state.settings.model), s->loss_diversity, s->loss_penalty, s->accuracy,
                 s->prob_perplexity, s->code_perplexity);
    }
    log_info("Losses are in bits per masked frame. Perplexities are summed over the codebooks.");
}

static bool open_entry(Entry *entry, const char *name, Error *error) {
    entry->name = name;
    return world_agree(find_model_folder(name, &entry->folder, error) &&
                           checkpoint_open(entry->folder, VERIFY_MODEL, &entry->state, error),
                       error);
}

bool print_scores(const ScoreRequest *request, Error *error) {
    const int count = request->model_count;
    Entry *entries = NEW(Entry, count);
    Hardware hardware = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = open_entry(&entries[i], request->models[i], error);
    ok = ok && hardware_open(&hardware, &request->options, error);
    if (ok)
        describe_device(&hardware);
    for (int i = 0; ok && i < count; i++) {
        ok = score_entry(&entries[i], &hardware, request->options.data.valid, error);
        if (ok && request->json && is_leader())
            print_json(&entries[i]);
    }
    if (ok && !request->json)
        print_table(entries, count);
    hardware_close(&hardware);
    for (int i = 0; i < count; i++)
        free(entries[i].folder);
    free(entries);
    return ok;
}
