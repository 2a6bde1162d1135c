#include "src/eval/probe/probe.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/eval/probe/heads.h"

#include <inttypes.h>

typedef struct {
    ProbeResult model, random;
} Results;

static json_t *figures_json(const ProbeTask *task, ErrorCounts model, ErrorCounts random) {
    if (!task->by_frame)
        return json_pack("{s:f, s:f}", "accuracy", share_exact(model), "random_accuracy",
                         share_exact(random));
    return json_pack("{s:f, s:f, s:f, s:f}", "cer", error_rate(model, RATE_CER), "wer",
                     error_rate(model, RATE_WER), "random_cer", error_rate(random, RATE_CER), "random_wer",
                     error_rate(random, RATE_WER));
}

static void print_json(const ProbeTask *task, const FrozenModel *frozen, const Results *results,
                       int64_t files_skipped) {
    const int64_t states = state_count(frozen), first = frozen->wanted.states.begin;
    for (int64_t state = 0; state < states; state++) {
        json_t *line = json_pack("{s:I}", "layer", (json_int_t)first + state);
        json_object_update_new(
            line, figures_json(task, results->model.counts[state], results->random.counts[state]));
        json_print_line(line);
    }
    const int64_t best = results->model.best, random = results->random.best;
    json_t *line = figures_json(task, results->model.counts[best], results->random.counts[random]);
    const struct {
        const char *key;
        int64_t value;
    } counts[] = {{"best_layer", first + best},
                  {"random_best_layer", first + random},
                  {"train_clips", usable_count(&task->train.recordings)},
                  {"test_clips", usable_count(&task->test.recordings)},
                  {"files_skipped", files_skipped},
                  {"empty_labels", task->faults.empty},
                  {"long_transcripts", task->faults.too_long},
                  {"unseen_labels", task->faults.unseen},
                  {"clips_in_both", task->faults.in_both}};
    for (int64_t i = 0; i < COUNT_OF(counts); i++)
        json_object_set_new(line, counts[i].key, json_integer(counts[i].value));
    if (!task->by_frame)
        json_object_set_new(line, "chance_accuracy", json_real(accuracy_of_guessing(task)));
    json_print_line(line);
}

static double cer_of(ErrorCounts counts) {
    return error_rate(counts, RATE_CER);
}

static void print_table(const ProbeTask *task, const FrozenModel *frozen, const Results *results) {
    const int64_t states = state_count(frozen), first = frozen->wanted.states.begin;
    log_info(task->by_frame ? "layer      CER      WER   random: CER      WER" : "layer  accuracy   random");
    for (int64_t state = 0; state < states; state++) {
        const ErrorCounts model = results->model.counts[state], random = results->random.counts[state];
        if (task->by_frame)
            log_info("%5" PRId64 " %7.1f%% %7.1f%% %12.1f%% %7.1f%%", first + state,
                     100 * error_rate(model, RATE_CER), 100 * error_rate(model, RATE_WER),
                     100 * error_rate(random, RATE_CER), 100 * error_rate(random, RATE_WER));
        else
            log_info("%5" PRId64 " %8.1f%% %7.1f%%", first + state, 100 * share_exact(model),
                     100 * share_exact(random));
    }
    const int64_t best = results->model.best, random = results->random.best;
    double (*const figure)(ErrorCounts) = task->by_frame ? cer_of : share_exact;
    log_info("best %s: %.1f%% at layer %" PRId64
             ", against %.1f%% for random weights; the training set chose the layers",
             task->by_frame ? "CER" : "accuracy", 100 * figure(results->model.counts[best]), first + best,
             100 * figure(results->random.counts[random]));
    if (!task->by_frame)
        log_info("always answering with the most common class gives %.1f%%",
                 100 * accuracy_of_guessing(task));
}

static void note_count(int64_t count, const char *what) {
    if (count > 0)
        log_note("%s: %s", what, with_commas(count).chars);
}

static void print_results(const ProbeTask *task, const FrozenModel *frozen, const Results *results,
                          bool json) {
    const int64_t skipped = count_skipped(&task->train.recordings, 1, task->train.source) +
                            count_skipped(&task->test.recordings, 1, task->test.source);
    note_count(task->faults.empty, "empty labels");
    note_count(task->faults.too_long, "transcripts that are too long");
    note_count(task->faults.unseen, "test labels with something unseen in training");
    if (!json)
        print_table(task, frozen, results);
    else if (is_leader())
        print_json(task, frozen, results, skipped);
}

static void describe_task(const ProbeTask *task) {
    const Recordings *train = &task->train.recordings, *test = &task->test.recordings;
    log_info("labels   %s %s; %s clips to train on (%s), and %s to test (%s)",
             with_commas(task->tokens.count - 1).chars, task->by_frame ? "characters" : "classes",
             with_commas(usable_count(train)).chars,
             as_duration((double)usable_samples(train) / SAMPLE_RATE).chars,
             with_commas(usable_count(test)).chars,
             as_duration((double)usable_samples(test) / SAMPLE_RATE).chars);
}

bool print_probe(const Request *request, Error *error) {
    FrozenModel frozen;
    ProbeTask task = {0};
    Results results = {0};
    bool ok = frozen_open(&frozen, request, error) && task_open(&task, request, &frozen, error);
    if (ok) {
        if (request->layer == AUTO)
            frozen.wanted.states = all_states(&frozen.source.config);
        frozen_expect(&frozen, &task.train.recordings);
        frozen_expect(&frozen, &task.test.recordings);
        describe_task(&task);
        ok = frozen_load(&frozen, error) && check_room(&task, &frozen, error) &&
             probe_weights(&task, &frozen, &results.model, error);
    }
    if (ok) {
        log_info("again, with random weights");
        ok = world_agree(draw_weights(frozen.inference.model, error), error) &&
             probe_weights(&task, &frozen, &results.random, error);
    }
    if (ok)
        print_results(&task, &frozen, &results, request->json);
    task_close(&task);
    frozen_close(&frozen);
    return ok;
}
