#include "data/recordings/witnesses.h"

#include "base/activity.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/outage.h"
#include "data/audio/byte_range.h"

#include <math.h>
#include <string.h>

enum { OUTAGE_IS_ONE_IN = 8 }; /* of the witnesses, or more */
enum { GRACE_SECONDS = 4, LOSSES_ARE_RECENT_SECONDS = 600 };

static bool is_many(int64_t failing, int64_t asked) {
    return failing > 0 && failing * OUTAGE_IS_ONE_IN >= asked;
}

/* Reads its first byte. Returns an errno or 0. */
static int probe(const char *path, Member member) {
    ByteRange range;
    char byte;
    activity_pulse();
    if (range_open(&range, (AudioFile){path, member.offset, member.size}) == AUDIO_OK)
        range_peek(&range, 0, &byte, 1);
    range_close(&range, AUDIO_OK);
    return range.seen.cause;
}

/* The length of the folder that two paths share. */
static int64_t shared_folder(const char *a, const char *b) {
    int64_t length = 0;
    for (int64_t i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '/' ? i + 1 : length;
    return length;
}

/* It is an outage if no witness opens, or if many are out of reach: they give read errors, or have gone with
 * a whole folder round the entry, as a mount goes. Files that are missing among others that open were
 * deleted. */
static bool is_outage(const Listing *listing, const Witnesses *witnesses, int64_t entry) {
    const ListedFile own = listing_entry(listing, entry);
    const Phrase own_path = file_of(listing, own);
    int64_t asked = 0, out_of_reach = 0, nearest_open = -1, gone = 0, nearness_of_gone[MAX_WITNESSES];
    for (int64_t i = 0; i < witnesses->count; i++) {
        const ListedFile other = listing_entry(listing, witnesses->entries[i]);
        const Phrase path = file_of(listing, other);
        if (strcmp(path.chars, own_path.chars) == 0 && other.member.offset == own.member.offset)
            continue;
        asked++;
        const AudioProblem problem = problem_of_errno(probe(path.chars, other.member));
        const int64_t nearness = shared_folder(path.chars, own_path.chars);
        if (!problem)
            nearest_open = max64(nearest_open, nearness);
        else if (problem != AUDIO_READ_ERROR)
            nearness_of_gone[gone++] = strcmp(path.chars, own_path.chars) == 0 ? 0 : nearness;
        else if (is_many(++out_of_reach, witnesses->count))
            return true; /* each may have taken long to fail */
    }
    for (int64_t i = 0; i < gone; i++)
        out_of_reach += nearness_of_gone[i] > nearest_open;
    return nearest_open < 0 || is_many(out_of_reach, asked);
}

/* How long a file must stay gone. Each recent loss halves it, so that a thousand cost no more than a few. */
static double grace_seconds(Witnesses *witnesses) {
    if (clock_seconds() - witnesses->last_loss_time > LOSSES_ARE_RECENT_SECONDS)
        witnesses->recent_losses = 0;
    return ldexp(fmin(GRACE_SECONDS, outage_patience()), -witnesses->recent_losses);
}

/* The witnesses are asked after each try, and a loss takes two tries, so an outage that begins or ends
 * between the two calls is not taken for one. */
AudioProblem attempt_patiently(const Listing *listing, Witnesses *witnesses, int64_t entry, bool was_lost,
                               Attempt attempt) {
    int cause;
    AudioProblem problem = attempt.call(attempt.context, &cause);
    if (!is_transient(problem) || was_lost)
        return problem;
    const Phrase path = file_of(listing, listing_entry(listing, entry));
    Wait outage = {0}, alone = {0};
    for (int64_t tries_alone = 0; is_transient(problem); problem = attempt.call(attempt.context, &cause)) {
        bool goes_on = true;
        if (is_outage(listing, witnesses, entry)) {
            tries_alone = 0;
            alone = (Wait){0};
            goes_on = wait_for_storage(&outage, path.chars, cause);
        } else if (++tries_alone > 1) {
            const double grace = grace_seconds(witnesses), too_short_to_sleep = 0.01;
            if (alone.seconds + too_short_to_sleep > grace) {
                witnesses->last_loss_time = clock_seconds();
                witnesses->recent_losses++;
                break;
            }
            goes_on = pause_before_retry(&alone, path.chars, cause);
        }
        if (!goes_on) {
            problem = AUDIO_OUTAGE;
            break;
        }
    }
    wait_end(&outage);
    return problem;
}

bool wait_for_witnesses(const Listing *listing, const Witnesses *witnesses) {
    Wait wait = {0};
    bool are_away;
    int cause = 0;
    Phrase path;
    do {
        are_away = false;
        for (int64_t i = 0, failing = 0; !are_away && i < witnesses->count; i++) {
            const ListedFile entry = listing_entry(listing, witnesses->entries[i]);
            path = file_of(listing, entry);
            cause = probe(path.chars, entry.member);
            are_away = cause && is_many(++failing, witnesses->count);
        }
    } while (are_away && wait_for_storage(&wait, path.chars, cause));
    wait_end(&wait);
    return !are_away;
}
