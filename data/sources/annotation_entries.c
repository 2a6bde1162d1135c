#include "data/sources/annotation_entries.h"

#include "base/log.h"
#include "data/sources/annotation_files.h"
#include "data/sources/file_facts.h"
#include "data/sources/segments.h"

#include <inttypes.h>
#include <stdlib.h>

#define LINGERING 5.0 /* seconds for which a subtitle may stay on the screen after the sound has ended */

static bool measure_medium(Medium medium, AudioFacts *facts) {
    return measure_file(&(Listing){"", &medium.path}, 0, facts) && !facts->is_cut;
}

/* Praat can keep the times of a part that it cuts from a recording, but the part's audio file cannot. */
static double origin_in(Medium medium, const Annotations *annotations) {
    AudioFacts facts;
    const bool is_of_part = annotations->start != 0 && measure_medium(medium, &facts) &&
                            fills_file(annotations->end - annotations->start, facts) &&
                            !fills_file(annotations->end, facts);
    return is_of_part ? -annotations->start : medium.origin;
}

static void add_texts(Listing *part, Tier all, Medium medium) {
    for (int64_t i = 0; i < all.count; i++)
        listing_add(part, (ListedFile){medium.path, .label = all.items[i].text});
}

static void add_whole_text(Listing *part, Tier all, Medium medium) {
    Text text = {0};
    for (int64_t i = 0; i < all.count; i++)
        text_append(&text, "%s%s", i ? "\n" : "", all.items[i].text);
    listing_add(part, (ListedFile){medium.path, .label = text.chars, .channel = medium.channel});
    free(text.chars);
}

static bool add_segments(Listing *part, Tier all, Medium medium, LabelRequest request, Error *error) {
    const char *file = part->manifests.items[0];
    AudioFacts facts;
    const double last = is_subtitle_file(file) && reads_audio(request) && measure_medium(medium, &facts)
                            ? seconds_of_file(facts)
                            : INFINITY;
    part->lengths_cut = part->marks_segments = true;
    int64_t untimed = 0, first_untimed = 0;
    for (const Interval *interval = all.items; interval < all.items + all.count; interval++) {
        double start = interval->start + medium.origin, end = interval->end + medium.origin;
        if (isnan(end)) {
            first_untimed = untimed++ == 0 ? interval->line : first_untimed;
            continue;
        }
        if (start < 0 || end < start || end > MAX_SECONDS) {
            return FAIL(error, "%s:%" PRId64 ": no segment can run from %.3f to %.3f s", file, interval->line,
                        start, end);
        }
        end = start < last && end < last + LINGERING ? fmin(end, last) : end;
        listing_add(part,
                    (ListedFile){medium.path, samples_in(start), samples_in(fmax(end - start, EMPTY_SEGMENT)),
                                 .label = wants_labels(request) ? interval->text : NULL,
                                 .channel = medium.channel, .place.line = (uint32_t)interval->line});
    }
    if (untimed > 0)
        log_warning("%s:%" PRId64 ": the annotation has no times; %s such annotation%s left out", file,
                    first_untimed, with_commas(untimed).chars, untimed == 1 ? " is" : "s are");
    return true;
}

bool add_annotation_entries(Listing *listing, const char *file, const Annotations *annotations, Medium medium,
                            LabelRequest request, Error *error) {
    Listing part = {copy_string("/"), .form = is_subtitle_file(file) ? "subtitles" : "tiers"};
    string_list_take(&part.manifests, copy_string(file));
    for (int64_t i = 0; i < annotations->tiers.count; i++)
        if (annotations->tiers.items[i].name)
            explain_column(&part, annotations->tiers.items[i].name, "label");
    const Tier all = all_intervals(annotations);
    medium.origin = origin_in(medium, annotations);
    bool ok = true;
    if (request.only_text)
        add_texts(&part, all, medium);
    else if (request.whole_texts)
        add_whole_text(&part, all, medium);
    else
        ok = add_segments(&part, all, medium, request, error);
    ok = ok && merge_listing(listing, &part, error);
    free(all.items);
    listing_free(&part);
    return ok;
}
