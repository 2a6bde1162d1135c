/* The job of a recogniser: it hears each recording in parts, and gives it to the leader whole. */
#pragma once

#include "src/jobs/job.h"
#include "src/recognition/contour.h"
#include "src/search/beam_search.h"

typedef struct {
    int64_t source, recording;
    bool has_failed; /* so it is skipped, and has nothing that was heard */
    bool ends_task;  /* so it is time to write */
    int64_t samples;
    FrameClock clock;
    Contour contour;
    Emissions emissions;
    Choices choices; /* in place of those; each frame of a long pause is a blank */
} HeardRecording;

/* The last frame goes to the recording's end. */
Range samples_in_file(const HeardRecording *heard, Range frames);

typedef struct {
    const char *doing;
    const Vocabulary *vocabulary;
    const SearchSettings *search; /* or NULL, to decode greedily, from a queue of BEST_TOKENS */
    int64_t threads;
    double least_log_probability; /* if it is not 0, the choices are wanted */

    /* For the leader. The journal is optional. */
    Journal *journal;
    bool (*take)(void *context, const HeardRecording *heard, Error *error);
    void *context;

    double search_seconds; /* of this rank's processor time, afterwards */
} Listening;

/* Collective. */
bool listen_to_tasks(Tasks *tasks, Listening *listening, Error *error);
