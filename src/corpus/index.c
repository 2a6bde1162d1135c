#include "src/corpus/index.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/recordings/measure.h"
#include "data/sources/source.h"
#include "dist/world.h"
#include "src/corpus/claims.h"
#include "src/corpus/storage.h"

#include <stdlib.h>

enum { MEASURE_ALL_UP_TO = 10000, SAMPLE_SIZE = 256, ITEMS_IN_A_ROUND = 512 };

static void count_in(Survey *survey, const char *topic, const char *key) {
    json_t *counts = json_object_get(survey->counts, topic);
    json_object_set_new(counts, key, json_integer(json_integer_value(json_object_get(counts, key)) + 1));
}

static void add_to_survey(Survey *survey, Measurements files, bool sampled, int64_t opened) {
    survey->sampled |= sampled;
    survey->opened += opened;
    for (int64_t i = 0; i < files.count; i++) {
        const AudioFacts facts = files.items[i].facts;
        if (measured_problem(files.items[i]))
            continue;
        count_in(survey, "rates", as_exact_real(facts.rate).chars);
        count_in(survey, "formats", kind_name((AudioKind)facts.kind));
        count_in(survey, "channels", as_exact_real(facts.channels).chars);
    }
}

static bool share_listing(const char *source, IndexOptions options, Listing *listing, Error *error) {
    const bool listed = !is_leader() || list_source(source, options.labels, listing, error);
    if (!check_storage(error) || !world_agree(listed, error))
        return false;
    if (world().size > 1)
        carry_listing(listing, is_leader(), world_broadcast);
    listing->usual_channel = (uint8_t)max64(options.channel, CHANNEL_MIX);
    return true;
}

Measurements share_cache(const char *folder, const char *source) {
    Measurements cache = is_leader() && folder ? cache_read(folder, source) : (Measurements){0};
    world_broadcast(&cache.count, sizeof cache.count);
    if (!cache.items)
        cache.items = NEW(Measurement, cache.count);
    world_broadcast(cache.items, cache.count * (int64_t)sizeof(Measurement));
    return cache;
}

Measurements measure_on_all_ranks(Meter meter, Measurer *measure, void *context) {
    const Range share = share_of(meter.total, world().rank, world().size);
    Measurement *own = NEW(Measurement, share.end - share.begin);
    for (int64_t first = share.begin; first < share.end; first += ITEMS_IN_A_ROUND) {
        const int64_t end = min64(first + ITEMS_IN_A_ROUND, share.end);
#pragma omp parallel for schedule(dynamic)
        for (int64_t i = first; i < end; i++)
            own[i - share.begin] = measure(context, i);
        meter_show(&meter, min64((end - share.begin) * world().size, meter.total));
    }
    meter_stop();
    world_meet();
    Measurements all;
    all.items = world_concatenate(own, share.end - share.begin, sizeof *own, &all.count);
    free(own);
    return all;
}

typedef struct {
    const Listing *listing;
    const int64_t *entries;
    Measurements cache;
    _Atomic int64_t opened;
} Headers;

static Measurement measure_header(void *context, int64_t index) {
    Headers *headers = context;
    Measurement measured;
    headers->opened += measure_entry(headers->listing, headers->entries[index], headers->cache, &measured);
    return measured;
}

/* Of the entries named, in their order. The leader looks again at those that did not open. */
static Measurements measure_together(const Listing *listing, const int64_t *entries, int64_t count,
                                     Measurements cache, int64_t *opened) {
    Headers headers = {listing, entries, cache};
    const Measurements all =
        measure_on_all_ranks(meter_start("indexing", count, "files"), measure_header, &headers);
    int64_t own_opened = headers.opened;
    if (is_leader())
        own_opened += settle_measurements(listing, entries, cache, all);
    world_meet();
    world_broadcast(all.items, all.count * (int64_t)sizeof *all.items);
    world_sum_integers(&own_opened, 1);
    *opened += own_opened;
    return all;
}

/* Takes the listing over and returns the sample; or neither, if the sample does not bear the claims out. */
static Measurements index_by_sample(Listing listing, Measurements cache, Recordings *recordings,
                                    int64_t *opened, Error *error) {
    int64_t entries[SAMPLE_SIZE];
    for (int64_t i = 0; i < SAMPLE_SIZE; i++)
        entries[i] = (listing.count - 1) * i / (SAMPLE_SIZE - 1);
    const Measurements sample = measure_together(&listing, entries, SAMPLE_SIZE, cache, opened);
    const bool is_whole = check_storage(error);
    const ClaimFindings findings = check_claims(&listing, entries, sample, true);
    if (is_whole && recordings_from_claims(listing, entries, sample, recordings)) {
        warn_of_claims(&findings);
        return sample;
    }
    if (is_whole)
        log_note("a sample of headers does not agree with the manifest's lengths (or it counts samples at "
                 "several sample rates), so every header is read");
    free(sample.items);
    return (Measurements){0};
}

/* A file that is skipped is named elsewhere. */
static void name_cut_files(const Recordings *recordings, const int64_t *entries, Measurements files) {
    enum { MOST_NAMED = 100 };
    int64_t count = 0;
    for (int64_t i = 0; i < files.count; i++) {
        const AudioFacts facts = files.items[i].facts;
        if (facts.is_cut && is_in_use(recordings, entries[i]) && count++ < MOST_NAMED)
            log_warning("%s is cut short, and is used as far as it goes (%.2f s)",
                        recording_path(recordings, entries[i]).chars, (double)facts.frames / facts.rate);
    }
    if (count > MOST_NAMED)
        log_warning("%s more files are cut short", with_commas(count - MOST_NAMED).chars);
}

bool index_source(const char *source, IndexOptions options, Recordings *recordings, Survey *survey,
                  Error *error) {
    Listing listing = {0};
    *recordings = (Recordings){0};
    if (!share_listing(source, options, &listing, error)) {
        listing_free(&listing);
        return false;
    }
    const char *folder = options.cache_folder;
    const Measurements cache = share_cache(folder, source);
    int64_t files, opened = 0;
    int64_t *entries = first_entries(&listing, &files);
    Measurements measured = {0};
    if (options.may_trust_lengths && !listing.mixes_two && options.channel != EACH_CHANNEL &&
        files > MEASURE_ALL_UP_TO && claims_every_length(&listing))
        measured = index_by_sample(listing, cache, recordings, &opened, error);
    const bool sampled = measured.count > 0;
    bool is_believed = true;
    if (!sampled && !check_storage(error)) {
        listing_free(&listing);
    } else if (!sampled) {
        measured = measure_together(&listing, entries, files, cache, &opened);
        const ClaimFindings findings = check_claims(&listing, entries, measured, false);
        is_believed = world_agree(believe_claims(&listing, &findings, error), error);
        if (is_believed)
            warn_of_claims(&findings);
        if (options.channel == EACH_CHANNEL)
            list_each_channel(&listing, entries, measured);
        *recordings = recordings_from_headers(listing, entries, measured);
        name_cut_files(recordings, entries, measured);
    }
    forget_places(&recordings->listing);
    skip_short_recordings(recordings, options.min_samples);
    if (survey)
        add_to_survey(survey, measured, sampled, opened);
    Error unwritten;
    if (opened > 0 && measured.count > 0 && is_leader() && folder &&
        !cache_write(folder, source, measured, &unwritten))
        log_warning("%s; the headers will be read again next time", unwritten.message);
    free(measured.items);
    free(entries);
    free(cache.items);
    return check_storage(error) && is_believed;
}
