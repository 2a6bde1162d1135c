#include "src/monitor/trace.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "dist/world.h"

#include <stdlib.h>

enum { TRACED_UPDATES = 5 }; /* after the first, which is slow with one-off work */

static void add_span(Trace *trace, const Trainer *trainer, TraceSpan span, Event *start, Event *end) {
    Device *device = trainer->model->device;
    span.start += device->runtime.seconds_between(device, trainer->timeline.marks[0].event, start);
    span.seconds = device->runtime.seconds_between(device, start, end);
    RESERVE(trace->spans, trace->capacity, trace->count + 1);
    trace->spans[trace->count++] = span;
}

void trace_update(Trace *trace, const Trainer *trainer, int64_t update, double start) {
    if (!trace->path[0])
        return;
    if (trace->updates_seen++ == 0) {
        trace->origin = clock_seconds(); /* the ranks have just exchanged their status */
        return;
    }
    TraceSpan span = {.rank = world().rank, .update = update, .start = start - trace->origin};
    const Timeline *timeline = &trainer->timeline;
    for (const Mark *mark = timeline->marks; mark + 1 < timeline->marks + timeline->count; mark++) {
        span.phase = mark->phase;
        add_span(trace, trainer, span, mark[0].event, mark[1].event);
    }
    span.phase = PHASE_ALL_REDUCE;
    span.on_reduce_stream = true;
    const Reducer *reducer = &trainer->reducer;
    for (int64_t i = 0; i < reducer->exchanges; i++)
        add_span(trace, trainer, span, reducer->times[i].start, reducer->times[i].end);
    if (trace->updates_seen > TRACED_UPDATES)
        trace_finish(trace);
}

static json_t *trace_json(const TraceSpan *spans, int64_t count) {
    json_t *events = json_array();
    for (int rank = 0; rank < world().size; rank++) {
        json_array_append_new(events, json_pack("{s:s, s:s, s:i, s:{s:o}}", "ph", "M", "name", "process_name",
                                                "pid", rank, "args", "name", json_sprintf("rank %d", rank)));
        for (int lane = 0; lane < 2; lane++)
            json_array_append_new(events, json_pack("{s:s, s:s, s:i, s:i, s:{s:s}}", "ph", "M", "name",
                                                    "thread_name", "pid", rank, "tid", lane, "args", "name",
                                                    lane ? "communication" : "compute"));
    }
    for (const TraceSpan *span = spans; span < spans + count; span++)
        json_array_append_new(events,
                              json_pack("{s:s, s:s, s:i, s:i, s:f, s:f, s:{s:I}}", "ph", "X", "name",
                                        PHASE_NAMES[span->phase], "pid", span->rank, "tid",
                                        (int)span->on_reduce_stream, "ts", 1e6 * span->start, "dur",
                                        1e6 * span->seconds, "args", "update", (json_int_t)span->update));
    return json_pack("{s:o}", "traceEvents", events);
}

void trace_finish(Trace *trace) {
    if (!trace->path[0])
        return;
    int64_t count;
    TraceSpan *all = world_concatenate(trace->spans, trace->count, sizeof *all, &count);
    Error error;
    if (is_leader() && json_write_file(trace->path, trace_json(all, count), &error))
        log_info("trace %s; open it in ui.perfetto.dev or chrome://tracing", trace->path);
    else if (is_leader())
        log_warning("run.trace: %s", error.message);
    free(all);
    free(trace->spans);
    *trace = (Trace){.path = ""};
}
