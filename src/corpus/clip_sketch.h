/* A set of clips in little room: enough to tell, on a resume, whether it has gained or lost some. */
#pragma once

#include "base/json.h"
#include "data/sampling/clips.h"

enum { SKETCH_KEYS = 64 };

typedef struct {
    int64_t count;              /* of all the clips */
    uint64_t keys[SKETCH_KEYS]; /* the lowest of theirs, in rising order */
} ClipSketch;

/* Clips of low identity are held out, so these take the clips that are nearest to changing sides. */
ClipSketch sketch_of_training(const ClipList *clips);
ClipSketch sketch_of_validation(const ClipList *clips);

/* Whether it has clips that the other lacks. In a large set that is no larger than the other, a few such
 * clips may go unnoticed. */
bool has_clips_beyond(const ClipSketch *sketch, const ClipSketch *other);

json_t *sketch_json(const ClipSketch *sketch);
ClipSketch sketch_from_json(const json_t *json); /* of no clips, for NULL */
