#include "src/corpus/split.h"

#include "base/files.h"
#include "base/log.h"
#include "data/sampling/hold_out.h"
#include "dist/world.h"
#include "src/corpus/references.h"

#include <stdlib.h>

/* ---- Holding out ---- */

/* Of each held-out file, the one copy that is validated. */
typedef struct {
    bool is_chosen, is_in_place;
    Clip clip;
} Owner;

/* It is the first at the file's own path, or else the first of all. */
static Owner *choose_owners(Excerpts *held, const ClipList *clips, const bool *overlaps) {
    Owner *owners = NEW(Owner, held->count);
    OverlapSearch search = {held, clips};
    for (int64_t i = 0; i < clips->count; i++) {
        const Clip clip = clips->items[i];
        const int64_t file = overlaps[i] ? overlap_of(&search, clip).file : NOT_INDEXED;
        if (file < 0 || owners[file].is_in_place)
            continue;
        const bool is_in_place =
            recording_path_key(recordings_of(clips, clip), clip.recording) == held->items[file].path;
        if (is_in_place || !owners[file].is_chosen)
            owners[file] = (Owner){true, is_in_place, clip};
    }
    return owners;
}

/* A recording may be cut into other windows by now, and then they give their held-out parts. */
static void take_held(Excerpts *held, const ClipList *clips, int64_t min_samples, ClipList *valid,
                      bool *is_taken) {
    bool *overlaps = mark_overlaps(held, clips);
    Owner *owners = choose_owners(held, clips, overlaps);
    OverlapSearch search = {held, clips};
    for (int64_t i = 0; i < clips->count; i++) {
        Clip clip = clips->items[i];
        const Overlap overlap = overlaps[i] ? overlap_of(&search, clip) : (Overlap){NOT_INDEXED};
        const int64_t length = overlap.samples.end - overlap.samples.begin;
        is_taken[i] = overlap.file >= 0 && are_of_one_file(clips, owners[overlap.file].clip, clip) &&
                      (length == clip.length || (!clips->are_whole && length >= min_samples));
        clip.start += overlap.samples.begin;
        clip.length = (int32_t)length;
        if (is_taken[i])
            APPEND(valid, clip);
    }
    free(owners);
    free(overlaps);
}

static void choose_among(const ClipList *clips, const DataSettings *data, SplitRecord *record) {
    HoldOut held = (record->history == SPLIT_IS_UNRECORDED ? choose_single_clips : choose_hold_out)(
        clips, data->valid_fraction, seconds_to_samples(3600 * data->valid_max_hours));
    excerpts_add(&record->validated, &held.files, THEIR_WHOLE_FILES, NULL);
    excerpts_add(&record->validated, &held.clips, JUST_THE_CLIPS, NULL);
    clip_list_free(&held.files);
    clip_list_free(&held.clips);
}

/* Those of the files that neither side has had. */
static ClipList fresh_clips(const ClipList *clips, SplitRecord *record) {
    ClipList fresh = clip_list_like(clips);
    OverlapSearch validated = {&record->validated, clips};
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++)
        if (ledger_lacks_file(&record->trained, clips, *clip) && overlap_of(&validated, *clip).file < 0)
            APPEND(&fresh, *clip);
    return fresh;
}

static void choose_more(const ClipList *clips, const DataSettings *data, SplitRecord *record) {
    if (!ledger_has_any(&record->trained, clips)) {
        choose_among(clips, data, record);
        return;
    }
    ClipList fresh = fresh_clips(clips, record);
    choose_among(&fresh, data, record);
    clip_list_free(&fresh);
}

/* A resumed run chooses anew only if its corpus has nothing left of what it chose before. A new run adds to
 * what it inherits. Returns false if it has to take audio that has been trained on. */
static bool hold_out(const ClipList *clips, const DataSettings *data, SplitRecord *record, ClipList *valid,
                     bool *is_taken) {
    const int64_t min_samples = length_limits(data).min_samples;
    const bool is_inherited = record->history == SPLIT_IS_INHERITED;
    if (is_inherited && (record->is_unclean || data->valid_fraction == 0))
        excerpts_free(&record->validated);
    if (!is_inherited)
        take_held(&record->validated, clips, min_samples, valid, is_taken);
    if (valid->count > 0 || data->valid_fraction == 0)
        return true;
    choose_more(clips, data, record);
    take_held(&record->validated, clips, min_samples, valid, is_taken);
    if (valid->count > 0 || !is_inherited)
        return true;
    choose_among(clips, data, record);
    take_held(&record->validated, clips, min_samples, valid, is_taken);
    return valid->count == 0;
}

/* ---- What is on both sides ---- */

typedef struct {
    const Corpus *train, *valid;
    ClipList *scored;
    const bool *is_held_out;
    SplitFindings findings;
} Parting;

static void note_loss(LostClips *lost, const ClipList *clips, Clip clip) {
    if (lost->count++ == 0)
        lost->first = describe_place(clips, place_of_clip(clip));
}

/* Those in which at least this share of the clips are marked. */
static void find_marked_sources(const ClipList *clips, const bool *marks, double share,
                                bool is_marked[MAX_CORPORA]) {
    int64_t all[MAX_CORPORA] = {0}, marked[MAX_CORPORA] = {0};
    for (int64_t i = 0; i < clips->count; i++) {
        all[clips->items[i].corpus]++;
        marked[clips->items[i].corpus] += marks[i];
    }
    for (int64_t source = 0; source < MAX_CORPORA; source++)
        is_marked[source] = (double)marked[source] >= share * (double)all[source];
}

/* The ledger has whole recordings, of which a part may have been held out. */
static LedgerAnswer ask_record(const SplitRecord *record, OverlapSearch *validated, Clip clip) {
    const LedgerAnswer answer = ask_ledger(&record->trained, validated->clips, clip);
    return answer && !record->is_unclean && shares_audio(overlap_of(validated, clip)) ? NOT_IN_LEDGER
                                                                                      : answer;
}

/* The validation clips that training has had, or cannot do without. `before` is NULL if they are held out. */
static bool *mark_trained(const Parting *parting, const bool *overlaps, const bool *is_swallowed,
                          Excerpts *known, SplitRecord *before) {
    const ClipList *train = &parting->train->clips, *scored = parting->scored;
    ClipList insisting = clip_list_like(train);
    OverlapSearch in_training = {before ? &before->validated : NULL, train},
                  in_validation = {in_training.excerpts, scored};
    for (int64_t i = 0; i < train->count; i++) {
        const Clip clip = train->items[i];
        if (overlaps[i] && !parting->is_held_out[i] &&
            (is_swallowed[clip.corpus] || (before && ask_record(before, &in_training, clip))))
            APPEND(&insisting, clip);
    }
    Excerpts trained = {0};
    excerpts_add(&trained, &insisting, JUST_THE_CLIPS, known);
    bool *marks = mark_overlaps(&trained, scored);
    for (int64_t i = 0; before && i < scored->count; i++)
        marks[i] |= ask_record(before, &in_validation, scored->items[i]) == IN_LEDGER;
    excerpts_free(&trained);
    clip_list_free(&insisting);
    return marks;
}

static bool is_named_by(const Corpus *other, const Corpus *corpus, int64_t source) {
    for (int64_t i = 0; source < corpus->count && i < other->count; i++)
        if (is_same_file(corpus->paths.items[source], other->paths.items[i]))
            return true;
    return false;
}

/* The sources of training that keep what validation has too: those that would have nothing left, or hardly
 * anything while validation has more. */
static void find_swallowed(const Parting *parting, const bool *overlaps, bool is_swallowed[MAX_CORPORA]) {
    const ClipList *train = &parting->train->clips;
    const double nearly_all = 0.9;
    find_marked_sources(train, overlaps, parting->scored->count > train->count ? nearly_all : 1,
                        is_swallowed);
    for (int64_t source = 0; source < train->corpora; source++)
        is_swallowed[source] |= is_named_by(parting->valid, parting->train, source);
}

/* A source that would lose all of its clips keeps them, and is not clean. */
static void drop_trained(Parting *parting, bool *is_trained) {
    ClipList *scored = parting->scored;
    bool stays[MAX_CORPORA];
    find_marked_sources(scored, is_trained, 1, stays);
    for (int64_t source = 0; source < scored->corpora; source++)
        stays[source] |= is_named_by(parting->train, parting->valid, source);
    for (int64_t i = 0; i < scored->count; i++) {
        const Clip clip = scored->items[i];
        if (is_trained[i])
            note_loss(stays[clip.corpus] ? &parting->findings.in_both : &parting->findings.from_validation,
                      scored, clip);
        is_trained[i] &= !stays[clip.corpus];
    }
    keep_clips(scored, is_trained, false);
}

static bool *mark_validated(Parting *parting, Excerpts *validated) {
    const ClipList *train = &parting->train->clips;
    bool *marks = NEW(bool, train->count);
    OverlapSearch search = {validated, train};
    parting->findings.shares_recordings = false;
    for (int64_t i = 0; i < train->count; i++) {
        const Overlap overlap = overlap_of(&search, train->items[i]);
        marks[i] = shares_audio(overlap);
        parting->findings.shares_recordings |= overlap.file >= 0 && !marks[i];
    }
    return marks;
}

static void replace_validated(SplitRecord *record, Excerpts validated) {
    excerpts_free(&record->validated);
    record->validated = validated;
}

static Excerpts excerpts_of(const ClipList *clips, Excerpts *known) {
    Excerpts excerpts = {0};
    excerpts_add(&excerpts, clips, JUST_THE_CLIPS, known);
    return excerpts;
}

/* Adds the other clips that training loses to those that are held out. */
static void part(Parting *parting, SplitRecord *record, bool *leaves_training) {
    const ClipList *train = &parting->train->clips;
    const bool is_given = parting->valid->count > 0;
    SplitFindings *findings = &parting->findings;
    Excerpts given = is_given ? excerpts_of(parting->scored, &record->validated) : (Excerpts){0};
    Excerpts *validated = is_given ? &given : &record->validated;
    bool *overlaps = mark_validated(parting, validated), is_swallowed[MAX_CORPORA];
    find_swallowed(parting, overlaps, is_swallowed);
    bool *is_trained = mark_trained(parting, overlaps, is_swallowed, validated, is_given ? record : NULL);
    drop_trained(parting, is_trained);
    if (is_given)
        replace_validated(record, given);
    if (findings->from_validation.count > 0) {
        replace_validated(record, excerpts_of(parting->scored, &record->validated));
        free(overlaps);
        overlaps = mark_validated(parting, &record->validated);
    }
    for (int64_t i = 0; i < train->count; i++)
        if (overlaps[i] && !leaves_training[i] && !is_swallowed[train->items[i].corpus]) {
            leaves_training[i] = true;
            note_loss(&findings->from_training, train, train->items[i]);
        }
    findings->is_unclean |= findings->in_both.count > 0 ||
                            (findings->from_validation.count > 0 && is_only_sample(&record->trained));
    free(is_trained);
    free(overlaps);
}

/* ---- On all ranks ---- */

static void share_clips(ClipList *clips) {
    world_broadcast(&clips->count, sizeof clips->count);
    RESERVE(clips->items, clips->capacity, clips->count + 1);
    world_broadcast(clips->items, clips->count * (int64_t)sizeof *clips->items);
}

SplitFindings split_clips(Corpus *train, Corpus *valid, const DataSettings *data, SplitRecord *record) {
    bool *leaves_training = NEW(bool, train->clips.count);
    Parting parting = {train, valid, &valid->clips, leaves_training};
    if (!data->valid[0])
        valid->clips = clip_list_like(&train->clips);
    if (is_leader() && !data->valid[0])
        parting.findings.is_unclean = !hold_out(&train->clips, data, record, &valid->clips, leaves_training);
    if (is_leader())
        part(&parting, record, leaves_training);
    world_meet();
    world_broadcast(&parting.findings, sizeof parting.findings);
    world_broadcast(leaves_training, train->clips.count * (int64_t)sizeof(bool));
    share_clips(&valid->clips);
    keep_clips(&train->clips, leaves_training, false);
    free(leaves_training);
    return parting.findings;
}

void keep_validated_clips(ClipList *clips, const DataSettings *data, SplitRecord *record) {
    const int64_t before = clips->count;
    if (is_leader() && !data->valid[0]) {
        ClipList valid = clip_list_like(clips);
        bool *is_taken = NEW(bool, clips->count);
        if (record->history == SPLIT_IS_UNRECORDED)
            choose_among(clips, data, record);
        take_held(&record->validated, clips, length_limits(data).min_samples, &valid, is_taken);
        free(is_taken);
        clip_list_free(clips);
        *clips = valid;
    } else if (is_leader() && record->history == SPLIT_IS_STORED) {
        bool *is_validated = mark_overlaps(&record->validated, clips);
        keep_clips(clips, is_validated, true);
        free(is_validated);
    }
    world_meet();
    share_clips(clips);
    if (data->valid[0] && clips->count < before)
        log_note(
            "the run did not validate on %s of the clips of its data.valid, so they are left out; --data "
            "scores any audio",
            with_commas(before - clips->count).chars);
}

void report_split(const SplitFindings *findings, const DataSettings *data) {
    const LostClips *training = &findings->from_training, *validation = &findings->from_validation,
                    *both = &findings->in_both;
    if (findings->shares_recordings && !data->valid[0])
        log_note("there are too few recordings to hold out whole ones, so validation has other parts of "
                 "recordings that are trained on. New speakers will score worse");
    if (training->count > 0)
        log_note("training leaves out %s clip%s whose audio is in the validation set, such as %s",
                 with_commas(training->count).chars, plural(training->count), training->first.chars);
    if (validation->count > 0)
        log_note("validation leaves out %s clip%s whose audio is trained on, such as %s",
                 with_commas(validation->count).chars, plural(validation->count), validation->first.chars);
    if (both->count > 0)
        log_warning(
            "validation is not clean: the model is trained on %s of its clips, such as %s, so its scores "
            "are too good",
            with_commas(both->count).chars, both->first.chars);
}
