#include "src/engine/sweep.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/bad_audio.h"

#include <stdlib.h>
#include <string.h>

/* What a thread of the loader reads at once: a window, or all of a part that is cut at pauses. */
struct Load {
    int64_t part;
    Excerpt excerpt; /* only its window, until it has been read */
};

struct QueuedPiece {
    Piece piece;
    Range rows;     /* of its frames in the oldest clip of the queue; empty if it has no values */
    bool ends_clip; /* it is the last to have any of that */
};

static int64_t length_of(const Sweep *sweep, const Part *part) {
    return sweep->sources[part->source].lengths[part->recording];
}

static bool share_recording(const Part *part, const Part *other) {
    return other && part->source == other->source && part->recording == other->recording;
}

static void list_loads(Sweep *sweep) {
    Windows windows = {0};
    for (int64_t part = 0, capacity = 0; part < sweep->parts.count; part++, windows.count = 0) {
        const Range frames = sweep->parts.items[part].frames;
        if (sweep->inference.cuts_at_pauses)
            APPEND(&windows, (Window){frames, frames});
        else
            add_windows(&windows, window_rule(&sweep->inference), (Window){frames, frames}, NULL);
        RESERVE(sweep->loads, capacity, sweep->load_count + windows.count);
        for (int64_t i = 0; i < windows.count; i++)
            sweep->loads[sweep->load_count++] = (Load){part, {windows.items[i]}};
    }
    free(windows.items);
}

/* The state is a copy of the sweep. */
static void read_load(const void *state, int64_t number, HostBatch *batch) {
    const Sweep *sweep = state;
    Load *load = &sweep->loads[number];
    const Part *part = &sweep->parts.items[load->part];
    const Recordings *recordings = &sweep->sources[part->source];
    load->excerpt =
        sweep->inference.cuts_at_pauses
            ? read_part(&sweep->inference, recordings, part, batch)
            : read_window(&sweep->inference, recordings, part->recording, load->excerpt.window, batch);
    batch->bad.count = 0;
    if (load->excerpt.problem)
        APPEND(&batch->bad, (BadClip){part->recording, load->excerpt.problem});
}

/* The first recording that starts at or after a sample of them all, laid end to end. */
static int64_t recording_from(const Recordings *recordings, int64_t sample) {
    int64_t index = 0;
    for (int64_t passed = 0; passed < sample; index++)
        passed += usable_length(recordings, index);
    return index;
}

Sweep sweep_parts(const Inference *inference, const Recordings *sources, Parts parts) {
    Sweep sweep = {*inference, sources, .parts = parts};
    sweep.means = NEW(float, inference->queue->planes * inference->queue->width);
    list_loads(&sweep);
    Sweep *copy = NEW(Sweep, 1);
    *copy = sweep;
    sweep.loader = loader_start((BatchSource){sweep.load_count, NULL, read_load, copy}, inference->workers);
    return sweep;
}

Sweep sweep_alone(const Inference *inference, const Recordings *recordings, Range share) {
    Parts parts = {0};
    add_parts(&parts, inference, recordings, 0, share);
    Sweep sweep = sweep_parts(inference, recordings, parts);
    sweep.share = share;
    return sweep;
}

Sweep sweep_start(const Inference *inference, const Recordings *recordings, const char *doing) {
    const int64_t samples = usable_samples(recordings);
    const Range share = share_of(samples, world().rank, world().size);
    Sweep sweep =
        sweep_alone(inference, recordings,
                    (Range){recording_from(recordings, share.begin), recording_from(recordings, share.end)});
    sweep.meter = meter_start(doing, samples / SAMPLE_RATE, "seconds of audio");
    return sweep;
}

/* Damage is heard as silence, unless the recording has a label to be true to. */
static bool bridge_damage(Sweep *sweep, const Load *load) {
    const Part *part = &sweep->parts.items[load->part];
    const Recordings *recordings = &sweep->sources[part->source];
    if (!sweep->inference.bridges_damage && has_label(listing_entry(&recordings->listing, part->recording)))
        return false;
    const Range samples =
        samples_of(&sweep->inference.model->config, length_of(sweep, part), load->excerpt.window.heard);
    const int64_t start = recording_start(recordings, part->recording);
    if (!share_recording(part, sweep->warned))
        log_at(LOG_RANK_WARNING, "%s is damaged, first between %.1f and %.1f s; the rest of it is used",
               recording_track(recordings, part->recording).chars,
               (double)(start + samples.begin) / SAMPLE_RATE, (double)(start + samples.end) / SAMPLE_RATE);
    sweep->warned = part;
    return true;
}

static bool has_pieces(const Sweep *sweep) {
    return sweep->handed_over < sweep->pieces.count;
}

/* False after the last, and if the next has to start a pack. */
static bool take_load(Sweep *sweep) {
    if (sweep->loads_taken == sweep->load_count)
        return false;
    Load *load = &sweep->loads[sweep->loads_taken];
    const bool must_wait = has_pieces(sweep) && !sweep->inference.queue->works_ahead &&
                           load[-1].part != load->part && sweep->parts.items[load->part].starts_pack;
    const HostBatch *batch = must_wait ? NULL : loader_next(sweep->loader);
    if (!batch)
        return false;
    if (load->excerpt.problem == AUDIO_DAMAGED && bridge_damage(sweep, load))
        load->excerpt.problem = AUDIO_OK;
    sweep->loads_taken++;
    sweep->in_hand = load;
    sweep->wave = batch->wave;
    sweep->windows_taken = 0;
    return true;
}

static Piece piece_in_hand(const Sweep *sweep, Range frames) {
    const Part *part = &sweep->parts.items[sweep->in_hand->part];
    return (Piece){part->recording, frames,
                   frame_count(&sweep->inference.model->config, length_of(sweep, part)),
                   sweep->inference.queue->width, .part = sweep->in_hand->part};
}

static bool is_joint(const Excerpt *excerpt, Window window, int64_t frame) {
    return frame == window.heard.begin || frame == window.heard.end ||
           origin_of(excerpt, frame) != origin_of(excerpt, frame - 1) + 1;
}

/* One for each run of the recording's frames that it keeps. */
static void add_pieces(Sweep *sweep, Window window, bool is_last) {
    const Excerpt *excerpt = &sweep->in_hand->excerpt;
    for (int64_t first = window.kept.begin, end = first + 1; first < window.kept.end; first = end++) {
        while (end < window.kept.end && !is_joint(excerpt, window, end))
            end++;
        Piece piece =
            piece_in_hand(sweep, (Range){origin_of(excerpt, first), origin_of(excerpt, end - 1) + 1});
        piece.follows_pause = is_joint(excerpt, window, first);
        piece.ends_stretch = is_last || is_joint(excerpt, window, end);
        APPEND(&sweep->pieces, (QueuedPiece){piece,
                                             {first - window.heard.begin, end - window.heard.begin},
                                             end == window.kept.end});
    }
}

/* False if the queue is full. */
static bool queue_window(Sweep *sweep) {
    ClipQueue *queue = sweep->inference.queue;
    const ModelConfig *config = &sweep->inference.model->config;
    const Windows *windows = &sweep->in_hand->excerpt.windows;
    const Window *window = &windows->items[sweep->windows_taken];
    const Range samples =
        samples_of(config, length_of(sweep, &sweep->parts.items[sweep->in_hand->part]), window->heard);
    if (!queue->add(queue, sweep->wave, samples.end - samples.begin))
        return false;
    sweep->wave += samples.end - samples.begin;
    add_pieces(sweep, *window, ++sweep->windows_taken == windows->count);
    return true;
}

static void put_load_away(Sweep *sweep) {
    Excerpt *excerpt = &sweep->in_hand->excerpt;
    Piece piece = piece_in_hand(sweep, excerpt->window.kept);
    piece.problem = excerpt->problem;
    piece.loudness = excerpt->loudness;
    if (piece.problem || piece.loudness)
        APPEND(&sweep->pieces, (QueuedPiece){piece});
    excerpt->loudness = NULL;
    excerpt_free(excerpt);
    sweep->in_hand = NULL;
}

/* Takes the next windows, as many as fit. While there are results it takes only two, so that the queue fills
 * up without holding those back. */
static void fill_queue(Sweep *sweep) {
    const ClipQueue *queue = sweep->inference.queue;
    for (int64_t taken = 0; (taken < 2 || !queue->is_ready(queue)) && (sweep->in_hand || take_load(sweep));) {
        activity_tick();
        const Excerpt *excerpt = &sweep->in_hand->excerpt;
        if (excerpt->problem || sweep->windows_taken == excerpt->windows.count)
            put_load_away(sweep);
        else if (queue_window(sweep))
            taken++;
        else
            return;
    }
}

/* The first so many, which include all that have been handed over. */
static void forget_pieces(Sweep *sweep, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        free(sweep->pieces.items[i].piece.loudness);
    sweep->pieces.count -= count;
    sweep->handed_over = 0;
    if (sweep->pieces.count > 0)
        memmove(sweep->pieces.items, sweep->pieces.items + count,
                (size_t)sweep->pieces.count * sizeof(QueuedPiece));
}

/* False after the last. */
static bool take_piece(Sweep *sweep, Piece *piece) {
    ClipQueue *queue = sweep->inference.queue;
    if (2 * sweep->handed_over >= sweep->pieces.count)
        forget_pieces(sweep, sweep->handed_over);
    if (queue->works_ahead || !has_pieces(sweep))
        fill_queue(sweep);
    if (!has_pieces(sweep))
        return false;
    const QueuedPiece *queued = &sweep->pieces.items[sweep->handed_over++];
    *piece = queued->piece;
    if (queued->rows.begin < queued->rows.end) {
        RESERVE(sweep->values, sweep->capacity, queue->planes * piece_rows(piece) * piece->width);
        queue->read(queue, queued->rows, sweep->values);
        piece->values = sweep->values;
    }
    if (queued->ends_clip)
        queue->drop(queue);
    return true;
}

static void show_progress(Sweep *sweep, const Piece *piece) {
    activity_tick();
    if (sweep->meter.doing)
        meter_show(&sweep->meter,
                   min64(sweep->samples_done * world().size / SAMPLE_RATE, sweep->meter.total));
    if (piece->loudness || !sweep->inference.cuts_at_pauses)
        sweep->samples_done +=
            length_of(sweep, &sweep->parts.items[piece->part]) * piece_rows(piece) / piece->total;
}

bool sweep_next(Sweep *sweep, Piece *piece) {
    do { /* what follows a problem in its part is passed over */
        if (!take_piece(sweep, piece))
            return false;
    } while (&sweep->parts.items[piece->part] == sweep->failed);
    show_progress(sweep, piece);
    if (piece->problem) {
        const Part *part = &sweep->parts.items[piece->part];
        if (!share_recording(part, sweep->failed) || piece->problem == AUDIO_OUTAGE)
            APPEND(&sweep->bad, (BadClip){piece->recording, piece->problem});
        sweep->failed = part;
    }
    return true;
}

bool sweep_next_mean(Sweep *sweep, Piece *piece) {
    const int64_t states = sweep->inference.queue->planes, width = sweep->inference.queue->width;
    memset(sweep->means, 0, (size_t)(states * width) * sizeof(float));
    do {
        if (!sweep_next(sweep, piece))
            return false;
        if (piece->problem)
            return true;
        for (int64_t state = 0; state < states; state++)
            for (int64_t row = 0; row < piece_rows(piece); row++)
                for (int64_t i = 0; i < width; i++)
                    sweep->means[state * width + i] +=
                        piece_state(piece, state)[row * width + i] / (float)piece->total;
    } while (!is_last_piece(piece));
    *piece = (Piece){piece->recording, .frames = {0, 1}, .total = 1, .width = width, .values = sweep->means};
    return true;
}

bool sweep_finish(Sweep *sweep, Recordings *recordings, Error *error) {
    const BadList bad = sweep->bad;
    sweep->bad = (BadList){0};
    sweep_free(sweep);
    meter_stop();
    world_meet();
    const bool ok = skip_undecodable(recordings, &bad, error);
    free(bad.items);
    return ok;
}

void sweep_free(Sweep *sweep) {
    loader_stop(sweep->loader);
    free(sweep->bad.items);
    for (int64_t i = 0; i < sweep->load_count; i++)
        excerpt_free(&sweep->loads[i].excerpt);
    sweep->inference.queue->clear(sweep->inference.queue);
    forget_pieces(sweep, sweep->pieces.count);
    free(sweep->pieces.items);
    free(sweep->loads);
    free(sweep->parts.items);
    free(sweep->values);
    free(sweep->means);
    *sweep = (Sweep){0};
}
