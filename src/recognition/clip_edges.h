/* Where to cut a recording, so that each clip begins and ends in a pause and has the whole of its words.
 *
 * `words` are the frames of each word, from its first token to its last, in order. Tokens are short spikes,
 * so the sound begins earlier and ends later. */
#pragma once

#include "base/numbers.h"
#include "src/recognition/contour.h"

typedef struct {
    Range frames;
    Range words;
} SpokenClip;

/* Start from {0}; free `items` when done. */
typedef struct {
    SpokenClip *items;
    int64_t count, capacity;
} SpokenClips;

/* Of the frames between two tokens. In a pause, the loud ones count for less: they may be a word's last
 * sound, or music. */
double loud_seconds(Contour contour, Range gap);
double pause_seconds(Contour contour, Range gap);

/* Appends a clip of the words in `run`, or several that part at the best pauses if it would be over
 * `longest_frames`. `room` is from the last token of the speech before to the first of the speech after, or
 * to the recording's ends. The clips of neighbouring runs never overlap. A single word is never parted. */
void add_clips(SpokenClips *clips, Contour contour, const Range *words, Range run, Range room,
               int64_t longest_frames);

/* A clip for each stretch of speech between pauses. One that is too short to learn from joins a neighbour, if
 * that is close. */
SpokenClips clips_of_speech(Contour contour, const Range *words, int64_t count, int64_t longest_frames);
