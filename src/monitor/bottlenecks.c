#include "src/monitor/bottlenecks.h"

#include "base/log.h"
#include "dist/world.h"

#include <inttypes.h>

static void name_slow_rank(const Bottlenecks *bottlenecks, double share) {
    const double slow_ratio = 1.15, *work = bottlenecks->work_seconds;
    int slowest = 0;
    double all = 0;
    for (int rank = 0; rank < world().size; rank++) {
        slowest = work[rank] > work[slowest] ? rank : slowest;
        all += work[rank];
    }
    const double ratio = work[slowest] / ((all - work[slowest]) / (world().size - 1));
    if (ratio > slow_ratio)
        log_warning("ranks wait %.0f%% of the time for the slowest: rank %d takes %.1f times as long as the "
                    "others. Look for another job on its cores or GPU, a throttled GPU, or a slow disk",
                    100 * share, slowest, ratio);
    else
        log_warning("ranks wait %.0f%% of the time for the slowest, which is a different one each time. More "
                    "micro-batches for each rank (data.batches_per_update), or less model.encoder_layerdrop, "
                    "would even that out",
                    100 * share);
}

void name_bottlenecks(Bottlenecks *bottlenecks, const Settings *settings, const Hardware *hardware) {
    const double seconds_to_judge = 2, dominant_share = 0.2;
    double total = 0;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        total += bottlenecks->phase_seconds[phase];
    for (int phase = 0; total >= seconds_to_judge && phase < PHASE_COUNT; phase++) {
        const double share = bottlenecks->phase_seconds[phase] / total;
        if (share < dominant_share || bottlenecks->named[phase])
            continue;
        bottlenecks->named[phase] = true;
        if (phase == PHASE_DATA_WAIT)
            log_warning("the loader is starved: training waits for audio %.0f%% of the time. Raise "
                        "data.workers (now %" PRId64
                        "), give each rank more cores, or keep the audio on a local disk as 16 kHz FLAC",
                        100 * share, hardware->workers);
        else if (phase == PHASE_ALL_REDUCE)
            log_warning("all-reduce takes %.0f%% of the time: an update is too small for this interconnect. "
                        "Use fewer ranks, a larger data.batches_per_update, or run.all_reduce_type=bf16",
                        100 * share);
        else if (phase == PHASE_RANK_WAIT && settings->data.batches_per_update % world().size == 0)
            name_slow_rank(bottlenecks, share); /* an uneven share was noted at the start */
    }
}
