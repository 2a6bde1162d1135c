#include "src/engine/tuning.h"

#include "base/activity.h"
#include "base/clock.h"
#include "base/log.h"
#include "dist/world.h"
#include "kernels/op_trial.h"
#include "src/engine/hardware.h"
#include "src/engine/machine_records.h"
#include "src/engine/rehearsal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- The run's file ---- */

/* What decides how many micro-batches a pass can take. */
static Phrase job_layout(const Settings *settings, const Device *device) {
    return phrase("%d ranks, %" PRId64 " micro-batches of %g s, %s, run.batches_per_pass %s", world().size,
                  settings->data.batches_per_update, settings->data.batch_seconds,
                  precision_name(device->precision),
                  settings->run.batches_per_pass == AUTO ? "auto" : "given");
}

static bool has_text(const json_t *object, const char *key, const char *text) {
    const char *found = json_string_value(json_object_get(object, key));
    return found && strcmp(found, text) == 0;
}

static Tuning read_file(const char *path, const Settings *settings, const Device *device) {
    Tuning tuning = {0};
    json_t *file;
    Error error;
    if (!json_read_object(path, &file, &error)) {
        log_warning("the kernels are chosen anew, which may change results by rounding: %s", error.message);
        return tuning;
    }
    if (has_text(file, "gpu", device->make)) {
        tuning.answers = json_incref(json_object_get(file, "kernels"));
        if (has_text(file, "job", job_layout(settings, device).chars))
            tuning.batches_per_pass = max64(json_integer_value(json_object_get(file, "batches_per_pass")), 0);
    } else {
        log_note("%s is for another GPU or other libraries, so the kernels are chosen anew", path);
    }
    json_decref(file);
    return tuning;
}

Tuning tuning_read(const char *path, const Settings *settings, const Device *device) {
    Tuning tuning = {0};
    if (is_leader() && !device->is_host && path)
        tuning = read_file(path, settings, device);
    world_broadcast(&tuning.batches_per_pass, sizeof tuning.batches_per_pass);
    return tuning;
}

bool tuning_write(const char *path, const Tuning *tuning, const Settings *settings, const Device *device,
                  Error *error) {
    return device->is_host ||
           json_write_file(path,
                           json_pack("{s:s, s:s, s:I, s:O}", "gpu", device->make, "job",
                                     job_layout(settings, device).chars, "batches_per_pass",
                                     (json_int_t)tuning->batches_per_pass, "kernels", tuning->answers),
                           error);
}

void tuning_free(Tuning *tuning) {
    json_decref(tuning->answers);
    *tuning = (Tuning){0};
}

/* ---- The leader's answers ----
 * In a table, an answer is a string. A number stands for the first choice too: the question was not reached
 * within a run.tuning_time of so many seconds, and only a longer one tries again. */

typedef struct {
    const Tuning *own;
    MachineRecord machine;
    Arena *arena;
    double budget, start;
    int64_t timed, new_entries;
} Examiner;

static json_t *time_answer(Examiner *examiner, const Question *question) {
    const double deadline = examiner->start + examiner->budget;
    if (examiner->new_entries++ == 0)
        log_info("tuning   timing the libraries' kernels on this run's shapes, for at most %s",
                 as_duration(examiner->budget).chars);
    char *fastest =
        clock_seconds() < deadline ? find_fastest_answer(examiner->arena, question, deadline) : NULL;
    json_t *answer = fastest ? json_string(fastest) : json_real(examiner->budget);
    examiner->timed += fastest != NULL;
    free(fastest);
    return answer;
}

static bool stands(const json_t *answer, double budget) {
    return json_is_string(answer) || (answer && json_number_value(answer) >= budget);
}

/* A new reference. */
static json_t *answer_to(Examiner *examiner, const Question *question) {
    json_t *known = json_object_get(examiner->own->answers, question->name);
    if (stands(known, examiner->budget))
        return json_incref(known);
    if (examiner->budget == 0)
        return json_real(0);
    known = json_object_get(examiner->machine.content, question->name);
    if (stands(known, examiner->budget))
        return json_incref(known);
    json_t *answer = time_answer(examiner, question);
    json_object_set(examiner->machine.content, question->name, answer);
    return answer;
}

static void describe_answers(json_t *answers, const Examiner *examiner) {
    int64_t chosen = 0, faster = 0;
    const char *name;
    const json_t *answer;
    json_object_foreach (answers, name, answer) {
        chosen += json_is_string(answer);
        faster += json_string_length(answer) > 0;
    }
    const Phrase when = examiner->timed ? phrase("%" PRId64 " of them now, in %s", examiner->timed,
                                                 as_duration(clock_seconds() - examiner->start).chars)
                                        : phrase("none of them now");
    if (chosen > 0 || examiner->budget > 0)
        log_info("tuning   %" PRId64 " of %zu shapes are timed, %s; %" PRId64
                 " have a faster kernel than the library's first",
                 chosen, json_object_size(answers), when.chars, faster);
}

static json_t *answer_all(Model *model, const Questions *questions, const Tuning *own, double budget) {
    Examiner examiner = {own, {.lock = -1}, &model->arena, budget};
    if (budget > 0)
        examiner.machine = record_open("kernels", model->device->make);
    examiner.start = clock_seconds();
    json_t *answers = json_object();
    for (int64_t i = 0; i < questions->count; i++) {
        const Question *question = &questions->items[i]->question;
        json_object_set_new(answers, question->name, answer_to(&examiner, question));
    }
    if (examiner.new_entries > 0)
        record_save(&examiner.machine);
    record_close(&examiner.machine);
    describe_answers(answers, &examiner);
    return answers;
}

/* ---- All ranks ---- */

/* A rank with another make of GPU than the leader's gets none. */
static json_t *share_answers(json_t *answers, const Device *device) {
    char *text =
        is_leader() ? json_line(json_pack("{s:s, s:o}", "gpu", device->make, "kernels", answers)) : NULL;
    int64_t size;
    world_meet();
    char *received = world_concatenate(text, text ? (int64_t)strlen(text) : 0, 1, &size);
    json_t *table = json_loadb(received, (size_t)size, 0, NULL);
    json_t *shared =
        has_text(table, "gpu", device->make) ? json_incref(json_object_get(table, "kernels")) : json_object();
    json_decref(table);
    free(received);
    free(text);
    return shared;
}

static void adopt_answers(Device *device, const Questions *questions, const json_t *answers) {
    for (int64_t i = 0; i < questions->count; i++) {
        const Question *question = &questions->items[i]->question;
        const char *answer = json_string_value(json_object_get(answers, question->name));
        activity_pulse();
        if (answer && *answer && !question->adopt(device, question, answer))
            log_at(LOG_RANK_WARNING,
                   "the kernel that was chosen for \"%s\" cannot be used, so the library's first serves",
                   question->name);
    }
}

bool tune_kernels(const Trainer *trainer, const Settings *settings, const Shapes *shapes, Tuning *tuning,
                  Error *error) {
    Model *model = trainer->model;
    Device *device = model->device;
    if (device->is_host)
        return true;
    activity_enter("timing the libraries' kernels (run.tuning_time=0 leaves that out)");
    Questions questions = rehearse(model, settings, shapes, trainer->batches_per_pass);
    json_t *answers = is_leader() ? answer_all(model, &questions, tuning, settings->run.tuning_time) : NULL;
    tuning_free(tuning);
    *tuning = (Tuning){share_answers(answers, device), trainer->batches_per_pass};
    adopt_answers(device, &questions, tuning->answers);
    questions_free(&questions);

    /* Other kernels need other scratch, also in validation, whose shapes may be those of training. */
    plan_scoring(model, &shapes->scored);
    questions = rehearse(model, settings, shapes, trainer->batches_per_pass);
    questions_free(&questions);
    return world_agree(device->runtime.commit_plans(device, error), error);
}
