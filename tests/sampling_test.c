/* Seeded properties of clips, buckets, their order and masks. */
#include "base/alloc.h"
#include "data/sampling/hold_out.h"
#include "data/sampling/mask.h"
#include "data/sampling/sampler.h"
#include "data/sampling/sync_choice.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEEDS = 25, SECOND = 16000 };

static int64_t between(uint64_t seed, int64_t position, int64_t low, int64_t high) {
    return low + random_below((RandomStream){{seed, 0}, RANDOM_TEST_DATA}, position, high - low + 1);
}

static Recordings random_recordings(uint64_t seed, int64_t count) {
    Listing listing = {0};
    for (int64_t i = 0; i < count; i++)
        listing_add(&listing,
                    (ListedFile){keep_name(&listing, as_exact_real(i).chars), 0,
                                 i == 0 ? 100 * SECOND : between(seed, 100 + i, SECOND / 2, 12 * SECOND)});
    return recordings_create(listing);
}

static ClipList clips_of(Recordings *recordings, int64_t corpora, LengthLimits limits) {
    ClipList clips = {recordings};
    for (int64_t i = 0; i < corpora; i++) {
        skip_short_recordings(&recordings[i], limits.min_samples);
        cut_into_clips(&clips, limits);
    }
    return clips;
}

static BucketLimits random_limits(uint64_t seed) {
    const int64_t longest = between(seed, 1, 2 * SECOND, 10 * SECOND);
    return (BucketLimits){{between(seed, 2, SECOND, 2 * SECOND), longest},
                          between(seed, 3, longest, 8 * longest),
                          between(seed, 4, 0, 1) * 4,
                          between(seed, 5, 1, 12),
                          between(seed, 7, 0, 1) * 10 * SECOND};
}

Test(sampling, windows_cover_every_long_enough_recording_whole) {
    for (int seed = 0; seed < SEEDS; seed++) {
        Recordings recordings = random_recordings(seed, 50);
        const LengthLimits limits = random_limits(seed).lengths;
        ClipList clips = clips_of(&recordings, 1, limits);
        int64_t covered[50] = {0};
        for (const Clip *clip = clips.items; clip < clips.items + clips.count; clip++) {
            cr_assert(clip->start == covered[clip->recording], "seed %d", seed);
            cr_assert(clip->length >= limits.min_samples, "seed %d", seed);
            cr_assert(clip->length <= max64(limits.max_samples * 5 / 4, 2 * limits.min_samples), "seed %d",
                      seed);
            covered[clip->recording] += clip->length;
        }
        for (int i = 0; i < 50; i++)
            cr_assert(covered[i] ? covered[i] == recordings.lengths[i]
                                 : recording_problem(&recordings, i) == AUDIO_TOO_SHORT);
        clip_list_free(&clips);
        recordings_free(&recordings);
    }
}

static int64_t samples_of_files(const ClipList *files) {
    int64_t samples = 0;
    for (int64_t i = 0; i < files->count; i++)
        samples += files->recordings->lengths[files->items[i].recording];
    return samples;
}

Test(sampling, whole_files_are_held_out_in_about_the_amount_that_is_asked_for) {
    for (int seed = 1; seed <= 40; seed++) {
        const int64_t count = seed % 4 ? 20 * seed : 3, most = seed % 5 ? INT64_MAX : 60 * SECOND;
        Recordings recordings = random_recordings(seed, count);
        ClipList clips = clips_of(&recordings, 1, (LengthLimits){SECOND / 2, 2 * SECOND});
        HoldOut held = choose_hold_out(&clips, 0.1, most);
        const double wanted = fmin(0.1 * total_samples(&clips), most),
                     samples = samples_of_files(&held.files) + total_samples(&held.clips);
        cr_expect(samples > 0 && samples <= most, "seed %d", seed);
        cr_expect(held.files.count == 0 || held.clips.count == 0, "seed %d", seed);
        if (count > 3)
            cr_expect(held.files.count > 0 && samples >= wanted / 2 && samples <= 3.5 * wanted, "seed %d",
                      seed);
        else
            cr_expect_lt(samples, total_samples(&clips) / 2, "seed %d", seed);
        clip_list_free(&clips);
        clip_list_free(&held.files);
        clip_list_free(&held.clips);
        recordings_free(&recordings);
    }
}

static void check_batch(const Sampler *sampler, Draw draw, const ClipList *clips, BucketLimits limits,
                        int *seen) {
    const Bucket *bucket = &sampler->buckets->items[draw.bucket];
    const double length = bucket->samples,
                 cost = length + (limits.quadratic_samples ? length * length / limits.quadratic_samples : 0);
    cr_assert(bucket->batch_rows == 1 || bucket->batch_rows * cost <= limits.batch_samples);
    cr_assert(bucket->batch_rows >= 1 && length <= limits.batch_samples);
    cr_assert(!limits.max_clips || bucket->batch_rows <= limits.max_clips);
    int64_t drawn[128];
    for (int64_t row = 0; row < bucket->batch_rows; row++) {
        drawn[row] = drawn_clip(sampler, draw, row);
        if (clips->items[drawn[row]].length < bucket->samples)
            cr_assert_fail("a clip is shorter than its bucket");
        for (int64_t other = 0; other < row; other++)
            if (drawn[other] == drawn[row])
                cr_assert_fail("a clip comes twice in a micro-batch");
        seen[drawn[row]]++;
    }
}

/* How often each clip is drawn. The caller frees it. */
static int *draw_and_check(const Sampler *sampler, const ClipList *clips, BucketLimits limits, int updates) {
    DataPosition position = {0};
    int *seen = NEW(int, clips->count), mixed = 0;
    for (int update = 0; update < updates; update++) {
        Draw draws[4];
        draw_update(sampler, &position, draws);
        for (int64_t i = 0; i < sampler->batches_per_update; i++) {
            check_batch(sampler, draws[i], clips, limits, seen);
            mixed += draws[i].bucket != draws[0].bucket;
        }
    }
    cr_assert_eq(mixed > 0,
                 !sampler->sync_buckets && sampler->batches_per_update > 1 && sampler->buckets->count > 1);
    return seen;
}

Test(sampling, batches_keep_their_budget_and_clips_are_seen_equally_often) {
    for (int seed = 0; seed < 2 * SEEDS; seed++) {
        const int64_t corpora = seed < SEEDS ? 1 : between(seed, 8, 2, 5);
        Recordings recordings[5];
        for (int i = 0; i < corpora; i++)
            recordings[i] = random_recordings(seed + 1000 * i, between(seed, 10 + i, 1, 200 / corpora));
        const BucketLimits limits = random_limits(seed);
        ClipList clips = clips_of(recordings, corpora, limits.lengths);
        Buckets buckets = make_buckets(&clips, limits, (MixRule){1});
        cr_assert(buckets.count <= limits.max_buckets && buckets.dropped <= clips.count / 200, "seed %d",
                  seed);
        const Sampler sampler = {&buckets, seed, between(seed, 6, 1, 3), seed % 3 > 0};
        int *seen = draw_and_check(&sampler, &clips, limits, 150), least = INT32_MAX, most = 0;
        for (int64_t i = buckets.dropped; i < clips.count; i++) {
            least = min64(least, seen[i]);
            most = max64(most, seen[i]);
        }
        cr_expect(most - least <= 1 + sampler.batches_per_update, "seed %d: %d to %d times", seed, least,
                  most);
        free(seen);
        buckets_free(&buckets);
        clip_list_free(&clips);
        for (int i = 0; i < corpora; i++)
            recordings_free(&recordings[i]);
    }
}

/* The first corpus's audio over the second's, as drawn from corpora of 2,000 and 20 files of the same
 * lengths. */
static double drawn_ratio(uint64_t seed, MixRule mix) {
    Recordings recordings[] = {random_recordings(seed, 2000), random_recordings(seed, 20)};
    for (int i = 0; i < 2000; i++)
        recordings[0].lengths[i] = recordings[1].lengths[i % 20];
    const BucketLimits limits = random_limits(seed);
    ClipList clips = clips_of(recordings, 2, limits.lengths);
    Buckets buckets = make_buckets(&clips, limits, mix);
    int *seen = draw_and_check(&(Sampler){&buckets, seed, 2, true}, &clips, limits, 2000);
    double audio[2] = {0};
    for (const Bucket *bucket = buckets.items; bucket < buckets.items + buckets.count; bucket++)
        for (int64_t i = bucket->first; i < bucket->first + bucket->count; i++)
            audio[clips.items[i].corpus] += (double)seen[i] * bucket->samples;
    free(seen);
    buckets_free(&buckets);
    clip_list_free(&clips);
    recordings_free(&recordings[0]);
    recordings_free(&recordings[1]);
    return audio[0] / audio[1];
}

Test(sampling, corpora_are_drawn_by_exponent_or_by_weight) {
    for (int seed = 0; seed < 4; seed++) {
        cr_expect_float_eq(drawn_ratio(seed, (MixRule){0.5}), 10, 0.2, "seed %d", seed);
        cr_expect_float_eq(drawn_ratio(seed, (MixRule){0}), 1, 0.02, "seed %d", seed);
        cr_expect_float_eq(drawn_ratio(seed, (MixRule){1, (double[]){3, 1}}), 3, 0.06, "seed %d", seed);
    }
}

Test(sampling, each_pass_has_a_new_order) {
    const Buckets buckets = {.items = {{1, 2, 0, 100, &(Stratum){0, 0, 100, 100}, 1}}, .count = 1};
    const Sampler sampler = {&buckets, 1, 50, true};
    int unmoved = 0;
    for (int i = 0; i < 100; i++)
        unmoved +=
            drawn_clip(&sampler, (Draw){.first = i}, 0) == drawn_clip(&sampler, (Draw){.first = 100 + i}, 0);
    cr_expect(unmoved < 10);
}

Test(sampling, buckets_fall_on_the_lengths_that_the_corpus_has) {
    Recordings recordings = random_recordings(0, 901);
    for (int i = 0; i < 901; i++)
        recordings.lengths[i] = i == 900 ? SECOND : (3 + 2 * (i % 3)) * SECOND;
    const BucketLimits limits = {{SECOND, 10 * SECOND}, 30 * SECOND, 0, 3, 15 * SECOND};
    ClipList clips = clips_of(&recordings, 1, limits.lengths);
    Buckets buckets = make_buckets(&clips, limits, (MixRule){1});
    cr_assert(buckets.count == 3 && buckets.dropped == 1);
    const int rows[] = {8, 4, 2}; /* 30 s over d + d²/15 */
    for (int i = 0; i < 3; i++)
        cr_expect(buckets.items[i].samples == (3 + 2 * i) * SECOND && buckets.items[i].count == 300 &&
                  buckets.items[i].batch_rows == rows[i]);
    buckets_free(&buckets);
    clip_list_free(&clips);
    recordings_free(&recordings);
}

/* Of two corpora with `files` each, all of 2 or 4 s. So many of the first's are short, and of the second's
 * long. */
static SyncHarm harm_with(int64_t files, int64_t typical, int64_t batches_per_update) {
    Recordings recordings[] = {random_recordings(0, files), random_recordings(0, files)};
    for (int64_t i = 0; i < files; i++) {
        recordings[0].lengths[i] = (i < typical ? 2 : 4) * SECOND;
        recordings[1].lengths[i] = (i < typical ? 4 : 2) * SECOND;
    }
    const BucketLimits limits = {{SECOND, 4 * SECOND}, 8 * SECOND, 0, 2};
    ClipList clips = clips_of(recordings, 2, limits.lengths);
    Buckets buckets = make_buckets(&clips, limits, (MixRule){1});
    const SyncHarm harm = harm_of_sync(&buckets, batches_per_update);
    buckets_free(&buckets);
    clip_list_free(&clips);
    recordings_free(&recordings[0]);
    recordings_free(&recordings[1]);
    return harm;
}

Test(sampling, one_bucket_an_update_harms_small_corpora_and_unlike_ones) {
    cr_expect_eq(harm_with(2000, 1100, 16), SYNC_IS_HARMLESS);
    cr_expect_eq(harm_with(2000, 1800, 16), SYNC_PARTS_CORPORA);
    cr_expect_eq(harm_with(2000, 1800, 1), SYNC_IS_HARMLESS);
    cr_expect_eq(harm_with(100, 50, 16), SYNC_REPEATS_CLIPS);
    cr_expect_eq(harm_with(100, 50, 2), SYNC_IS_HARMLESS);
}

static void check_epochs(const Sampler *sampler, const ClipList *clips, BucketLimits limits) {
    enum { EPOCHS = 3 };
    int *seen = NEW(int, clips->count);
    DataPosition position = {0};
    for (int64_t rows = 0; rows < EPOCHS * clips->count;) {
        Draw draws[4];
        draw_update(sampler, &position, draws);
        for (const Draw *draw = draws; draw < draws + sampler->batches_per_update; draw++) {
            const int64_t samples = sampler->buckets->items[draw->bucket].samples;
            cr_assert(draw->rows >= 1 && draw->rows <= rows_for_length(limits, samples));
            for (int64_t row = 0; row < draw->rows; row++, rows++) {
                const int64_t clip = drawn_clip(sampler, *draw, row);
                if (clips->items[clip].length > samples || seen[clip]++ != rows / clips->count)
                    cr_assert_fail("seed %d: a clip is cropped, or out of its epoch", (int)sampler->seed);
            }
        }
    }
    free(seen);
}

Test(sampling, labelled_clips_come_whole_and_each_once_in_every_epoch) {
    int32_t counts[200];
    for (int i = 0; i < 200; i++)
        counts[i] = 1;
    const LabelTable labels[] = {{.counts = counts}, {.counts = counts}};
    for (int seed = 0; seed < SEEDS; seed++) {
        Recordings recordings[] = {random_recordings(seed, between(seed, 8, 1, 200)),
                                   random_recordings(seed + 1000, between(seed, 9, 1, 20))};
        ClipList clips = {recordings, .labels = labels};
        for (int i = 0; i <= seed % 2; i++)
            take_whole_clips(&clips);
        const BucketLimits limits = random_limits(seed);
        Buckets buckets = make_buckets(&clips, limits, (MixRule){1});
        cr_assert(buckets.count <= limits.max_buckets && buckets.dropped == 0);
        check_epochs(&(Sampler){&buckets, seed, between(seed, 6, 1, 4)}, &clips, limits);
        buckets_free(&buckets);
        clip_list_free(&clips);
        recordings_free(&recordings[0]);
        recordings_free(&recordings[1]);
    }
}

static double masked_share(MaskRule rule, int64_t clips, int64_t frames, int draws) {
    uint8_t *mask = NEW(uint8_t, clips * frames);
    double share = 0;
    for (int draw = 0; draw < draws; draw++) {
        const int64_t count = draw_masks(rule, clips, frames, random_key(1, draw, 0), mask);
        cr_assert(count >= 2 && count <= most_masked(rule, frames));
        for (int64_t clip = 0; clip < clips; clip++) {
            int64_t ones = 0;
            for (int64_t frame = 0; frame < frames; frame++)
                ones += mask[clip * frames + frame];
            cr_assert_eq(ones, count);
        }
        share += (double)count / frames / draws;
    }
    free(mask);
    return share;
}

/* The shares were measured with fairseq. */
Test(sampling, masks_cover_as_much_as_fairseqs) {
    const MaskRule rule = {0.65, 10};
    cr_expect_float_eq(masked_share(rule, 1, 781, 600), 0.490, 0.004);
    cr_expect_float_eq(masked_share(rule, 5, 781, 300), 0.464, 0.004);
    cr_expect_float_eq(masked_share(rule, 8, 99, 1000), 0.405, 0.008);
}

Test(sampling, the_shortest_clips_still_get_two_masked_frames) {
    for (int frames = MIN_MASKABLE_FRAMES; frames < 16; frames++) {
        masked_share((MaskRule){0.65, 10}, 3, frames, 20);
        masked_share((MaskRule){1, 1}, 3, frames, 20);
        masked_share((MaskRule){0.01, 1}, 3, frames, 20);
    }
}

typedef struct {
    double time, channels;
} MaskedShares;

static MaskedShares shares_of_clips(double probability, int64_t frames, int64_t channels) {
    enum { ROWS = 1000, MOST = 768, UNTOUCHED = 7 };
    const MaskRule rule = {probability, 10, .channel_probability = probability, 64, channels};
    MaskedShares shares = {0};
    for (int row = 0; row < ROWS; row++) {
        uint8_t time_mask[MOST], channel_mask[MOST];
        memset(time_mask, UNTOUCHED, sizeof time_mask);
        draw_clip_masks(rule, frames, random_key(1, 0, 0), row, time_mask, channel_mask);
        if (time_mask[frames] != UNTOUCHED)
            cr_assert_fail("a mask runs into the padding");
        for (int64_t i = 0; i < frames; i++)
            shares.time += time_mask[i] / (double)(frames * ROWS);
        for (int64_t i = 0; i < channels; i++)
            shares.channels += channel_mask[i] / (double)(channels * ROWS);
    }
    return shares;
}

/* The shares were measured with fairseq, on batches of one clip. */
Test(sampling, a_labelled_clip_is_masked_as_fairseq_masks_it_alone) {
    const MaskedShares half = shares_of_clips(0.5, 600, 768), none = shares_of_clips(0, 600, 768);
    cr_expect_float_eq(half.time, 0.40, 0.01);
    cr_expect_float_eq(half.channels, 0.40, 0.01);
    cr_expect_float_eq(shares_of_clips(0.25, 600, 768).channels, 0.23, 0.01);
    cr_expect(none.time == 0 && none.channels == 0);
    cr_expect_eq(shares_of_clips(0.65, 1, 16).time, 0);
    cr_expect_lt(shares_of_clips(0.1, 12, 128).channels, 0.15); /* most get no span, which fairseq refuses */
}
