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

struct PackedPiece {
    Piece piece;
    Range rows; /* of its frames in the pack; empty if it has no values */
};

static int64_t wanted_states(const Sweep *sweep) {
    return sweep->inference.states.end - sweep->inference.states.begin;
}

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
    sweep.means = NEW(float, wanted_states(&sweep) * inference->width);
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

/* False after the last, and if the next has to start a pack. */
static bool take_load(Sweep *sweep) {
    if (sweep->loads_taken == sweep->load_count)
        return false;
    Load *load = &sweep->loads[sweep->loads_taken];
    const bool must_wait =
        sweep->pieces.count > 0 && load[-1].part != load->part && sweep->parts.items[load->part].starts_pack;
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
                   sweep->inference.width, .part = sweep->in_hand->part};
}

static bool is_joint(const Excerpt *excerpt, Window window, int64_t frame) {
    return frame == window.heard.begin || frame == window.heard.end ||
           origin_of(excerpt, frame) != origin_of(excerpt, frame - 1) + 1;
}

/* One for each run of the recording's frames that it keeps. `shift` leads to their rows. */
static void add_pieces(Sweep *sweep, Window window, int64_t shift, bool is_last) {
    const Excerpt *excerpt = &sweep->in_hand->excerpt;
    for (int64_t first = window.kept.begin, end = first + 1; first < window.kept.end; first = end++) {
        while (end < window.kept.end && !is_joint(excerpt, window, end))
            end++;
        Piece piece =
            piece_in_hand(sweep, (Range){origin_of(excerpt, first), origin_of(excerpt, end - 1) + 1});
        piece.follows_pause = is_joint(excerpt, window, first);
        piece.ends_stretch = is_last || is_joint(excerpt, window, end);
        APPEND(&sweep->pieces, (PackedPiece){piece, {first + shift, end + shift}});
    }
}

/* False if the pack is full. */
static bool pack_window(Sweep *sweep) {
    const ModelConfig *config = &sweep->inference.model->config;
    const Windows *windows = &sweep->in_hand->excerpt.windows;
    const Window *window = &windows->items[sweep->windows_taken];
    const Range samples =
        samples_of(config, length_of(sweep, &sweep->parts.items[sweep->in_hand->part]), window->heard);
    if (!pack_has_room(&sweep->pack, config, samples.end - samples.begin))
        return false;
    const int64_t shift =
        pack_add(&sweep->pack, config, sweep->wave, samples.end - samples.begin).begin - window->heard.begin;
    sweep->wave += samples.end - samples.begin;
    add_pieces(sweep, *window, shift, ++sweep->windows_taken == windows->count);
    return true;
}

static void put_load_away(Sweep *sweep) {
    Excerpt *excerpt = &sweep->in_hand->excerpt;
    Piece piece = piece_in_hand(sweep, excerpt->window.kept);
    piece.problem = excerpt->problem;
    piece.loudness = excerpt->loudness;
    if (piece.problem || piece.loudness)
        APPEND(&sweep->pieces, (PackedPiece){piece});
    excerpt->loudness = NULL;
    excerpt_free(excerpt);
    sweep->in_hand = NULL;
}

static void drop_pieces(Sweep *sweep) {
    for (int64_t i = 0; i < sweep->pieces.count; i++)
        free(sweep->pieces.items[i].piece.loudness);
    sweep->pieces.count = sweep->handed_over = sweep->pack.count = 0;
}

/* Takes the next windows, as many as fit. */
static void fill_pack(Sweep *sweep) {
    drop_pieces(sweep);
    while (sweep->in_hand || take_load(sweep)) {
        const Excerpt *excerpt = &sweep->in_hand->excerpt;
        if (excerpt->problem || sweep->windows_taken == excerpt->windows.count)
            put_load_away(sweep);
        else if (!pack_window(sweep))
            return;
    }
}

static void compute_pack(Sweep *sweep) {
    const Inference *inference = &sweep->inference;
    fill_pack(sweep);
    if (sweep->pack.count == 0)
        return;
    const bool same_weights = sweep->packs_done++ > 0;
    if (inference->scores_frames)
        sweep->scores = compute_frame_scores(inference->model, &sweep->pack, same_weights);
    else
        compute_hidden_states(inference->model, &sweep->pack, inference->states.end - 1, same_weights);
}

/* NULL after the last. What follows a problem in its part is passed over. */
static const PackedPiece *next_packed(Sweep *sweep) {
    for (;;) {
        if (sweep->handed_over == sweep->pieces.count)
            compute_pack(sweep);
        if (sweep->pieces.count == 0)
            return NULL;
        const PackedPiece *packed = &sweep->pieces.items[sweep->handed_over++];
        if (&sweep->parts.items[packed->piece.part] != sweep->failed)
            return packed;
    }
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
    const PackedPiece *packed = next_packed(sweep);
    if (!packed)
        return false;
    const Inference *inference = &sweep->inference;
    *piece = packed->piece;
    show_progress(sweep, piece);
    if (piece->problem) {
        const Part *part = &sweep->parts.items[piece->part];
        if (!share_recording(part, sweep->failed) || piece->problem == AUDIO_OUTAGE)
            APPEND(&sweep->bad, (BadClip){piece->recording, piece->problem});
        sweep->failed = part;
    }
    if (packed->rows.begin == packed->rows.end)
        return true;
    RESERVE(sweep->values, sweep->capacity, wanted_states(sweep) * piece_rows(piece) * piece->width);
    if (inference->scores_frames)
        tensor_read(inference->model->device, sweep->values, tensor_row_range(sweep->scores, packed->rows));
    else
        read_hidden_states(inference->model, inference->states, packed->rows, sweep->values);
    piece->values = sweep->values;
    return true;
}

bool sweep_next_mean(Sweep *sweep, Piece *piece) {
    const int64_t states = wanted_states(sweep), width = sweep->inference.width;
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
    drop_pieces(sweep);
    free(sweep->pieces.items);
    free(sweep->loads);
    free(sweep->parts.items);
    pack_free(&sweep->pack);
    free(sweep->values);
    free(sweep->means);
    *sweep = (Sweep){0};
}
