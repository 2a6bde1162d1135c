#include "src/eval/probe/probe_task.h"

#include "base/alloc.h"
#include "base/log.h"
#include "data/sources/folder.h"
#include "dist/world.h"
#include "src/corpus/excerpts.h"
#include "src/corpus/references.h"
#include "src/eval/recogniser.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Of frames × characters, which is what aligning them takes: about 2.5 minutes of speech. */
#define MAX_ALIGNMENT_CELLS (INT64_C(1) << 24)

enum { DEFAULT_CTC_HOURS = 1 };

static size_t token_size(const ProbeTask *task, const char *label) {
    return task->by_frame ? (size_t)character_size(label) : strlen(label);
}

Targets targets_of(const ProbeTask *task, const char *label) {
    int32_t *items = NEW(int32_t, (int64_t)strlen(label));
    int64_t count = 0;
    for (size_t size; *label; label += size) {
        const json_t *id = json_object_getn(task->ids, label, size = token_size(task, label));
        items[count++] = id ? (int32_t)json_integer_value(id) : -1;
    }
    return (Targets){items, count};
}

/* One for each character, and one for a blank between two equal ones. */
static int64_t frames_needed(const char *transcript) {
    int64_t frames = 0;
    for (size_t size; *transcript; transcript += size) {
        size = (size_t)character_size(transcript);
        frames += 1 + (strncmp(transcript, transcript + size, size) == 0);
    }
    return frames;
}

/* A test transcript that is empty or cannot be reached stays, and counts against the model. */
static void check_labels(ProbeTask *task, Labels *labels, const FrozenModel *frozen) {
    Recordings *recordings = &labels->recordings;
    const bool training = labels == &task->train;
    for (int64_t i = 0; i < recordings->count; i++) {
        if (!is_in_use(&labels->recordings, i))
            continue;
        const char *label = labels->texts.items[i];
        const int64_t frames = frames_of(frozen, recordings, i),
                      needed = task->by_frame ? frames_needed(label) : 0;
        const bool unwieldy = training && frames * needed > MAX_ALIGNMENT_CELLS;
        const bool is_unusable =
            !*label && (training || !task->by_frame || !written_transcript(recordings, i));
        if (is_unusable)
            log_warning("%s: skipped, since its %s is empty", recording_place(recordings, i).chars,
                        task->by_frame ? "transcript" : "label");
        else if (needed > frames)
            log_warning("%s: %s transcript is too long for the audio: it needs %" PRId64
                        " frames, and there are %" PRId64,
                        recording_place(recordings, i).chars,
                        training ? "skipped, since its" : "errors are certain, since its", needed, frames);
        else if (unwieldy)
            log_warning("%s: skipped, since it is too long to align; cut it into sentences",
                        recording_place(recordings, i).chars);
        task->faults.empty += !*label;
        task->faults.too_long += needed > frames || unwieldy;
        if (is_unusable || unwieldy || (training && needed > frames))
            leave_out_recording(recordings, i);
    }
}

/* Keeps clips evenly spread over the list. */
static void limit_hours(Labels *labels, double hours) {
    Recordings *recordings = &labels->recordings;
    const int64_t all = usable_samples(recordings), count = usable_count(recordings);
    const double share = hours * 3600 * SAMPLE_RATE / (double)max64(all, 1);
    if (share >= 1)
        return;
    for (int64_t i = 0, place = 0; i < recordings->count; i++) {
        if (!is_in_use(&labels->recordings, i))
            continue;
        if (ceil((double)(place + 1) * share) == ceil((double)place * share))
            leave_out_recording(recordings, i);
        place++;
    }
    log_note("training on %s of the %s clips of %s (%s of %s); --hours sets how much",
             with_commas(usable_count(recordings)).chars, with_commas(count).chars, labels->source,
             as_duration((double)usable_samples(recordings) / SAMPLE_RATE).chars,
             as_duration((double)all / SAMPLE_RATE).chars);
}

static bool collect_tokens(ProbeTask *task, Error *error) {
    const Labels *train = &task->train;
    bool any_space = false;
    string_list_take(&task->tokens, copy_string(""));
    for (int64_t i = 0; i < train->texts.count; i++)
        for (const char *token = train->texts.items[i]; is_in_use(&train->recordings, i) && *token;) {
            const size_t size = token_size(task, token);
            any_space |= memchr(token, ' ', size) != NULL;
            if (!json_object_getn(task->ids, token, size)) {
                json_object_setn_new(task->ids, token, size, json_integer(task->tokens.count));
                string_list_take(&task->tokens, format_string("%.*s", (int)size, token));
            }
            token += size;
        }
    const int64_t classes = task->tokens.count - 1;
    if (!task->by_frame && classes < 2)
        return FAIL(error, "%s has only one class, \"%s\"", train->source, task->tokens.items[1]);
    const bool nearly_all_differ = 10 * classes > 9 * usable_count(&train->recordings);
    if (!task->by_frame && any_space && nearly_all_differ)
        return FAIL(error, "%s has almost no label twice; if they are transcripts, add --ctc", train->source);
    return true;
}

/* They stay apart, since case can matter, as it does in names of phones. */
static void warn_of_similar_classes(const StringList *classes) {
    json_t *by_spelling = json_object();
    for (int64_t id = 1; id < classes->count; id++) {
        char *spelling =
            spell_words(&(Spelling){.keep = "", "", ""}, classes->items[id], AS_TRANSCRIPT, NULL);
        const json_t *other = json_object_get(by_spelling, spelling);
        if (other)
            log_warning("\"%s\" and \"%s\" differ only in case or punctuation, and are taken as two classes",
                        classes->items[json_integer_value(other)], classes->items[id]);
        json_object_set_new(by_spelling, spelling, json_integer(id));
        free(spelling);
    }
    json_decref(by_spelling);
}

static void find_unseen(ProbeTask *task) {
    const Labels *test = &task->test;
    for (int64_t i = 0; i < test->texts.count; i++)
        for (const char *token = test->texts.items[i]; is_in_use(&test->recordings, i) && *token;
             token += token_size(task, token)) {
            if (json_object_getn(task->ids, token, token_size(task, token)))
                continue;
            log_warning("%s: \"%.*s\" is unseen in training, so it counts as an error",
                        recording_place(&test->recordings, i).chars, (int)token_size(task, token), token);
            task->faults.unseen++;
            break;
        }
}

/* The recordings of one side that share audio with the other. */
typedef struct {
    Labels *labels;
    ClipList clips;
    bool *is_shared;
    int64_t shared;
} Side;

static Side side_of(Labels *labels) {
    Side side = {labels, {&labels->recordings}};
    take_whole_clips(&side.clips);
    return side;
}

static void find_shared(Side *side, const ClipList *others) {
    Excerpts excerpts = {0};
    excerpts_add(&excerpts, others, JUST_THE_CLIPS, NULL);
    side->is_shared = mark_overlaps(&excerpts, &side->clips);
    for (int64_t i = 0; i < side->clips.count; i++)
        side->shared += side->is_shared[i];
    excerpts_free(&excerpts);
}

/* Audio that both have is left out of the side that loses the smaller share by it. */
static bool part_sides(ProbeTask *task, Error *error) {
    Side train = side_of(&task->train), test = side_of(&task->test);
    find_shared(&train, &test.clips);
    keep_clips(&train.clips, train.is_shared, true); /* so that no other file is opened */
    find_shared(&test, &train.clips);
    const int64_t trained = usable_count(&task->train.recordings);
    const bool spares_test = train.shared * test.clips.count < test.shared * trained;
    keep_clips(&test.clips, test.is_shared, true);
    const Side *loser = spares_test ? &train : &test;
    Recordings *recordings = &loser->labels->recordings;
    for (int64_t i = 0; i < loser->shared; i++)
        leave_out_recording(recordings, loser->clips.items[i].recording);
    task->faults.in_both = loser->shared;
    const bool ok =
        loser->shared == 0 || usable_count(recordings) > 0 ||
        FAIL(error, "--train and --test have the same audio, and a probe must be tested on other clips");
    if (ok && loser->shared > 0)
        log_warning("%s clip%s of %s, such as %s, %s in %s too, and left out",
                    with_commas(loser->shared).chars, plural(loser->shared),
                    spares_test ? "--train" : "--test",
                    recording_place(recordings, loser->clips.items->recording).chars,
                    loser->shared == 1 ? "is" : "are", spares_test ? "--test" : "--train");
    free(train.is_shared);
    free(test.is_shared);
    clip_list_free(&train.clips);
    clip_list_free(&test.clips);
    return world_agree(ok, error);
}

static bool any_left(const Labels *labels, Error *error) {
    return usable_count(&labels->recordings) > 0 ||
           FAIL(error, "%s has no clip with a usable label", labels->source);
}

static bool labels_open(Labels *labels, const char *source, bool is_scored, const Request *request,
                        const FrozenModel *frozen, Error *error) {
    const char *tier = request->settings.data.tier;
    const LabelRequest wanted = {request->ctc ? LABELS_TRANSCRIPTS : LABELS_CLASSES, request->column,
                                 .tier = *tier ? tier : NULL};
    labels->source = source;
    StringList paths = {0};
    const bool ok =
        (!is_scored || world_agree(sources_to_score(source, wanted, &paths, error), error)) &&
        open_whole_recordings(&labels->recordings, paths.count == 1 ? paths.items[0] : source, wanted,
                              request->settings.data.channel, shortest_input(frozen), error);
    string_list_free(&paths);
    return ok;
}

/* A class is its name as it stands, brackets and all. */
static void spell_labels(const ProbeTask *task, Labels *labels) {
    static const Spelling OF_CLASSES = {.verbatim = true, .keep = "[<{|", "", ""};
    const StringList *written = &labels->recordings.listing.labels;
    for (int64_t i = 0; i < written->count; i++)
        string_list_take(&labels->texts,
                         task->by_frame ? write_in_alphabet(&task->comparison.alphabet, written->items[i],
                                                            AS_TRANSCRIPT, NULL)
                                        : spell_words(&OF_CLASSES, written->items[i], AS_TRANSCRIPT, NULL));
}

bool task_open(ProbeTask *task, const Request *request, const FrozenModel *frozen, Error *error) {
    *task = (ProbeTask){request->ctc, .ids = json_object()};
    if (!vocabulary_of_options(request, &task->spelling, error) ||
        !labels_open(&task->train, request->train, false, request, frozen, error) ||
        !labels_open(&task->test, request->test, true, request, frozen, error))
        return false;
    const ScriptSurvey survey = survey_sources(&task->test.recordings, 1);
    task->comparison = comparison_of(&task->spelling, &survey);
    spell_labels(task, &task->train);
    spell_labels(task, &task->test);
    check_labels(task, &task->train, frozen);
    check_labels(task, &task->test, frozen);
    if (!part_sides(task, error))
        return false;
    if (request->hours != AUTO || request->ctc)
        limit_hours(&task->train, request->hours == AUTO ? DEFAULT_CTC_HOURS : request->hours);
    if (!any_left(&task->train, error) || !any_left(&task->test, error) || !collect_tokens(task, error))
        return false;
    if (!task->by_frame)
        warn_of_similar_classes(&task->tokens);
    find_unseen(task);
    return true;
}

void task_close(ProbeTask *task) {
    recordings_free(&task->train.recordings);
    recordings_free(&task->test.recordings);
    string_list_free(&task->train.texts);
    string_list_free(&task->test.texts);
    string_list_free(&task->tokens);
    json_decref(task->ids);
    comparison_free(&task->comparison);
}

static int64_t *count_classes(const ProbeTask *task, const Labels *labels) {
    int64_t *counts = NEW(int64_t, task->tokens.count);
    for (int64_t i = 0; i < labels->texts.count; i++) /* an unseen class falls to the blank */
        counts[json_integer_value(json_object_get(task->ids, labels->texts.items[i]))] +=
            is_in_use(&labels->recordings, i);
    return counts;
}

double accuracy_of_guessing(const ProbeTask *task) {
    int64_t *in_train = count_classes(task, &task->train), *in_test = count_classes(task, &task->test),
            commonest = 1;
    for (int64_t id = 2; id < task->tokens.count; id++)
        commonest = in_train[id] > in_train[commonest] ? id : commonest;
    const double accuracy = (double)in_test[commonest] / (double)usable_count(&task->test.recordings);
    free(in_train);
    free(in_test);
    return accuracy;
}
