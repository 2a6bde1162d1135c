#include "src/corpus/bad_audio.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/option_names.h"
#include "dist/world.h"
#include "src/corpus/storage.h"

#include <stdlib.h>

ProblemTally tally_files(const Recordings *recordings, int64_t corpora) {
    ProblemTally tally = {0};
    for (int64_t corpus = 0; corpus < corpora; corpus++)
        for (int64_t i = 0; i < recordings[corpus].count; i++) {
            const AudioProblem problem = recording_problem(&recordings[corpus], i);
            tally.by_problem[problem]++;
            tally.skipped += problem != AUDIO_OK;
        }
    return tally;
}

/* The share that is missing or damaged, and not merely short, long or silent. A read error says nothing of a
 * file.
 */
static double bad_share(const ProblemTally *tally) {
    const int64_t bad = tally->skipped - tally->by_problem[AUDIO_TOO_SHORT] -
                        tally->by_problem[AUDIO_TOO_LONG] - tally->by_problem[AUDIO_SILENT] -
                        tally->by_problem[AUDIO_READ_ERROR];
    return bad ? (double)bad / (double)(tally->skipped + tally->by_problem[AUDIO_OK]) : 0;
}

Phrase describe_tally(const ProblemTally *tally) {
    Phrase text = {""};
    for (AudioProblem problem = AUDIO_OK + 1; problem < AUDIO_PROBLEM_COUNT; problem++)
        if (tally->by_problem[problem])
            text = phrase("%s%s%s %s", text.chars, *text.chars ? ", " : "",
                          with_commas(tally->by_problem[problem]).chars, problem_name(problem));
    return text;
}

/* Collective: what all ranks have met. The caller frees the items. */
static BadList gather(const BadList *own) {
    BadList all = {0};
    all.items = world_concatenate(own->items, own->count, sizeof *own->items, &all.count);
    return all;
}

/* ---- Files ---- */

static void warn_of_file(const Recordings *recordings, int64_t index) {
    const AudioProblem problem = recording_problem(recordings, index);
    const bool is_of_segment = problem == AUDIO_TOO_LONG || problem == AUDIO_NO_TRANSCRIPT ||
                               problem == AUDIO_UNALIGNABLE || problem == AUDIO_UNKNOWN_CHARACTER ||
                               problem == AUDIO_TRUNCATED || problem == AUDIO_SHORTER ||
                               problem == AUDIO_DAMAGED;
    log_warning("skipping %s: %s%s",
                (is_of_segment ? recording_place : recording_track)(recordings, index).chars,
                problem_name(problem), problem_advice(problem));
}

void warn_of_skipped(const Recordings *recordings, int64_t corpora, const char *full_list) {
    enum { NAME_ALL_UP_TO = 10, NAMED_OF_MANY = 2 };
    const ProblemTally tally = tally_files(recordings, corpora);
    for (AudioProblem problem = AUDIO_OK + 1; problem < AUDIO_PROBLEM_COUNT; problem++) {
        const int64_t count = tally.by_problem[problem];
        const int64_t to_name = full_list && count > NAME_ALL_UP_TO ? NAMED_OF_MANY : count;
        for (int64_t corpus = 0, left = to_name; corpus < corpora; corpus++)
            for (int64_t i = 0; left > 0 && i < recordings[corpus].count; i++)
                if (recording_problem(&recordings[corpus], i) == problem) {
                    warn_of_file(&recordings[corpus], i);
                    left--;
                }
        if (to_name < count)
            log_warning("skipping %s more files: %s%s%s", with_commas(count - to_name).chars,
                        problem_name(problem), *full_list ? "; see " : "", full_list);
    }
}

int64_t count_skipped(const Recordings *recordings, int64_t corpora, const char *source) {
    const ProblemTally tally = tally_files(recordings, corpora);
    if (tally.skipped > 0)
        log_note("skipped %s file%s of %s: %s", with_commas(tally.skipped).chars, plural(tally.skipped),
                 source, describe_tally(&tally).chars);
    return tally.skipped;
}

void list_skipped_files(StringList *lines, const Recordings *recordings, int64_t corpora) {
    for (const Recordings *corpus = recordings; corpora-- > 0; corpus++)
        for (int64_t i = 0; i < corpus->count; i++)
            if (recording_problem(corpus, i))
                string_list_take(lines,
                                 skipped_line(recording_problem(corpus, i), recording_path(corpus, i).chars));
}

bool check_bad_share(const Recordings *recordings, const char *source, double max_bad_fraction,
                     double min_seconds, Error *error) {
    const ProblemTally tally = tally_files(recordings, 1);
    if (tally.by_problem[AUDIO_OK] > 0 && bad_share(&tally) <= max_bad_fraction)
        return true;
    warn_of_skipped(recordings, 1, "");
    const Phrase causes = describe_tally(&tally);
    if (tally.by_problem[AUDIO_OK] > 0)
        return FAIL(error,
                    "%.0f%% of the files of %s are bad, which is more than data.max_bad_fraction (%g): %s",
                    100 * bad_share(&tally), source, max_bad_fraction, causes.chars);
    if (tally.by_problem[AUDIO_TOO_SHORT] > 0)
        return FAIL(error, "%s holds no usable audio: %s (%s is %g)", source, causes.chars,
                    option_name("data.min_seconds").chars, min_seconds);
    return FAIL(error, "%s holds no usable audio: %s", source, causes.chars);
}

bool check_any_usable(const Recordings *recordings, const char *source, Error *error) {
    const ProblemTally tally = tally_files(recordings, 1);
    const bool any = tally.by_problem[AUDIO_OK] > 0;
    warn_of_skipped(recordings, 1, any ? NULL : "");
    return any || FAIL(error, "%s has no usable audio: %s", source, describe_tally(&tally).chars);
}

void skip_undecodable_file(Recordings *recordings, BadClip bad) {
    skip_recording(recordings, bad.clip, bad.problem);
    warn_of_file(recordings, bad.clip);
}

bool skip_undecodable(Recordings *recordings, const BadList *own, Error *error) {
    const BadList all = gather(own);
    for (const BadClip *bad = all.items; bad < all.items + all.count; bad++)
        if (bad->problem != AUDIO_OUTAGE)
            skip_undecodable_file(recordings, *bad);
    free(all.items);
    return check_storage(error);
}

/* ---- Clips ---- */

BadClips bad_clips_create(const ClipList *clips, SkippedList *list) {
    BadClips bad = {.clips = clips,
                    .list = list,
                    .problems = NEW(uint8_t, clips->count),
                    .is_fresh = NEW(bool, clips->count),
                    .share_skipped = NEW(double, clips->corpora),
                    .tally.by_problem[AUDIO_OK] = clips->count,
                    .by_corpus = NEW(ProblemTally, clips->corpora),
                    .named = json_object()};
    for (int64_t corpus = 0; corpus < clips->corpora; corpus++) {
        const ProblemTally files = tally_files(&clips->recordings[corpus], 1);
        bad.share_skipped[corpus] = bad_share(&files);
    }
    for (int64_t i = 0; i < clips->count; i++)
        bad.by_corpus[clips->items[i].corpus].by_problem[AUDIO_OK]++;
    return bad;
}

void bad_clips_destroy(BadClips *bad) {
    free(bad->problems);
    free(bad->is_fresh);
    free(bad->fresh.items);
    free(bad->share_skipped);
    free(bad->by_corpus);
    json_decref(bad->named);
    *bad = (BadClips){0};
}

/* A verdict on the audio stands. A transient problem gives way to whatever is found next. */
static bool is_news(const BadClips *bad, BadClip met) {
    const AudioProblem known = (AudioProblem)bad->problems[met.clip];
    return met.problem != known && (known == AUDIO_OK || is_transient(known));
}

void bad_clip_note(BadClips *bad, BadClip met) {
    if (met.problem == AUDIO_OUTAGE || (is_news(bad, met) && !bad->is_fresh[met.clip])) {
        bad->is_fresh[met.clip] = true;
        APPEND(&bad->fresh, met);
    }
}

/* A whole clip that could not be read keeps its row, without labels. */
void bad_clips_note(BadClips *bad, const HostBatch *batch) {
    for (int64_t i = 0; i < batch->bad.count; i++)
        bad_clip_note(bad, batch->bad.items[i]);
    for (int64_t row = 0; row < batch->rows; row++)
        if (!bad->clips->are_whole || batch->label_counts[row] != NO_LABELS)
            bad_clip_note(bad, (BadClip){batch->clips[row], AUDIO_OK});
}

/* Once for each file, and for no more files than anyone would read. */
static void warn_of_clip(BadClips *bad, Clip clip, AudioProblem problem) {
    enum { MOST_NAMED = 100 };
    const Recordings *recordings = recordings_of(bad->clips, clip);
    const Phrase path = recording_track(recordings, clip.recording);
    if (json_object_get(bad->named, path.chars) || (bad->list && json_object_size(bad->named) == MOST_NAMED))
        return;
    const double start = (double)(recording_start(recordings, clip.recording) + clip.start) / SAMPLE_RATE;
    log_warning("skipping %s (%.1f to %.1f s): %s%s", path.chars, start,
                start + (double)clip.length / SAMPLE_RATE, problem_name(problem), problem_advice(problem));
    json_object_set_new_nocheck(bad->named, path.chars, json_true());
    if (bad->list && json_object_size(bad->named) == MOST_NAMED)
        log_warning("further bad files are only listed, in %s", bad->list->file.path);
}

static void move_in_tally(ProblemTally *tally, AudioProblem from, AudioProblem to) {
    tally->by_problem[from]--;
    tally->by_problem[to]++;
    tally->skipped += (to != AUDIO_OK) - (from != AUDIO_OK);
}

/* Silence is ordinary in long recordings, so it is warned of only under a transcript, or where there is no
 * list to hold it. */
static void report(BadClips *bad, BadClip found) {
    const Clip clip = bad->clips->items[found.clip];
    const AudioProblem before = (AudioProblem)bad->problems[found.clip];
    bad->problems[found.clip] = (uint8_t)found.problem;
    move_in_tally(&bad->tally, before, found.problem);
    move_in_tally(&bad->by_corpus[clip.corpus], before, found.problem);
    if (found.problem == AUDIO_OK)
        return;
    if (bad->list && is_leader())
        skipped_list_add(bad->list, found.problem,
                         recording_path(recordings_of(bad->clips, clip), clip.recording).chars);
    if (found.problem != AUDIO_SILENT || bad->clips->are_whole || !bad->list)
        warn_of_clip(bad, clip, found.problem);
}

void bad_clips_exchange(BadClips *bad) {
    const BadList all = gather(&bad->fresh);
    for (const BadClip *met = all.items; met < all.items + all.count; met++) {
        bad->is_fresh[met->clip] = false;
        if (met->problem == AUDIO_OUTAGE)
            bad->met_outage = true;
        else if (is_news(bad, *met))
            report(bad, *met);
    }
    if (bad->list)
        skipped_list_flush(bad->list);
    bad->fresh.count = 0;
    free(all.items);
}

int64_t bad_clips_skip_recordings(BadClips *bad, Recordings *recordings) {
    const BadList all = gather(&bad->fresh);
    int64_t silent = 0;
    for (const BadClip *met = all.items; met < all.items + all.count; met++) {
        const Clip clip = bad->clips->items[met->clip];
        silent += met->problem == AUDIO_SILENT;
        if (met->problem == AUDIO_DAMAGED && clip.length < recordings[clip.corpus].lengths[clip.recording])
            warn_of_clip(bad, clip, met->problem);
        else if (met->problem != AUDIO_OUTAGE && (met->problem != AUDIO_SILENT || bad->clips->are_whole))
            skip_recording(&recordings[clip.corpus], clip.recording, met->problem);
    }
    free(all.items);
    return silent;
}

bool bad_clips_within(const BadClips *bad, const StringList *sources, double max_bad_fraction, Error *error) {
    for (int64_t corpus = 0; corpus < bad->clips->corpora; corpus++) {
        const ProblemTally *tally = &bad->by_corpus[corpus];
        const double share = 1 - (1 - bad->share_skipped[corpus]) * (1 - bad_share(tally));
        if (share > max_bad_fraction)
            return FAIL(error,
                        "%.0f%% of the corpus %s is bad, which is more than data.max_bad_fraction (%g). Of "
                        "the clips read: %s; see %s",
                        100 * share, sources->items[corpus], max_bad_fraction, describe_tally(tally).chars,
                        bad->list->file.path);
    }
    return true;
}
