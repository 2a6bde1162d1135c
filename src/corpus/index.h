/* Finds the length of every recording of a source. The leader lists it, and threads and ranks share the
 * headers. */
#pragma once

#include "base/json.h"
#include "base/meter.h"
#include "data/recordings/channel_choice.h"
#include "data/recordings/recordings.h"
#include "data/sources/forms.h"

/* What the headers said. */
typedef struct {
    json_t *counts; /* of files: {"rates": {"16000": 7, ...}, "formats": {...}, "channels": {...}} */
    int64_t opened; /* files, since the cache lacked them */
    bool sampled;   /* a manifest's lengths were trusted, so the counts are of a sample */
} Survey;

typedef struct {
    LabelRequest labels;
    ChannelChoice channel;
    int64_t min_samples;      /* anything shorter is skipped */
    const char *cache_folder; /* NULL for none */
    bool may_trust_lengths;   /* of a large manifest, rounded as they may be, if a sample bears them out */
} IndexOptions;

/* Collective: the leader's cache_read(), on every rank. The folder may be NULL. */
Measurements share_cache(const char *folder, const char *source);

typedef Measurement Measurer(void *context, int64_t index);

/* Collective: of as many items as the meter counts, which it stops. Each rank's threads take one run of them.
 */
Measurements measure_on_all_ranks(Meter meter, Measurer *measure, void *context);

/* Collective. Adds to the survey, if there is one. Free the recordings either way. */
bool index_source(const char *source, IndexOptions options, Recordings *recordings, Survey *survey,
                  Error *error);
