#include "base/meter.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <stdlib.h>

Meter meter_start(const char *doing, int64_t total, const char *things) {
    const double now = clock_seconds();
    return (Meter){doing, things, total, now, now};
}

void meter_show(Meter *meter, int64_t done) {
    const bool live = log_live_width() > 0;
    const double now = clock_seconds(), spent = now - meter->start_time;
    if (done == 0 || now - meter->shown_time < (live ? 0.2 : 5 + spent / 10))
        return;
    meter->shown_time = now;
    char *line = format_string("%s: %s of %s %s, %s left", meter->doing, with_commas(done).chars,
                               with_commas(meter->total).chars, meter->things,
                               as_duration(spent * (double)(meter->total - done) / (double)done).chars);
    if (live)
        log_live_line(line);
    else
        log_info("%s", line);
    free(line);
}

void meter_stop(void) {
    log_live_line("");
}
