#include "src/engine/sweep.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/bad_audio.h"

#include <stdlib.h>
#include <string.h>

/* A recording, or a part of a long one, that is one clip for the model. */
struct Window {
    Piece kept;
    int64_t first_sample, samples, first_frame;
    Range rows; /* of the kept frames in its pack, once it is in one */
};

/* Windows start on a frame of the whole recording, and the last is moved back to be as long as the others. */
static Window window_at(const Sweep *sweep, int64_t recording, int64_t number) {
    enum { MARGINS_IN_A_WINDOW = 6 };
    const ModelConfig *config = &sweep->inference.model->config;
    const int64_t samples = sweep->recordings->lengths[recording], total = frame_count(config, samples),
                  size = sweep->inference.window_frames;
    Piece kept = {recording, {0, total}, total, sweep->inference.width};
    if (total <= size)
        return (Window){kept, .samples = samples};
    const int64_t margin = size / MARGINS_IN_A_WINDOW, start = number * (size - 2 * margin);
    const int64_t first = min64(start, total - size);
    kept.frames =
        (Range){start == 0 ? 0 : start + margin, start + size >= total ? total : start + size - margin};
    return (Window){kept, samples_for_frames(config, first + 1) - samples_for_frames(config, 1),
                    samples_for_frames(config, size), first};
}

static int64_t wanted_states(const Sweep *sweep) {
    return sweep->inference.states.end - sweep->inference.states.begin;
}

static void list_windows(Sweep *sweep) {
    for (int64_t recording = sweep->share.begin, capacity = 0; recording < sweep->share.end; recording++) {
        bool more = is_in_use(sweep->recordings, recording);
        for (int64_t number = 0; more; number++) {
            const Window window = window_at(sweep, recording, number);
            RESERVE(sweep->windows, capacity, sweep->window_count + 1);
            sweep->windows[sweep->window_count++] = window;
            more = !is_last_piece(&window.kept);
        }
    }
}

/* The state is a copy of the sweep. */
static void load_window(const void *state, int64_t number, HostBatch *batch) {
    const Sweep *sweep = state;
    const Window *window = &sweep->windows[number];
    RESERVE(batch->wave, batch->wave_capacity, window->samples);
    const AudioProblem problem = recording_read(sweep->recordings, window->kept.recording,
                                                window->first_sample, window->samples, batch->wave);
    batch->bad.count = 0;
    if (problem)
        APPEND(&batch->bad, (BadClip){window->kept.recording, problem});
    if ((!problem || problem == AUDIO_DAMAGED) && sweep->inference.normalize)
        normalize_wave(batch->wave, window->samples, sweep->inference.model->config.normalize_epsilon);
}

/* The first recording that starts at or after a sample of them all, laid end to end. */
static int64_t recording_from(const Recordings *recordings, int64_t sample) {
    int64_t index = 0;
    for (int64_t passed = 0; passed < sample; index++)
        passed += usable_length(recordings, index);
    return index;
}

Sweep sweep_alone(const Inference *inference, const Recordings *recordings, Range share) {
    Sweep sweep = {*inference, recordings, share};
    sweep.means = NEW(float, wanted_states(&sweep) * inference->width);
    list_windows(&sweep);
    Sweep *copy = NEW(Sweep, 1);
    *copy = sweep;
    sweep.loader =
        loader_start((BatchSource){sweep.window_count, NULL, load_window, copy}, inference->workers);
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

static bool has_failed(const Sweep *sweep, int64_t recording) {
    return sweep->bad.count > 0 && sweep->bad.items[sweep->bad.count - 1].clip == recording;
}

/* Damage is heard as silence, unless the recording has a label to be true to. */
static bool is_usable(Sweep *sweep, const Window *window, AudioProblem problem) {
    const Recordings *recordings = sweep->recordings;
    const int64_t index = window->kept.recording;
    if (problem != AUDIO_DAMAGED || has_label(listing_entry(&recordings->listing, index)))
        return false;
    const double start = (double)(recording_start(recordings, index) + window->first_sample) / SAMPLE_RATE;
    if (index >= sweep->named_up_to)
        log_at(LOG_RANK_WARNING, "%s is damaged, first between %.1f and %.1f s; the rest of it is used",
               recording_track(recordings, index).chars, start,
               start + (double)window->samples / SAMPLE_RATE);
    sweep->named_up_to = index + 1;
    return true;
}

/* Takes the next windows, as many as fit. One that cannot be read gets its problem in place of rows. */
static void fill_pack(Sweep *sweep) {
    const ModelConfig *config = &sweep->inference.model->config;
    for (sweep->pack.count = 0; sweep->loaded < sweep->window_count; sweep->loaded++) {
        Window *window = &sweep->windows[sweep->loaded];
        const HostBatch *batch =
            pack_has_room(&sweep->pack, config, window->samples) ? loader_next(sweep->loader) : NULL;
        if (!batch)
            return;
        if (batch->bad.count > 0 && !is_usable(sweep, window, batch->bad.items[0].problem)) {
            window->kept.problem = batch->bad.items[0].problem;
        } else {
            const int64_t shift =
                pack_add(&sweep->pack, config, batch->wave, window->samples).begin - window->first_frame;
            window->rows = (Range){window->kept.frames.begin + shift, window->kept.frames.end + shift};
        }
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

/* NULL after the last. */
static const Window *next_window(Sweep *sweep) {
    if (sweep->handed_over == sweep->loaded)
        compute_pack(sweep);
    return sweep->handed_over < sweep->loaded ? &sweep->windows[sweep->handed_over++] : NULL;
}

bool sweep_next(Sweep *sweep, Piece *piece) {
    const Window *window;
    do {
        if (!(window = next_window(sweep)))
            return false;
    } while (has_failed(sweep, window->kept.recording));

    const Inference *inference = &sweep->inference;
    *piece = window->kept;
    if (sweep->meter.doing)
        meter_show(&sweep->meter,
                   min64(sweep->samples_done * world().size / SAMPLE_RATE, sweep->meter.total));
    sweep->samples_done += sweep->recordings->lengths[piece->recording] * piece_rows(piece) / piece->total;
    if (piece->problem) {
        APPEND(&sweep->bad, (BadClip){piece->recording, piece->problem});
        return true;
    }
    RESERVE(sweep->values, sweep->capacity, wanted_states(sweep) * piece_rows(piece) * piece->width);
    if (inference->scores_frames)
        tensor_read(inference->model->device, sweep->values, tensor_row_range(sweep->scores, window->rows));
    else
        read_hidden_states(inference->model, inference->states, window->rows, sweep->values);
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
    free(sweep->windows);
    pack_free(&sweep->pack);
    free(sweep->values);
    free(sweep->means);
    *sweep = (Sweep){0};
}
