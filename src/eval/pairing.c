#include "src/eval/pairing.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/key_index.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/media_names.h"

#include <stdlib.h>
#include <xxhash.h>

enum { AMBIGUOUS = -2, MOST_TAILS = 64, SAMPLES_IN_A_TICK = SAMPLE_RATE / 100 };

/* The keys of a clip by the ends of its path: the longest first, each with its extension and then without. */
typedef struct {
    uint64_t keys[2 * MOST_TAILS];
    int count;
} Tails;

static Tails tails_of(const char *written, int64_t tick, int channel) {
    char *path = path_absolute(written);
    const char *end = path + strlen(path), *stem_end = has_audio_extension(path) ? strrchr(path, '.') : end;
    const uint64_t seed = extend_key((uint64_t)tick, (uint64_t)channel);
    Tails tails = {.count = 0};
    for (const char *tail = path; tail && tails.count < 2 * MOST_TAILS; tail = strchr(tail + 1, '/')) {
        tails.keys[tails.count++] = XXH3_64bits_withSeed(tail, (size_t)(end - tail), seed);
        tails.keys[tails.count++] = XXH3_64bits_withSeed(tail, (size_t)(stem_end - tail), seed);
    }
    free(path);
    return tails;
}

static int64_t tick_of(int64_t samples) {
    return (samples + SAMPLES_IN_A_TICK / 2) / SAMPLES_IN_A_TICK;
}

/* Returns the first reference of the same clip, which may be this one. */
static int32_t index_reference(KeyIndex *index, const Recordings *recordings, int64_t i, int32_t number) {
    const Tails tails = tails_of(recording_path(recordings, i).chars, tick_of(recording_start(recordings, i)),
                                 recording_channel(recordings, i));
    const int32_t same = key_index_find(index, tails.keys[0]);
    for (int tail = 0; same < 0 && tail < tails.count; tail++) {
        int32_t *entry = key_index_entry(index, tails.keys[tail]);
        *entry = *entry == NOT_INDEXED || *entry == number ? number : AMBIGUOUS;
    }
    return same < 0 ? number : same;
}

typedef struct {
    int32_t reference; /* or NOT_INDEXED or AMBIGUOUS */
    int closeness;     /* from 1 up */
    bool is_whole;     /* the folders are the same */
} Match;

/* Another program may have rounded the start the other way. */
static Match match_of(const KeyIndex *index, const Answer *answer) {
    static const int SHIFTS[] = {0, -1, 1};
    for (int64_t i = 0; i < COUNT_OF(SHIFTS); i++) {
        const Tails tails = tails_of(answer->path, tick_of(answer->start) + SHIFTS[i], answer->channel);
        for (int tail = 0; tail < tails.count; tail++)
            if (key_index_find(index, tails.keys[tail]) != NOT_INDEXED)
                return (Match){key_index_find(index, tails.keys[tail]), tails.count - tail, tail < 2};
    }
    return (Match){NOT_INDEXED};
}

/* Segments answer a whole recording together. They come in the order of their times. */
static void join_segments(const KeyIndex *index, const bool *is_whole, int64_t references, Answers *answers) {
    Answer **firsts = NEW(Answer *, references);
    int64_t kept = 0;
    for (int64_t i = 0; i < answers->count; i++) {
        Answer answer = answers->items[i];
        const int32_t reference =
            match_of(index, &(Answer){answer.path, .channel = answer.channel}).reference;
        const bool is_of_whole = reference >= 0 && is_whole[reference];
        Answer *first = is_of_whole ? firsts[reference] : NULL;
        if (first && answer.start > 0 && strcmp(first->path, answer.path) == 0) {
            char *joined = format_string("%s %s", first->text, answer.text);
            free(first->text);
            free(answer.text);
            free(answer.path);
            first->text = joined;
            continue;
        }
        answer.start = is_of_whole ? 0 : answer.start;
        answers->items[kept++] = answer;
        if (is_of_whole)
            firsts[reference] = &answers->items[kept - 1];
    }
    answers->count = kept;
    free(firsts);
}

static bool place_answers(const KeyIndex *index, const Answers *answers, const char **texts, int *closeness,
                          const char *name, Error *error) {
    int64_t placed = 0;
    const char *stray = NULL, *moved = NULL;
    bool has_whole = false;
    for (const Answer *answer = answers->items; answer < answers->items + answers->count; answer++) {
        const Match match = match_of(index, answer);
        if (match.reference == AMBIGUOUS)
            return FAIL(error, "%s: several recordings of --data could be %s; give more of its path", name,
                        answer->path);
        if (match.reference == NOT_INDEXED || match.closeness < closeness[match.reference]) {
            stray = stray ? stray : answer->path;
            continue;
        }
        if (match.closeness == closeness[match.reference] &&
            strcmp(texts[match.reference], answer->text) != 0)
            return FAIL(error, "%s has two different answers for %s", name, answer->path);
        placed++;
        has_whole |= match.is_whole;
        moved = moved || match.is_whole ? moved : answer->path;
        texts[match.reference] = answer->text;
        closeness[match.reference] = match.closeness;
    }
    if (has_whole && moved)
        log_warning("%s: some answers are paired with a recording in another folder, such as %s", name,
                    moved);
    if (stray && placed > 0)
        log_warning("%s: %s answer%s left out, since --data has no such recording, such as %s", name,
                    with_commas(answers->count - placed).chars,
                    answers->count - placed == 1 ? " is" : "s are", stray);
    return placed > 0 || FAIL(error, "%s answers none of the recordings of --data; its first is %s", name,
                              stray ? stray : "missing");
}

const char **pair_answers(const Recordings *sources, int64_t source_count, Answers *answers, const char *name,
                          Error *error) {
    KeyIndex index = {0};
    struct {
        int32_t *items;
        int64_t count, capacity;
    } firsts = {0};
    for (const Recordings *source = sources; source < sources + source_count; source++)
        for (int64_t i = 0; i < source->count; i++) {
            const int32_t first = index_reference(&index, source, i, (int32_t)firsts.count);
            APPEND(&firsts, first);
        }
    bool *is_whole = NEW(bool, firsts.count);
    for (int64_t source = 0, number = 0; source < source_count; source++)
        for (int64_t i = 0; i < sources[source].count; i++)
            is_whole[number++] = !lists_segments(&sources[source]);
    join_segments(&index, is_whole, firsts.count, answers);
    free(is_whole);
    const char **texts = NEW(const char *, firsts.count);
    int *closeness = NEW(int, firsts.count);
    const bool ok = place_answers(&index, answers, texts, closeness, name, error);
    for (int64_t i = 0; i < firsts.count; i++)
        texts[i] = texts[firsts.items[i]];
    free(closeness);
    free(firsts.items);
    key_index_free(&index);
    if (!ok)
        free(texts);
    return ok ? texts : NULL;
}
