/* Seeded properties of clips, buckets, their order and masks. */
#include "base/alloc.h"
#include "data/mask.h"
#include "data/sampler.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum { SEEDS = 25, SECOND = 16000 };

static int64_t between(uint64_t seed, int64_t position, int64_t low, int64_t high) {
    return low + random_below((RandomStream){{seed, 0}, RANDOM_TEST_DATA}, position, high - low + 1);
}

static Recordings random_recordings(uint64_t seed, int64_t count) {
    Recordings recordings = {.lengths = NEW(int64_t, count)};
    for (int64_t i = 0; i < count; i++) {
        string_list_take(&recordings.names, format_string("%d.wav", (int)i));
        recordings.lengths[i] = i == 0 ? 100 * SECOND : between(seed, 100 + i, SECOND / 2, 12 * SECOND);
    }
    return recordings;
}

static BucketLimits random_limits(uint64_t seed) {
    const int64_t longest = between(seed, 1, 2 * SECOND, 10 * SECOND);
    return (BucketLimits){{between(seed, 2, SECOND, 2 * SECOND), longest},
                          between(seed, 3, longest, 8 * longest),
                          between(seed, 4, 0, 1) * 4,
                          between(seed, 5, 1, 12)};
}

Test(sampling, windows_cover_every_long_enough_recording_whole) {
    for (int seed = 0; seed < SEEDS; seed++) {
        Recordings recordings = random_recordings(seed, 50);
        const LengthLimits limits = random_limits(seed).lengths;
        ClipList clips = cut_into_clips(&recordings, limits);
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

Test(sampling, held_out_clips_stay_so_when_the_corpus_grows) {
    Recordings recordings[] = {random_recordings(1, 1000), random_recordings(1, 2000),
                               random_recordings(1, 2000)};
    ClipList clips[3], held[3];
    for (int i = 0; i < 3; i++) {
        clips[i] = cut_into_clips(&recordings[i], (LengthLimits){SECOND / 2, 200 * SECOND});
        held[i] = hold_out(&clips[i], 0.1, i < 2 ? INT64_MAX : 60 * SECOND);
        cr_expect_eq(clips[i].count + held[i].count, recordings[i].names.count);
    }
    cr_expect_float_eq(held[1].count, 200, 4 * sqrt(180));
    cr_expect(total_samples(&held[2]) <= 60 * SECOND && total_samples(&held[2]) > 48 * SECOND);
    for (int64_t i = 0, j = 0; i < held[1].count; i++)
        if (held[1].items[i].recording < 1000)
            cr_assert_eq(held[0].items[j++].recording, held[1].items[i].recording);
    for (int i = 0; i < 3; i++) {
        clip_list_free(&clips[i]);
        clip_list_free(&held[i]);
        recordings_free(&recordings[i]);
    }
}

static void check_update(const Sampler *sampler, UpdateDraw draw, const ClipList *clips, BucketLimits limits,
                         int *seen) {
    const Bucket *bucket = &sampler->buckets->items[draw.bucket];
    cr_assert(bucket->batch_rows >= 1 && bucket->batch_rows * bucket->samples <= limits.batch_samples);
    cr_assert(!limits.max_clips || bucket->batch_rows <= limits.max_clips);
    for (int64_t batch = 0; batch < sampler->batches_per_update; batch++) {
        int64_t drawn[128];
        for (int64_t row = 0; row < bucket->batch_rows; row++) {
            drawn[row] = drawn_clip(sampler, draw, batch, row);
            cr_assert(clips->items[drawn[row]].length >= bucket->samples,
                      "a clip is shorter than its bucket");
            for (int64_t other = 0; other < row; other++)
                cr_assert(drawn[other] != drawn[row], "a clip comes twice in a micro-batch");
            seen[drawn[row]]++;
        }
    }
}

Test(sampling, batches_keep_their_budget_and_clips_are_seen_equally_often) {
    for (int seed = 0; seed < SEEDS; seed++) {
        Recordings recordings = random_recordings(seed, between(seed, 0, 1, 200));
        const BucketLimits limits = random_limits(seed);
        ClipList clips = cut_into_clips(&recordings, limits.lengths);
        const Buckets buckets = make_buckets(&clips, limits);
        cr_assert(buckets.count <= limits.max_buckets && buckets.dropped <= clips.count / 200, "seed %d",
                  seed);
        const Sampler sampler = {&buckets, seed, between(seed, 6, 1, 3)};
        DataPosition position = {0};
        int *seen = NEW(int, clips.count), least = INT32_MAX, most = 0;
        for (int update = 0; update < 150; update++)
            check_update(&sampler, draw_update(&sampler, &position), &clips, limits, seen);
        for (int64_t i = buckets.dropped; i < clips.count; i++) {
            least = min64(least, seen[i]);
            most = max64(most, seen[i]);
        }
        cr_expect(most - least <= 1 + sampler.batches_per_update, "seed %d: %d to %d times", seed, least,
                  most);
        free(seen);
        clip_list_free(&clips);
        recordings_free(&recordings);
    }
}

Test(sampling, each_pass_has_a_new_order) {
    const Buckets buckets = {.items = {{.samples = 1, .batch_rows = 2, .count = 100}}, .count = 1};
    const Sampler sampler = {&buckets, 1, 50};
    int unmoved = 0;
    for (int i = 0; i < 100; i++)
        unmoved += drawn_clip(&sampler, (UpdateDraw){.first = 0}, i / 2, i % 2) ==
                   drawn_clip(&sampler, (UpdateDraw){.first = 100}, i / 2, i % 2);
    cr_expect(unmoved < 10);
}

Test(sampling, buckets_fall_on_the_lengths_that_the_corpus_has) {
    Recordings recordings = random_recordings(0, 901);
    for (int i = 0; i < 901; i++)
        recordings.lengths[i] = i == 900 ? SECOND : (3 + 2 * (i % 3)) * SECOND;
    const BucketLimits limits = {{SECOND, 10 * SECOND}, 30 * SECOND, 0, 8};
    ClipList clips = cut_into_clips(&recordings, limits.lengths);
    const Buckets buckets = make_buckets(&clips, (BucketLimits){limits.lengths, limits.batch_samples, 0, 3});
    cr_assert(buckets.count == 3 && buckets.dropped == 1);
    for (int i = 0; i < 3; i++)
        cr_expect(buckets.items[i].samples == (3 + 2 * i) * SECOND && buckets.items[i].count == 300);
    clip_list_free(&clips);
    recordings_free(&recordings);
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
