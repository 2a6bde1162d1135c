#include "src/alignment/alignment.h"

#include "src/alignment/trust.h"
#include "src/recognition/clip_edges.h"

#include <stdlib.h>

/* What the path makes of a word. */
typedef struct {
    bool is_spoken; /* even so, none of its letters may have been heard */
    bool follows_gap, follows_untexted;
    Range steps, heard;
} Placement;

typedef struct {
    Transcript transcript;
    Hearing hearing;
    Path path;
    Placement *words;
    Contour contour;
    int64_t longest_frames;
    AlignedLines rows;
} Aligner;

static bool is_empty(Range range) {
    return range.begin >= range.end;
}

static void extend(Range *range, Range later) {
    if (!is_empty(later))
        *range = (Range){is_empty(*range) ? later.begin : range->begin, later.end};
}

/* The first search tells how well the model hears this recording, and whether lines end in pauses. */
static Path best_path(const Transcript *transcript, const Hearing *hearing) {
    const Anchors anchors = find_anchors(transcript, hearing);
    const Odds usual = odds_from(&USUAL_MISHEARINGS, hearing);
    Path path = find_path(transcript, hearing, &anchors, &usual);
    const Mishearings counts = count_mishearings(transcript, hearing, &path);
    free(path.items);
    const Odds learnt = odds_from(&counts, hearing);
    path = find_path(transcript, hearing, &anchors, &learnt);
    free(anchors.items);
    return path;
}

/* The caller frees them. */
static Placement *place_words(const Transcript *transcript, const Hearing *hearing, const Path *path) {
    Placement *words = NEW(Placement, transcript->words.count + 1);
    bool is_after_untexted = false;
    for (int64_t i = 0; i < path->count; i++) {
        const Step step = path->items[i];
        const Written *written = &transcript->items[step.written];
        Placement *word = &words[written->word];
        const bool takes_heard = step.kind == STEP_PAIR || step.kind == STEP_INSERTION,
                   takes_written = step.kind == STEP_PAIR || step.kind == STEP_DELETION,
                   hears_letter = takes_heard && hearing->items[step.heard].kind == HEARD_LETTER;
        is_after_untexted |= step.kind == STEP_UNTEXTED;
        word->follows_gap |= step.kind == STEP_PAIR && is_break(written->kind);
        if (hears_letter)
            extend(&word->heard, (Range){step.heard, step.heard + 1});
        if (hears_letter || (takes_written && !is_break(written->kind))) {
            extend(&word->steps, (Range){i, i + 1});
            word->is_spoken |= takes_written;
            word->follows_untexted |= is_after_untexted;
            is_after_untexted = false;
        }
    }
    return words;
}

static bool was_heard(const Placement *word) {
    return word->is_spoken && !is_empty(word->heard);
}

static Range heard_of(const Aligner *aligner, Range words) {
    Range heard = {0};
    for (int64_t i = words.begin; i < words.end; i++)
        if (was_heard(&aligner->words[i]))
            extend(&heard, aligner->words[i].heard);
    return heard;
}

static Range frames_of(const Aligner *aligner, Range heard) {
    return (Range){aligner->hearing.items[heard.begin].frames.begin,
                   aligner->hearing.items[heard.end - 1].frames.end};
}

/* From the letter before to the letter after. */
static Range room_around(const Aligner *aligner, Range heard) {
    const Heard *before = &aligner->hearing.items[heard.begin - 1],
                *after = &aligner->hearing.items[heard.end];
    return (Range){before->kind == HEARD_LETTER ? before->frames.end : before->frames.begin,
                   after->kind == HEARD_LETTER ? after->frames.begin : after->frames.end};
}

static void add_row(Aligner *aligner, const TranscriptLine *line, Range words, Range frames) {
    Range steps = {0};
    bool lacks_words = false;
    for (const Placement *word = aligner->words + words.begin; word < aligner->words + words.end; word++) {
        extend(&steps, word->steps);
        lacks_words |= !word->is_spoken;
    }
    const double score = is_empty(frames) ? 0
                                          : score_steps(&aligner->transcript, &aligner->hearing,
                                                        &aligner->path, steps, lacks_words);
    APPEND(&aligner->rows,
           (AlignedLine){copy_words(&aligner->transcript, line, words), line->number, frames, score});
}

/* A row for each clip of these words. */
static void add_rows(Aligner *aligner, const TranscriptLine *line, Range words) {
    const Range heard = heard_of(aligner, words);
    if (is_empty(heard)) {
        add_row(aligner, line, words, heard);
        return;
    }
    Range *frames = NEW(Range, words.end - words.begin);
    int64_t *heard_words = NEW(int64_t, words.end - words.begin), count = 0;
    for (int64_t i = words.begin; i < words.end; i++)
        if (was_heard(&aligner->words[i])) {
            frames[count] = frames_of(aligner, aligner->words[i].heard);
            heard_words[count++] = i;
        }
    SpokenClips clips = {0};
    add_clips(&clips, aligner->contour, frames, (Range){0, count}, room_around(aligner, heard),
              aligner->longest_frames);
    for (int64_t i = 0, first = words.begin, end; i < clips.count; i++, first = end) {
        const int64_t next = clips.items[i].words.end;
        end = next < count ? heard_words[next] : words.end;
        /* A word that was not heard goes to its own side of the gap. */
        while (next < count && end - 1 > heard_words[next - 1] && !aligner->words[end].follows_gap)
            end--;
        add_row(aligner, line, (Range){first, end}, clips.items[i].frames);
    }
    free(clips.items);
    free(heard_words);
    free(frames);
}

/* A line that has to be split anyway is first parted at its detours, so that they spoil no more than they
 * must. */
static void add_line(Aligner *aligner, const TranscriptLine *line) {
    const Range heard = heard_of(aligner, line->words),
                frames = is_empty(heard) ? heard : frames_of(aligner, heard);
    const bool is_long = frames.end - frames.begin > aligner->longest_frames;
    int64_t first = line->words.begin;
    for (int64_t i = first + 1; is_long && i < line->words.end; i++) {
        const Placement *word = &aligner->words[i];
        if (word->is_spoken != word[-1].is_spoken || word->follows_untexted) {
            add_rows(aligner, line, (Range){first, i});
            first = i;
        }
    }
    add_rows(aligner, line, (Range){first, line->words.end});
}

AlignedLines align_text(const Alphabet *alphabet, const char *text, const Choices *choices, Contour contour,
                        int64_t longest_frames) {
    Aligner aligner = {transcript_of(alphabet, text), .contour = contour, .longest_frames = longest_frames};
    aligner.hearing = hearing_of(alphabet, &aligner.transcript, choices, contour);
    aligner.path = best_path(&aligner.transcript, &aligner.hearing);
    aligner.words = place_words(&aligner.transcript, &aligner.hearing, &aligner.path);
    for (int64_t i = 0; i < aligner.transcript.lines.count; i++)
        add_line(&aligner, &aligner.transcript.lines.items[i]);
    free(aligner.words);
    free(aligner.path.items);
    hearing_free(&aligner.hearing);
    transcript_free(&aligner.transcript);
    return aligner.rows;
}

void aligned_lines_free(AlignedLines *lines) {
    for (int64_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (AlignedLines){0};
}
