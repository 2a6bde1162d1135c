#include "src/recognition/clip_edges.h"

#include "base/alloc.h"
#include "base/key_index.h"

#include <math.h>

#define LOUD_SHARE 0.4 /* of a quiet frame, in a pause */

/* In seconds. */
#define LONGEST_CLOSURE 0.16 /* a word may be quiet for this long, as before the burst of a p */
#define LONGEST_TAIL 0.8     /* and sound for this long beyond its outermost token */
#define REAL_PAUSE 0.5
#define SHORTEST_CLIP 1.0 /* from the first token to the last */
#define CLOSE_NEIGHBOUR 1.5

/* Seconds of margin, for sounds that are too weak to stand out, such as f. Speech fades more slowly than it
 * starts. */
#define MARGIN_BEFORE 0.25
#define MARGIN_AFTER 0.4

/* An edge hides no such sound if it lies beyond the tokens, and rises so high within half the margin. */
enum { SHARP_EDGE = 20 /* dB */ };

/* For half of such edges. If all clips had the same margins, a model would learn that no word lies at an
 * edge, and would drop the first letters of clips that others have cut. */
#define SHORT_MARGIN_BEFORE 0.08
#define SHORT_MARGIN_AFTER 0.22

static int64_t frames_in(Contour contour, double seconds) {
    return llround(seconds / contour.frame_seconds);
}

double loud_seconds(Contour contour, Range gap) {
    int64_t frames = 0;
    for (int64_t frame = gap.begin; frame < gap.end; frame++)
        frames += !is_quiet(contour.loudness[frame]);
    return (double)frames * contour.frame_seconds;
}

double pause_seconds(Contour contour, Range gap) {
    return (double)(gap.end - gap.begin) * contour.frame_seconds -
           (1 - LOUD_SHARE) * loud_seconds(contour, gap);
}

/* ---- Edges ---- */

static bool is_sharp(Contour contour, int64_t edge, int64_t inward, int64_t frames) {
    for (int64_t frame = edge; frames-- > 0 && frame >= 0 && frame < contour.frames; frame += inward)
        if (contour.loudness[frame] >= SHARP_EDGE)
            return true;
    return false;
}

/* How many of `available` frames belong to a word, going from `first` in the `direction` +1 or −1. */
static int64_t reach_of_word(Contour contour, int64_t first, int64_t direction, int64_t available) {
    const int64_t closure = frames_in(contour, LONGEST_CLOSURE),
                  longest = min64(frames_in(contour, LONGEST_TAIL), available);
    int64_t sound = 0;
    for (int64_t i = 0; i < longest && i - sound <= closure; i++)
        if (!is_quiet(contour.loudness[first + direction * i]))
            sound = i + 1;
    const int64_t edge = first + direction * (sound - 1);
    double margin = direction > 0 ? MARGIN_AFTER : MARGIN_BEFORE;
    if (sound > 1 && is_sharp(contour, edge, -direction, frames_in(contour, margin / 2)) &&
        extend_key(0, (uint64_t)edge) % 2)
        margin = direction > 0 ? SHORT_MARGIN_AFTER : SHORT_MARGIN_BEFORE;
    return min64(sound + frames_in(contour, margin), available);
}

/* In the longest stretch that is quiet, or else as weak as any. The two margins share it. */
static int64_t quietest_point(Contour contour, Range gap) {
    Loudness least = UINT8_MAX;
    for (int64_t frame = gap.begin; frame < gap.end; frame++)
        least = contour.loudness[frame] < least ? contour.loudness[frame] : least;
    Range longest = {gap.begin, gap.begin};
    for (int64_t frame = gap.begin, begin = frame; frame < gap.end; frame++)
        if (contour.loudness[frame] > least && !is_quiet(contour.loudness[frame]))
            begin = frame + 1;
        else if (frame + 1 - begin > longest.end - longest.begin)
            longest = (Range){begin, frame + 1};
    const double share = MARGIN_AFTER / (MARGIN_AFTER + MARGIN_BEFORE);
    return longest.begin + (int64_t)(share * (double)(longest.end - longest.begin));
}

/* The part of a gap that lies in neither of the clips beside it. Both work it out alike, so they cannot
 * overlap. */
static Range left_out(Contour contour, Range gap) {
    const int64_t size = gap.end - gap.begin;
    const int64_t tail = gap.begin > 0 ? reach_of_word(contour, gap.begin, 1, size) : 0,
                  head = gap.end < contour.frames ? reach_of_word(contour, gap.end - 1, -1, size) : 0;
    if (tail + head <= size)
        return (Range){gap.begin + tail, gap.end - head};
    const int64_t cut = quietest_point(contour, gap);
    return (Range){min64(gap.begin + tail, cut), max64(gap.end - head, cut)};
}

/* ---- Runs of words ---- */

typedef struct {
    Contour contour;
    const Range *words;
    Range run, room;
} Speech;

/* `word` may be the end of the run. */
static Range gap_before(const Speech *speech, int64_t word) {
    return (Range){word > speech->run.begin ? speech->words[word - 1].end : speech->room.begin,
                   word < speech->run.end ? speech->words[word].begin : speech->room.end};
}

static double pause_before(const Speech *speech, int64_t word) {
    return pause_seconds(speech->contour, gap_before(speech, word));
}

static double seconds_of(const Speech *speech, int64_t first, int64_t end) {
    return (double)(speech->words[end - 1].end - speech->words[first].begin) * speech->contour.frame_seconds;
}

static SpokenClip clip_of(const Speech *speech, int64_t first, int64_t end) {
    return (SpokenClip){{left_out(speech->contour, gap_before(speech, first)).end,
                         left_out(speech->contour, gap_before(speech, end)).begin},
                        {first, end}};
}

/* Where the clip that starts with `first` ends: with the run if it can, or else at the longest pause in
 * reach. One that would leave a scrap counts for less. */
static int64_t best_end(const Speech *speech, int64_t first, int64_t longest_frames) {
    const int64_t limit = clip_of(speech, first, first + 1).frames.begin + longest_frames;
    int64_t best = first + 1;
    double best_worth = -1;
    for (int64_t end = first + 1; left_out(speech->contour, gap_before(speech, end)).begin <= limit; end++) {
        if (end == speech->run.end)
            return end;
        const double shorter = fmin(seconds_of(speech, first, end), seconds_of(speech, end, speech->run.end)),
                     worth = pause_before(speech, end) * fmin(shorter / SHORTEST_CLIP, 1);
        best = worth >= best_worth ? end : best;
        best_worth = fmax(worth, best_worth);
    }
    return best;
}

void add_clips(SpokenClips *clips, Contour contour, const Range *words, Range run, Range room,
               int64_t longest_frames) {
    const Speech speech = {contour, words, run, room};
    for (int64_t first = run.begin, end; first < run.end; first = end) {
        end = best_end(&speech, first, longest_frames);
        APPEND(clips, clip_of(&speech, first, end));
    }
}

/* ---- A whole recording ---- */

static int64_t next_pause(const Speech *speech, int64_t first) {
    int64_t end = first + 1;
    while (end < speech->run.end && pause_before(speech, end) < REAL_PAUSE)
        end++;
    return end;
}

/* Whether the stretches [first, middle) and [middle, end) make one clip. A scrap takes its closer neighbour.
 */
static bool are_joined(const Speech *speech, int64_t first, int64_t middle, int64_t end) {
    const double pause = pause_before(speech, middle);
    const bool is_closer = end == speech->run.end || pause <= pause_before(speech, end);
    return pause < CLOSE_NEIGHBOUR && (seconds_of(speech, first, middle) < SHORTEST_CLIP ||
                                       (seconds_of(speech, middle, end) < SHORTEST_CLIP && is_closer));
}

SpokenClips clips_of_speech(Contour contour, const Range *words, int64_t count, int64_t longest_frames) {
    const Speech all = {contour, words, {0, count}, {0, contour.frames}};
    SpokenClips clips = {0};
    for (int64_t first = 0, end; first < count; first = end) {
        end = next_pause(&all, first);
        while (end < count && are_joined(&all, first, end, next_pause(&all, end)))
            end = next_pause(&all, end);
        add_clips(&clips, contour, words, (Range){first, end},
                  (Range){gap_before(&all, first).begin, gap_before(&all, end).end}, longest_frames);
    }
    return clips;
}
