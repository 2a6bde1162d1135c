/* The parts of recordings that can be heard apart, and the reading of their audio. A part is a whole
 * recording, unless that is long and is cut at pauses. It is then about two minutes of it. */
#pragma once

#include "data/batch.h"
#include "src/engine/inference.h"

typedef struct {
    int64_t source, recording;
    Range frames;     /* an end inside the recording moves to a pause nearby */
    bool starts_pack; /* so what comes before it has no effect on rounding */
} Part;

/* Start from {0}; free `items` when done. */
typedef struct {
    Part *items;
    int64_t count, capacity;
} Parts;

/* Of those of a source's recordings that are in use. */
void add_parts(Parts *parts, const Inference *inference, const Recordings *sources, int64_t source,
               Range recordings);

/* Audio that has been read for the model. */
typedef struct {
    Window window;        /* all of it */
    Windows windows;      /* whose waves follow one another */
    AudioProblem problem; /* with AUDIO_DAMAGED, it has its windows all the same */

    /* If it is cut at pauses. */
    int64_t *origins;   /* the windows count the frames that remain, and these are the recording's */
    Loudness *loudness; /* of the frames that it keeps, with the whole of its pauses */
} Excerpt;

void excerpt_free(Excerpt *excerpt);

static inline int64_t origin_of(const Excerpt *excerpt, int64_t frame) {
    return excerpt->origins ? excerpt->origins[frame] : frame;
}

/* Both fill the batch's wave, and may run on any thread. The second cuts at pauses. */
Excerpt read_window(const Inference *inference, const Recordings *recordings, int64_t index, Window window,
                    HostBatch *batch);
Excerpt read_part(const Inference *inference, const Recordings *recordings, const Part *part,
                  HostBatch *batch);

/* The samples of some of a recording's frames. Those of all the frames are all its samples. */
Range samples_of(const ModelConfig *config, int64_t length, Range frames);
