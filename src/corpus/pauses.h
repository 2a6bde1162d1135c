/* Clips that are mostly pause: the dry run's estimate of them, and data.min_speech. */
#pragma once

#include "base/json.h"
#include "data/sampling/clips.h"

/* Collective. Takes out the clips with less than this share of speech, and says how many. It decodes every
 * clip that the cache lacks; the folder may be NULL. Fails if one of the `sources` would be left with no
 * clip. */
bool leave_out_pauses(ClipList *clips, const StringList *sources, double min_speech, const char *cache_folder,
                      Error *error);

typedef struct {
    int64_t read, pauses; /* clips */
} PauseSample;

/* For one who decodes every clip anyway. The wave is not normalised. */
void sample_if_chosen(PauseSample *sample, const ClipList *clips, int64_t index, const float *wave);

/* Collective. A line for the dry run, from a sample of the clips, and the same in `json`. It decodes them
 * unless the ranks have their `own` parts of it. */
void report_pauses(const ClipList *clips, PauseSample own, json_t *json);
