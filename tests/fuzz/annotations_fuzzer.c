#include "base/encoding.h"
#include "base/log.h"
#include "data/sources/elan.h"
#include "data/sources/subtitles.h"
#include "data/sources/textgrid.h"
#include "tests/fuzz/input.h"

#include <math.h>
#include <stdlib.h>

static void check_intervals(const Annotations *annotations) {
    const Tier all = all_intervals(annotations);
    for (int64_t i = 0; i < all.count; i++) {
        const Interval interval = all.items[i];
        REQUIRE(isfinite(interval.start) && !isinf(interval.end) && interval.line > 0);
        REQUIRE(*interval.text && is_utf8(interval.text) && !strpbrk(interval.text, "\t\r\n"));
    }
    free(all.items);
}

/* Every parser gets every input. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    enum { ELAN, TEXTGRID, SUBRIP, WEBVTT, FORMS };
    log_configure((LogOptions){.silent = true});
    for (int form = 0; form < FORMS; form++) {
        char *text = memcpy(NEW(char, size + 1), bytes, size);
        Annotations annotations = {0};
        Error error;
        if (is_utf8(text) && (form == ELAN       ? parse_elan("a.eaf", text, &annotations, &error)
                              : form == TEXTGRID ? parse_textgrid("a.TextGrid", text, &annotations, &error)
                                                 : parse_subtitles(form == SUBRIP ? "a.srt" : "a.vtt", text,
                                                                   &annotations, &error))) {
            check_intervals(&annotations);
            choose_tiers(&annotations, size % 2 ? "t*" : NULL, &error);
        }
        annotations_free(&annotations);
        free(text);
    }
    return 0;
}
