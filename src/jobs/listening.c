#include "src/jobs/listening.h"

#include "src/recognition/greedy.h"
#include "src/search/search_queue.h"

#include <stdlib.h>

/* A part's record is this, the loudness of its frames, and then its emissions or its choices. */
typedef struct {
    Range frames;
    int64_t starts_after_pause, ends_in_pause;
} RecordHeading;

/* The first piece of a stretch that is being searched, or the piece that closes a part. */
typedef struct {
    Piece *items;
    int64_t count, capacity, answered;
} Waiting;

typedef struct {
    Tasks *tasks;
    Listening *listening;
    Job *job;

    /* Of the part in hand. */
    Emissions emissions;
    Choices choices;
    int64_t chosen_to; /* a frame */
    SearchQueue *queue;
    Waiting waiting;
    bool is_in_stretch;

    /* The leader's, of the recording in hand. */
    HeardRecording heard;
    Text loudness;
} Listener;

static bool wants_choices(const Listener *listener) {
    return listener->listening->least_log_probability != 0;
}

static void add_blanks(Choices *choices, const Vocabulary *vocabulary, int64_t frames) {
    for (int64_t i = 0; i < frames; i++)
        APPEND(choices, (Choice){(int32_t)vocabulary->blank, .ends_frame = true});
}

static void put_items(Text *record, const void *items, int64_t count, size_t size) {
    if (count > 0)
        text_put(record, items, count * (int64_t)size);
}

/* ---- A part, on the rank that computes it ---- */

/* Where the choices begin is known only now, so the blanks before them come here. */
static void put_choices(Listener *listener, const Piece *closing, Text *record) {
    const Vocabulary *vocabulary = listener->listening->vocabulary;
    Choices *choices = &listener->choices, before = {0};
    add_blanks(choices, vocabulary, choices->count > 0 ? closing->frames.end - listener->chosen_to : 0);
    int64_t frames = 0;
    for (int64_t i = 0; i < choices->count; i++)
        frames += choices->items[i].ends_frame;
    add_blanks(&before, vocabulary, piece_rows(closing) - frames);
    put_items(record, before.items, before.count, sizeof(Choice));
    put_items(record, choices->items, choices->count, sizeof(Choice));
    free(before.items);
}

static void close_part(Listener *listener, const Piece *closing) {
    Emissions *emissions = &listener->emissions;
    const RecordHeading heading = {closing->frames, emissions->starts_after_pause, emissions->ends_in_pause};
    Text record = {0};
    put_items(&record, &heading, 1, sizeof heading);
    put_items(&record, closing->loudness, piece_rows(closing), sizeof(Loudness));
    if (wants_choices(listener))
        put_choices(listener, closing, &record);
    else
        put_items(&record, emissions->items, emissions->count, sizeof(Emission));
    job_report(listener->job, closing->problem, &record);
    free(record.chars);
    *emissions = (Emissions){emissions->items, 0, emissions->capacity};
    listener->choices.count = 0;
}

static void choose(Listener *listener, const Piece *piece) {
    const Listening *listening = listener->listening;
    Choices *choices = &listener->choices;
    add_blanks(choices, listening->vocabulary,
               choices->count > 0 ? piece->frames.begin - listener->chosen_to : 0);
    add_choices(choices, listening->vocabulary, piece->values, piece_rows(piece),
                listening->least_log_probability);
    listener->chosen_to = piece->frames.end;
}

static void take_search(void *context, int64_t clip, const Emissions *emissions) {
    (void)clip; /* they come in order */
    Listener *listener = context;
    Waiting *waiting = &listener->waiting;
    const Piece piece = waiting->items[waiting->answered++];
    if (piece.loudness)
        close_part(listener, &piece);
    else
        join_emissions(&listener->emissions, listener->listening->vocabulary, emissions, piece.frames.begin,
                       piece.follows_pause);
    free(piece.loudness);
    if (2 * waiting->answered >= waiting->count) {
        waiting->count -= waiting->answered;
        memmove(waiting->items, waiting->items + waiting->answered, (size_t)waiting->count * sizeof piece);
        waiting->answered = 0;
    }
}

static void *copy_of(const void *items, int64_t count, size_t size) {
    void *copy = allocate(count, size);
    return count > 0 ? memcpy(copy, items, (size_t)count * size) : copy;
}

/* A closing piece goes through the queue as a search of no frames, to keep its place. */
static void search(Listener *listener, Piece piece) {
    const int64_t frames = piece.values ? piece_rows(&piece) : 0;
    const bool is_last = piece.ends_stretch || !piece.values;
    if (piece.loudness)
        piece.loudness = copy_of(piece.loudness, piece_rows(&piece), sizeof(Loudness));
    if (!listener->is_in_stretch)
        APPEND(&listener->waiting, piece);
    listener->is_in_stretch = !is_last;
    search_queue_put(listener->queue,
                     (LogitPiece){piece.part, copy_of(piece.values, frames * piece.width, sizeof(float)),
                                  frames, is_last});
}

/* ---- A recording, on the leader ---- */

static void join_record(Listener *listener, Record record) {
    HeardRecording *heard = &listener->heard;
    RecordHeading heading;
    memcpy(&heading, record.chars, sizeof heading);
    const int64_t frames = heading.frames.end - heading.frames.begin,
                  size = record.length - (int64_t)sizeof heading - frames;
    const char *loudness = record.chars + sizeof heading, *items = loudness + frames;
    put_items(&listener->loudness, loudness, frames, sizeof(Loudness));
    if (wants_choices(listener)) {
        const int64_t count = size / (int64_t)sizeof(Choice);
        RESERVE(heard->choices.items, heard->choices.capacity, heard->choices.count + count);
        memcpy(heard->choices.items + heard->choices.count, items, (size_t)size);
        heard->choices.count += count;
        return;
    }
    const Emissions more = {copy_of(items, size, 1), size / (int64_t)sizeof(Emission),
                            .starts_after_pause = heading.starts_after_pause,
                            .ends_in_pause = heading.ends_in_pause};
    join_emissions(&heard->emissions, listener->listening->vocabulary, &more, 0, false);
    free(more.items);
}

static void forget_recording(Listener *listener) {
    free(listener->heard.emissions.items);
    free(listener->heard.choices.items);
    listener->heard = (HeardRecording){0};
    listener->loudness.length = 0;
}

static bool take_part(void *context, const Part *part, Record record, Error *error) {
    Listener *listener = context;
    const Inference *inference = listener->tasks->inference;
    const Recordings *recordings = recordings_with(listener->tasks, part);
    HeardRecording *heard = &listener->heard;
    if (is_in_use(recordings, part->recording))
        join_record(listener, record);
    if (part->frames.end < frame_count(&inference->model->config, recordings->lengths[part->recording]))
        return true;
    heard->source = part->source;
    heard->recording = part->recording;
    heard->has_failed = !is_in_use(recordings, part->recording);
    heard->ends_task =
        part + 1 == listener->tasks->parts.items + listener->tasks->parts.count || part[1].starts_pack;
    heard->samples = recordings->lengths[part->recording];
    heard->clock =
        (FrameClock){recording_start(recordings, part->recording), frame_stride(&inference->model->config)};
    heard->contour = (Contour){(const Loudness *)listener->loudness.chars, listener->loudness.length,
                               window_rule(inference).frame_seconds};
    const bool ok = listener->listening->take(listener->listening->context, heard, error);
    forget_recording(listener);
    return ok;
}

Range samples_in_file(const HeardRecording *heard, Range frames) {
    const bool is_last = frames.begin < frames.end && frames.end == heard->contour.frames;
    return (Range){sample_at(heard->clock, frames.begin),
                   is_last ? heard->clock.start + heard->samples : sample_at(heard->clock, frames.end)};
}

bool listen_to_tasks(Tasks *tasks, Listening *listening, Error *error) {
    Listener listener = {tasks, listening};
    listener.job = job_start(
        tasks, (JobPlan){listening->doing, tasks->method != 0, listening->journal, take_part, &listener});
    if (listening->search)
        listener.queue = search_queue_start(listening->search, listening->threads, take_search, &listener);
    for (Piece piece; job_next(listener.job, &piece);) {
        if (listener.queue)
            search(&listener, piece);
        else if (!piece.values)
            close_part(&listener, &piece);
        else if (wants_choices(&listener))
            choose(&listener, &piece);
        else
            decode_window(&listener.emissions, listening->vocabulary, piece.values, piece.frames,
                          piece.follows_pause);
    }
    if (listener.queue)
        listening->search_seconds = search_queue_finish(listener.queue);
    const bool ok = job_finish(listener.job, error);
    forget_recording(&listener);
    free(listener.loudness.chars);
    free(listener.waiting.items);
    free(listener.emissions.items);
    free(listener.choices.items);
    return ok;
}
