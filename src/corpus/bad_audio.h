/* All that is done about audio that cannot be used: it is counted, named, listed and, past a share, refused.
 * A header shows some problems at the start, and their files are skipped. Others show only on decoding. */
#pragma once

#include "base/json.h"
#include "data/batch.h"
#include "src/corpus/skipped_list.h"

typedef struct {
    int64_t by_problem[AUDIO_PROBLEM_COUNT]; /* [AUDIO_OK] is those that are not skipped */
    int64_t skipped;
} ProblemTally;

/* Such as "204 too short, 1 not audio". */
Phrase describe_tally(const ProblemTally *tally);

/* ---- Files. With `corpora`, they are those of so many sources. ---- */

ProblemTally tally_files(const Recordings *recordings, int64_t corpora);

/* Warns of each skipped file. Of a cause with many, it names a few and points to `full_list`, unless that is
 * NULL. */
void warn_of_skipped(const Recordings *recordings, int64_t corpora, const char *full_list);

/* Returns how many are skipped, and sums up the causes if any is. */
int64_t count_skipped(const Recordings *recordings, int64_t corpora, const char *source);

/* Adds a skipped_line() for each. */
void list_skipped_files(StringList *lines, const Recordings *recordings, int64_t corpora);

/* For clips. Fails if nothing is usable or too much is bad, and sums up the causes. */
bool check_bad_share(const Recordings *recordings, const char *source, double max_bad_fraction,
                     double min_seconds, Error *error);

/* For whole recordings. Warns of each skipped file, and fails if nothing is usable. */
bool check_any_usable(const Recordings *recordings, const char *source, Error *error);

/* Collective. Warns of the recordings that any rank failed to decode, and skips them on every rank. Fails if
 * one met an outage. */
bool skip_undecodable(Recordings *recordings, const BadList *own, Error *error);
void skip_undecodable_file(Recordings *recordings, BadClip bad); /* the same for one, on this rank */

/* ---- Clips. Each is reported once for the whole job. ---- */

typedef struct {
    const ClipList *clips;
    SkippedList *list;     /* optional: the leader adds each to it */
    uint8_t *problems;     /* of each clip, as reported */
    bool *is_fresh;        /* for each clip */
    BadList fresh;         /* met by this rank since the last exchange */
    double *share_skipped; /* of each corpus's files, as bad from the start */
    ProblemTally tally;    /* of clips */
    ProblemTally *by_corpus;
    json_t *named;   /* has a key for each file that was warned of */
    bool met_outage; /* on any rank, up to the last exchange; check_storage() then says more */
} BadClips;

BadClips bad_clips_create(const ClipList *clips, SkippedList *list);
void bad_clips_destroy(BadClips *bad);

/* Also notes a clip that was out of reach, and has now been read. */
void bad_clip_note(BadClips *bad, BadClip met);
void bad_clips_note(BadClips *bad, const HostBatch *batch);

/* Collective: reports what the ranks have noted. */
void bad_clips_exchange(BadClips *bad);

/* Collective, in place of that: skips each recording that has a bad clip, or a transcript and no sound. A
 * long one that is damaged in places is only named. `recordings` are those of the clips. Returns how many
 * clips are silent. */
int64_t bad_clips_skip_recordings(BadClips *bad, Recordings *recordings);

/* Fails if, in any one corpus, the files skipped at the start and the damage found since come to more than
 * this share. `sources` are their paths. */
bool bad_clips_within(const BadClips *bad, const StringList *sources, double max_bad_fraction, Error *error);
