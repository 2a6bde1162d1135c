#include "src/engine/parts.h"

#include "base/alloc.h"
#include "src/engine/levelling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PART_SECONDS 120.0
#define SEAM_SECONDS 6.0 /* how far a part's end may move */

enum { LEAST_WINDOWS_IN_A_PART = 3 };

void add_parts(Parts *parts, const Inference *inference, const Recordings *sources, int64_t source,
               Range recordings) {
    const WindowRule rule = window_rule(inference);
    const int64_t longest =
        max64(llround(PART_SECONDS / rule.frame_seconds), LEAST_WINDOWS_IN_A_PART * rule.longest);
    for (int64_t index = recordings.begin; index < recordings.end; index++) {
        if (!is_in_use(&sources[source], index))
            continue;
        const int64_t frames = frame_count(&inference->model->config, sources[source].lengths[index]);
        const int64_t count = inference->cuts_at_pauses ? ceil_div(frames, longest) : 1;
        for (int64_t i = 0; i < count; i++)
            APPEND(parts, (Part){source, index, share_of(frames, i, count)});
    }
}

Range samples_of(const ModelConfig *config, int64_t length, Range frames) {
    const int64_t count = frames.end - frames.begin, first = frames.begin * frame_stride(config);
    return (Range){first,
                   count == frame_count(config, length) ? length : first + samples_for_frames(config, count)};
}

typedef struct {
    const Inference *inference;
    const ModelConfig *config;
    const Recordings *recordings;
    int64_t index, length;
    AudioProblem problem; /* the worst so far */
} Reader;

static Reader reader_of(const Inference *inference, const Recordings *recordings, int64_t index) {
    return (Reader){inference, &inference->model->config, recordings, index, recordings->lengths[index]};
}

static bool has_audio(const Reader *reader) {
    return !reader->problem || reader->problem == AUDIO_DAMAGED;
}

static void read_samples(Reader *reader, Range samples, float *wave) {
    if (!has_audio(reader))
        return;
    const AudioProblem problem =
        recording_read(reader->recordings, reader->index, samples.begin, samples.end - samples.begin, wave);
    reader->problem = problem ? problem : reader->problem;
}

static void prepare_wave(const Reader *reader, float *wave, int64_t samples) {
    if (reader->inference->normalize)
        normalize_wave(wave, samples, reader->config->normalize_epsilon);
}

Excerpt read_window(const Inference *inference, const Recordings *recordings, int64_t index, Window window,
                    HostBatch *batch) {
    Reader reader = reader_of(inference, recordings, index);
    const Range samples = samples_of(reader.config, reader.length, window.heard);
    RESERVE(batch->wave, batch->wave_capacity, samples.end - samples.begin);
    read_samples(&reader, samples, batch->wave);
    Excerpt excerpt = {window, .problem = reader.problem};
    if (has_audio(&reader)) {
        prepare_wave(&reader, batch->wave, samples.end - samples.begin);
        APPEND(&excerpt.windows, window);
    }
    return excerpt;
}

/* The caller frees both. */
typedef struct {
    float *wave;
    Loudness *loudness;
} Sound;

static Sound read_sound(Reader *reader, Range frames) {
    const Range samples = samples_of(reader->config, reader->length, frames);
    const int64_t count = frames.end - frames.begin, stride = frame_stride(reader->config);
    const Sound sound = {NEW(float, max64(samples.end - samples.begin, count * stride)),
                         NEW(Loudness, count)};
    read_samples(reader, samples, sound.wave);
    if (has_audio(reader))
        measure_loudness(sound.wave, count, stride, sound.loudness);
    return sound;
}

/* The parts on both sides read just the same samples for it, so they agree even if a decoder's output depends
 * on where it starts. */
static Cut find_seam(Reader *reader, int64_t frame) {
    if (frame == 0 || frame == frame_count(reader->config, reader->length))
        return (Cut){frame, true};
    const WindowRule rule = window_rule(reader->inference);
    const int64_t reach = llround(SEAM_SECONDS / rule.frame_seconds);
    const Range near = {frame - reach, frame + reach};
    const Sound sound = read_sound(reader, near);
    const Cut cut = best_cut(rule, near, sound.loudness);
    free(sound.wave);
    free(sound.loudness);
    return cut;
}

/* Moves the frames that remain together, and covers them with windows. The samples of a frame run on into
 * the next, so what lies past the last one comes too. */
static void join_sounds(const Reader *reader, Excerpt *excerpt, Sound sound) {
    const WindowRule rule = window_rule(reader->inference);
    const Range heard = excerpt->window.heard, kept = excerpt->window.kept,
                samples = samples_of(reader->config, reader->length, heard);
    const int64_t stride = frame_stride(reader->config);
    excerpt->origins = NEW(int64_t, heard.end - heard.begin);
    Window joined = {{0, shorten_pauses(rule, heard, sound.loudness, excerpt->origins)}};
    for (int64_t i = 0; i < joined.heard.end; i++) {
        const int64_t origin = excerpt->origins[i], from = origin - heard.begin;
        const int64_t count = i + 1 < joined.heard.end ? stride : samples.end - origin * stride;
        if (from != i)
            memmove(sound.wave + i * stride, sound.wave + from * stride, (size_t)count * sizeof(float));
        sound.loudness[i] = sound.loudness[from];
        joined.kept.begin += origin < kept.begin;
        joined.kept.end += origin < kept.end;
    }
    raise_weak_stretches(sound.wave, sound.loudness, excerpt->origins, joined.heard.end, stride);
    add_windows(&excerpt->windows, rule, joined, sound.loudness);
}

static void lay_out_waves(const Reader *reader, const Excerpt *excerpt, const float *wave, HostBatch *batch) {
    for (int64_t i = 0, used = 0; i < excerpt->windows.count; i++) {
        const Range samples = samples_of(reader->config, reader->length, excerpt->windows.items[i].heard);
        const int64_t count = samples.end - samples.begin;
        RESERVE(batch->wave, batch->wave_capacity, used + count);
        memcpy(batch->wave + used, wave + samples.begin, (size_t)count * sizeof *wave);
        prepare_wave(reader, batch->wave + used, count);
        used += count;
    }
}

Excerpt read_part(const Inference *inference, const Recordings *recordings, const Part *part,
                  HostBatch *batch) {
    Reader reader = reader_of(inference, recordings, part->recording);
    const WindowRule rule = window_rule(inference);
    const Cut begin = find_seam(&reader, part->frames.begin), end = find_seam(&reader, part->frames.end);
    const Range heard = {begin.frame - (begin.is_pause ? 0 : window_margin(rule)),
                         end.frame + (end.is_pause ? 0 : window_margin(rule))};
    const Sound sound = read_sound(&reader, heard);
    Excerpt excerpt = {{heard, {begin.frame, end.frame}},
                       .problem = reader.problem,
                       .loudness = NEW(Loudness, end.frame - begin.frame)};
    memcpy(excerpt.loudness, sound.loudness + (begin.frame - heard.begin),
           (size_t)(end.frame - begin.frame) * sizeof(Loudness));
    if (has_audio(&reader))
        join_sounds(&reader, &excerpt, sound);
    lay_out_waves(&reader, &excerpt, sound.wave, batch);
    free(sound.wave);
    free(sound.loudness);
    return excerpt;
}

void excerpt_free(Excerpt *excerpt) {
    free(excerpt->windows.items);
    free(excerpt->origins);
    free(excerpt->loudness);
    *excerpt = (Excerpt){0};
}
