#include "src/corpus/pauses.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/log.h"
#include "base/random.h"
#include "data/audio/speech_share.h"
#include "dist/world.h"
#include "src/corpus/index.h"
#include "src/corpus/storage.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_SIZE = 256 };

#define MOSTLY_PAUSE 0.5  /* a clip with less speech than this */
#define WARNED_SHARE 0.25 /* of such clips */

typedef struct {
    const ClipList *clips;
    const Clip *items;
    Measurements cache;
} SpeechSearch;

/* Its frames are the samples of speech. Headers are cached in the same form. */
static Measurement measure_speech(void *context, int64_t index) {
    const SpeechSearch *search = context;
    const Clip clip = search->items[index];
    const Measurements cache = search->cache;
    const Recordings *recordings = recordings_of(search->clips, clip);
    const uint64_t key =
        cache.items ? recording_cache_key(recordings, clip.recording, clip.start, clip.length) : 0;
    const Measurement *cached = cache_find(cache, key);
    activity_pulse();
    if (cached)
        return *cached;
    float *samples = NEW(float, clip.length);
    const AudioProblem problem = recording_read(recordings, clip.recording, clip.start, clip.length, samples);
    const int64_t speech = problem ? 0 : llround(speech_share(samples, clip.length) * clip.length);
    free(samples);
    return problem ? failed_measurement(0, problem) : (Measurement){key, {.frames = speech}};
}

/* Collective. */
static Measurements measure_clips(const ClipList *clips, const Clip *items, int64_t count,
                                  Measurements cache) {
    return measure_on_all_ranks(meter_start("finding pauses", count, "clips"), measure_speech,
                                &(SpeechSearch){clips, items, cache});
}

/* A clip that cannot be read is not known to be a pause. The loader reports it. */
static bool has_less_speech(Measurement measured, Clip clip, double share) {
    return !measured_problem(measured) && (double)measured.facts.frames < share * clip.length;
}

static void update_cache(const char *folder, const char *name, Measurements cache, Measurements measured) {
    bool has_news = false;
    for (int64_t i = 0; !has_news && i < measured.count; i++)
        has_news = measured.items[i].key && !cache_find(cache, measured.items[i].key);
    Error error;
    if (has_news && is_leader() && folder && !cache_write(folder, name, measured, &error))
        log_warning("%s; the audio will be searched for pauses again next time", error.message);
}

/* Of one source's run of clips. Leaves a length of 0 in the place of each. */
static bool mark_pauses(ClipList *clips, Range run, const char *source, double min_speech,
                        const char *cache_folder, Error *error) {
    const Phrase name = phrase("speech in %s", source);
    const Measurements cache = share_cache(cache_folder, name.chars);
    Clip *items = clips->items + run.begin;
    const Measurements measured = measure_clips(clips, items, run.end - run.begin, cache);
    int64_t pauses = 0, samples = 0;
    for (int64_t i = 0; i < measured.count; i++)
        if (has_less_speech(measured.items[i], items[i], min_speech)) {
            pauses++;
            samples += items[i].length;
            items[i].length = 0;
        }
    update_cache(cache_folder, name.chars, cache, measured);
    free(measured.items);
    free(cache.items);
    if (!check_storage(error))
        return false;
    if (pauses == measured.count)
        return FAIL(error, "no clip of %s has as much speech as data.min_speech (%g) asks for", source,
                    min_speech);
    log_note("data.min_speech (%g) leaves out %s of the %s clips of %s (%s)", min_speech,
             with_commas(pauses).chars, with_commas(measured.count).chars, source,
             as_duration((double)samples / SAMPLE_RATE).chars);
    return true;
}

bool leave_out_pauses(ClipList *clips, const StringList *sources, double min_speech, const char *cache_folder,
                      Error *error) {
    for (Range run = {0, 0}; run.begin < clips->count; run.begin = run.end) {
        const int32_t corpus = clips->items[run.begin].corpus;
        while (run.end < clips->count && clips->items[run.end].corpus == corpus)
            run.end++;
        if (!mark_pauses(clips, run, sources->items[corpus], min_speech, cache_folder, error))
            return false;
    }
    drop_empty_clips(clips);
    return true;
}

/* ---- The dry run's estimate ---- */

static int64_t sample_size(const ClipList *clips) {
    return min64(clips->count, SAMPLE_SIZE);
}

/* One from each of so many equal runs. Not its first, which might be the start of a file each time. */
static int64_t sampled_clip(const ClipList *clips, int64_t number) {
    const Range run = share_of(clips->count, number, sample_size(clips));
    return run.begin +
           random_below(random_stream(random_key(0, 0, 0), RANDOM_TEST_DATA, 0), number, run.end - run.begin);
}

void sample_if_chosen(PauseSample *sample, const ClipList *clips, int64_t index, const float *wave) {
    if (index != sampled_clip(clips, index * sample_size(clips) / clips->count))
        return;
    sample->read++;
    sample->pauses += speech_share(wave, clips->items[index].length) < MOSTLY_PAUSE;
}

static PauseSample read_sample(const ClipList *clips) {
    const int64_t count = sample_size(clips);
    Clip *chosen = NEW(Clip, count);
    for (int64_t i = 0; i < count; i++)
        chosen[i] = clips->items[sampled_clip(clips, i)];
    const Measurements measured = measure_clips(clips, chosen, count, (Measurements){0});
    PauseSample sample = {0};
    for (int64_t i = 0; i < count; i++) {
        sample.read += !measured_problem(measured.items[i]);
        sample.pauses += has_less_speech(measured.items[i], chosen[i], MOSTLY_PAUSE);
    }
    free(measured.items);
    free(chosen);
    return sample;
}

void report_pauses(const ClipList *clips, PauseSample own, json_t *json) {
    int64_t all[] = {own.read, own.pauses};
    world_sum_integers(all, COUNT_OF(all));
    const PauseSample sample = all[0] > 0 ? (PauseSample){all[0], all[1]} : read_sample(clips);
    Error error;
    if (!check_storage(&error)) {
        log_warning("the pauses were not measured: %s", error.message);
        return;
    }
    const double share = (double)sample.pauses / (double)max64(sample.read, 1);
    log_info("pauses   %.0f%% of the clips are mostly pause (%s of %s%s)", 100 * share,
             with_commas(sample.pauses).chars, sample_size(clips) < clips->count ? "a sample of " : "",
             with_commas(sample.read).chars);
    if (share > WARNED_SHARE)
        log_warning("%.0f%% of the clips are mostly pause or room noise; data.min_speech=%g leaves them out",
                    100 * share, MOSTLY_PAUSE);
    json_object_set_new(json, "pause_share", json_real(share));
}
