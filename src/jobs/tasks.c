#include "src/jobs/tasks.h"

#include "base/activity.h"
#include "base/key_index.h"
#include "dist/world.h"

#include <stdlib.h>

enum { TASK_SAMPLES = 60 * SAMPLE_RATE, PARTS_IN_A_TASK = 32 };

uint64_t part_key(const Tasks *tasks, const Part *part) {
    const Recordings *recordings = recordings_with(tasks, part);
    const uint64_t audio =
        recording_cache_key(recordings, part->recording, 0, recordings->lengths[part->recording]);
    activity_pulse();
    return audio ? extend_key(extend_key(tasks->method, audio), (uint64_t)part->frames.begin) : 0;
}

static uint64_t key_of_task(const Tasks *tasks, const Task *task) {
    uint64_t key = tasks->method;
    for (int64_t i = task->parts.begin; key && i < task->parts.end; i++) {
        const uint64_t more = part_key(tasks, &tasks->parts.items[i]);
        key = more ? extend_key(key, more) : 0;
    }
    return key;
}

uint64_t key_of_tasks(const Tasks *tasks) {
    uint64_t key = tasks->method;
    for (int64_t i = 0; key && i < tasks->count; i++)
        key = tasks->items[i].key ? extend_key(key, tasks->items[i].key) : 0;
    return key;
}

static bool is_full(const Task *task, int64_t more_samples) {
    return task->samples + more_samples > TASK_SAMPLES ||
           task->parts.end - task->parts.begin == PARTS_IN_A_TASK;
}

Tasks list_tasks(Corpus *corpus, const Inference *inference, uint64_t method) {
    Tasks tasks = {corpus, inference, method};
    for (int64_t source = 0; source < corpus->count; source++)
        add_parts(&tasks.parts, inference, corpus->recordings, source,
                  (Range){0, corpus->recordings[source].count});
    for (int64_t i = 0; i < tasks.parts.count; i++) {
        Part *part = &tasks.parts.items[i];
        const int64_t samples =
            (part->frames.end - part->frames.begin) * frame_stride(&inference->model->config);
        part->starts_pack = i == 0 || is_full(&tasks.items[tasks.count - 1], samples);
        if (part->starts_pack)
            APPEND(&tasks, (Task){{i, i}});
        tasks.items[tasks.count - 1].parts.end++;
        tasks.items[tasks.count - 1].samples += samples;
    }
    const int64_t keyed = is_leader() ? tasks.count : 0;
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < keyed; i++)
        tasks.items[i].key = key_of_task(&tasks, &tasks.items[i]);
    return tasks;
}

void tasks_free(Tasks *tasks) {
    free(tasks->parts.items);
    free(tasks->items);
    *tasks = (Tasks){0};
}
