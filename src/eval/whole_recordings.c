#include "src/eval/whole_recordings.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"

#include <stdlib.h>

bool settle_whole_recordings(Recordings *recordings, const char *source, int64_t min_samples, Error *error) {
    if (!index_exactly(recordings, source, error))
        return false;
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
