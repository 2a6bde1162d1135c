/* What was said in labelled recordings, as their source has it. */
#pragma once

#include "data/sampling/clips.h"
#include "src/spelling/scripts.h"

/* NULL if it has none. An empty one says that nothing was said. */
const char *written_transcript(const Recordings *recordings, int64_t recording);

static inline const char *clip_transcript(const ClipList *clips, int64_t index) {
    return written_transcript(recordings_of(clips, clips->items[index]), clips->items[index].recording);
}

/* It has a transcript, but no audio that can be used. In a score, all its words are deleted. */
bool is_unheard(const Recordings *recordings, int64_t recording);

/* Of the transcripts of some clips, or of all those in so many sources. */
ScriptSurvey survey_clips(const ClipList *clips);
ScriptSurvey survey_sources(const Recordings *recordings, int64_t corpora);

/* A clip's recording as one number, for a Tally; and back to its name. */
int64_t place_of_clip(Clip clip);
Phrase describe_place(const ClipList *clips, int64_t place);

/* A hash of the transcripts as they are written, each with its clip, in any order. 0 without labels. */
uint64_t transcripts_fingerprint(const ClipList *clips);

/* A hash of the clips' names, lengths and transcripts, in any order; never 0. A checkpoint with no record of
 * its split knows its validation set by this. */
uint64_t clips_fingerprint(const ClipList *clips);

/* The same with their files' signatures in place of the names, so that a move or a new name leaves it alone.
 */
uint64_t audio_fingerprint(const ClipList *clips);

/* For telling that files were replaced. Either is 0 if it cannot be known. */
typedef struct {
    uint64_t signatures; /* of all the clips' files */
    uint64_t digests;    /* of a few, which are read for it */
} Contents;

Contents contents_of(const ClipList *clips);
