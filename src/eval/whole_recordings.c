#include "src/eval/whole_recordings.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/meter.h"
#include "dist/world.h"

#include <omp.h>
#include <stdlib.h>

/* A file's segments follow one another, and only the first is measured. */
static void settle_lengths(Recordings *recordings) {
    const Range share = share_of(recordings->count, world().rank, world().size);
    AudioFacts *own = NEW(AudioFacts, share.end - share.begin);
    Meter meter = meter_start("indexing", recordings->count, "recordings");
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = share.begin; i < share.end; i++) {
        Measurement measurement = {0};
        if (i == 0 || !in_same_file(recordings, i - 1, i))
            measure_recording(recordings, i, (Measurements){0}, &measurement);
        own[i - share.begin] = measurement.facts;
        if (omp_get_thread_num() == 0)
            meter_show(&meter, (i - share.begin) * world().size);
    }
    meter_stop();
    world_meet();
    int64_t count;
    AudioFacts *all = world_concatenate(own, share.end - share.begin, sizeof *own, &count);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && in_same_file(recordings, i - 1, i))
            all[i] = all[i - 1];
        settle_recording(recordings, i, all[i]);
    }
    free(all);
    free(own);
}

bool settle_whole_recordings(Recordings *recordings, const char *source, int64_t min_samples, Error *error) {
    const uint64_t own = recordings_fingerprint(recordings);
    uint64_t leaders = own;
    world_broadcast(&leaders, sizeof leaders);
    if (!world_agree(own == leaders || FAIL(error, "%s is not the same here as for rank 0", source), error))
        return false;
    settle_lengths(recordings);
    for (int64_t i = 0; i < recordings->count; i++)
        if (recordings->lengths[i] >= 0 && recordings->lengths[i] < min_samples)
            recordings->lengths[i] = -(int64_t)AUDIO_TOO_SHORT;
    const FileTally tally = tally_files(recordings, 1);
    const bool any = tally.by_problem[AUDIO_OK] > 0;
    warn_of_skipped(recordings, 1, any ? NULL : "");
    char *causes = describe_tally(&tally);
    error_set(error, "%s has no usable audio: %s", source, causes);
    free(causes);
    return any;
}

bool open_whole_recordings(Corpus *corpus, const char *sources, int64_t min_samples, Error *error) {
    const StringList paths = split_sources(sources);
    *corpus = (Corpus){NEW(Recordings, paths.count), paths.count, paths, short_names(&paths)};
    bool ok = paths.count > 0 || FAIL(error, "\"%s\" names no audio", sources);
    for (int64_t i = 0; ok && i < paths.count; i++)
        ok = world_agree(list_source(paths.items[i], &corpus->recordings[i], error), error) &&
             settle_whole_recordings(&corpus->recordings[i], paths.items[i], min_samples, error);
    return ok;
}

int64_t count_skipped(const Recordings *recordings, int64_t sets, const char *source) {
    const FileTally tally = tally_files(recordings, sets);
    char *causes = describe_tally(&tally);
    if (tally.skipped > 0)
        log_note("skipped %s file%s of %s: %s", with_commas(tally.skipped).chars, plural(tally.skipped),
                 source, causes);
    free(causes);
    return tally.skipped;
}
