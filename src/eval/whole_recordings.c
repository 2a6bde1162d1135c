#include "src/eval/whole_recordings.h"

#include "base/log.h"

#include <stdlib.h>

bool open_whole_recordings(Corpus *corpus, const char *sources, const ModelConfig *config, Error *error) {
    const DataSettings data = {.min_seconds = (double)samples_for_frames(config, 1) / SAMPLE_RATE,
                               .max_seconds = 3600,
                               .max_bad_fraction = 1};
    if (!corpus_open(corpus, sources, &data, error))
        return false;
    clip_list_free(&corpus->clips);
    warn_of_skipped(corpus->recordings, corpus->count, NULL);
    return true;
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
