#include "data/sources/unused_columns.h"

#include "base/numbers.h"
#include "data/sources/field_values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { WATCHED_FILES = 2048 };

#define TIME_ADVICE "Name the columns of a segment \"start\" and \"end\", or start_ms and end_ms"
#define CHANNEL_ADVICE "To pick a channel of the audio, write 0, 1 and so on, or A or B, under \"channel\""

/* Such as 1.5, 0:02, 1500ms, 1.5-2.5 or [1.5, 2.5]; but not a date, or a clock's count of seconds. */
static bool could_be_position(const char *text) {
    const char *number = text + strspn(text, "[( "),
               *rest = number + strspn(number, "0123456789.,:;->])_ ms");
    const bool is_date = strspn(number, "0123456789") == 4 && number[4] == '-' && strchr(number + 5, '-');
    return isdigit((unsigned char)number[*number == '.']) && !*rest && !is_date &&
           strspn(number, "0123456789") < 10;
}

static void suspect(Suspect *suspect, const char *name, int64_t line) {
    if (suspect->line == 0) {
        snprintf(suspect->name.chars, sizeof suspect->name, "%s", name);
        suspect->line = line;
    }
}

void suspect_channel(UnusedColumns *unused, const char *name, int64_t line) {
    suspect(&unused->channel, name, line);
}

static bool marks_whole_segment(const Columns *columns) {
    return has_column(columns, FIELD_START) &&
           (has_column(columns, FIELD_END) || has_column(columns, FIELD_DURATION));
}

void find_unused_columns(UnusedColumns *unused, Header header, const Columns *columns) {
    unused->count = 0;
    for (int64_t i = 0; i < header.count; i++) {
        const Likeness likeness =
            field_at(columns, i) == FIELD_COUNT ? column_looks_like(header.names[i]) : LIKE_AN_ID;
        const bool is_settled =
            likeness == LIKE_A_CHANNEL ? has_column(columns, FIELD_CHANNEL) : marks_whole_segment(columns);
        if (likeness != LIKE_AN_ID && !is_settled)
            APPEND(unused, (UnusedColumn){i, likeness});
    }
}

static const char *value_in(Header values, UnusedColumn unused) {
    return unused.column < values.count ? values.names[unused.column] : "";
}

/* One number under "seconds" is a length, but two such numbers may be a segment. */
static void watch_names(UnusedColumns *unused, Header header, Header values, int64_t line) {
    const char *other_time = NULL;
    uint8_t channel;
    for (const UnusedColumn *item = unused->items; item < unused->items + unused->count; item++) {
        const char *name = header.names[item->column], *value = value_in(values, *item);
        if (item->likeness == LIKE_A_CHANNEL && parse_channel(value, &channel))
            suspect(&unused->channel, name, line);
        if ((item->likeness != LIKE_A_BOUND && item->likeness != LIKE_A_TIME) || !could_be_position(value))
            continue;
        const bool is_pair = other_time || strpbrk(value, "[(-");
        if ((item->likeness == LIKE_A_BOUND || is_pair) && strpbrk(value, "123456789"))
            suspect(&unused->time, other_time ? other_time : name, line);
        other_time = name;
    }
}

/* Clips that were cut out of a recording often keep their times in it. */
static void keep_span(UnusedColumns *unused, Header values) {
    double bounds[2], *bound = bounds;
    bool is_clock;
    for (int64_t i = 0; i < unused->count && bound < bounds + COUNT_OF(bounds); i++)
        if (unused->items[i].likeness == LIKE_A_BOUND || unused->items[i].likeness == LIKE_A_TIME)
            bound += parse_time(value_in(values, unused->items[i]), bound, &is_clock);
    if (bound == bounds + COUNT_OF(bounds))
        unused->spans[unused->rows] = bounds[1] - bounds[0];
}

/* Other transcripts alone prove nothing, since a recording may have several. */
static void watch_repeats(UnusedColumns *unused, Header header, Header values, ListedFile entry) {
    const uint64_t key = XXH3_64bits_withSeed(entry.name, strlen(entry.name),
                                              extend_key((uint64_t)entry.member.offset, entry.channel));
    const int32_t known = key_index_find(&unused->files, key);
    if (known == NOT_INDEXED && unused->files.count == WATCHED_FILES)
        return;
    if (!unused->values) {
        unused->values = json_array();
        unused->differing = json_object();
    }
    if (known == NOT_INDEXED) {
        *key_index_entry(&unused->files, key) = (int32_t)json_array_size(unused->values);
        json_array_append_new(unused->values, json_object());
    }
    json_t *first = json_array_get(unused->values, (size_t)key_index_find(&unused->files, key));
    bool differs = false;
    uint8_t channel;
    for (const UnusedColumn *item = unused->items; item < unused->items + unused->count; item++) {
        const char *name = header.names[item->column], *value = value_in(values, *item);
        const char *before = json_string_value(json_object_get(first, name));
        if (!could_be_position(value) && !parse_channel(value, &channel))
            continue;
        if (known == NOT_INDEXED) {
            json_object_set_new_nocheck(first, name, json_string_nocheck(value));
        } else if (!before || strcmp(before, value) != 0) {
            json_object_set_new_nocheck(unused->differing, name, json_null());
            differs = true;
        }
    }
    unused->watched_rows++;
    if (differs && unused->differing_rows++ == 0)
        unused->first_differing_line = entry.place.line;
}

void watch_row(UnusedColumns *unused, Header header, const Columns *columns, Header values,
               ListedFile entry) {
    if (unused->rows < SAMPLED_FILES)
        keep_span(unused, values);
    unused->rows++;
    if (unused->count == 0)
        return;
    watch_names(unused, header, values, entry.place.line);
    if (!has_column(columns, FIELD_START))
        watch_repeats(unused, header, values, entry);
}

/* Of a sample of the files. */
typedef struct {
    int64_t count, as_long_as_stated, with_channels;
} Sample;

static Sample sample_files(const Listing *listing) {
    const double rounding = 0.5; /* to whole seconds */
    Sample sample = {0};
    for (int64_t part = 0, parts = min64(listing->count, SAMPLED_FILES); part < parts; part++) {
        const int64_t index = share_of(listing->count, part, parts).begin;
        AudioFacts facts;
        if (!measure_file(listing, index, &facts))
            continue;
        const double stated =
            (double)listing->lengths[index] / (listing->in_frames ? facts.rate : SAMPLE_RATE);
        sample.count++;
        sample.as_long_as_stated += stated > 0 && fabs(stated - seconds_of_file(facts)) <= rounding;
        sample.with_channels += facts.channels > 1;
    }
    return sample;
}

static bool spans_fill_their_files(const UnusedColumns *unused, const Listing *listing) {
    int64_t count = 0, filling = 0;
    AudioFacts facts;
    for (int64_t i = 0; i < min64(listing->count, SAMPLED_FILES); i++)
        if (measure_file(listing, i, &facts)) {
            const double span = unused->spans[i];
            count++;
            filling += span > 0 && (fills_file(span, facts) || fills_file(span / 1000, facts));
        }
    return count > 0 && filling == count;
}

static bool refuse_repeats(const UnusedColumns *unused, const Listing *listing, Error *error) {
    Text names = {0};
    const char *name;
    const json_t *nothing;
    json_object_foreach (unused->differing, name, nothing)
        text_append(&names, "%s\"%.40s\"", names.length ? ", " : "", name);
    error_set(error,
              "%s:%" PRId64 ": the file comes again with other values under %.400s, so the rows may mean "
              "parts of it. " TIME_ADVICE ". " CHANNEL_ADVICE
              ". If the rows mean whole files, remove those columns",
              listing->manifests.items[0], unused->first_differing_line, names.chars);
    free(names.chars);
    return false;
}

static bool refuse_suspect(const Listing *listing, Suspect suspect, const char *likeness, const char *advice,
                           Error *error) {
    return FAIL(error,
                "%s:%" PRId64
                ": \"%s\" looks like %s, but is not understood. %s. If it means something else, "
                "rename or remove it",
                listing->manifests.items[0], suspect.line, suspect.name.chars, likeness, advice);
}

/* Lengths that agree with the files prove that the rows mean all of them, and one channel leaves no choice.
 */
bool check_unused_columns(const UnusedColumns *unused, const Listing *listing, Error *error) {
    const bool repeats = is_common(unused->differing_rows, unused->watched_rows);
    if (!repeats && !unused->time.line && !unused->channel.line)
        return true;
    const Sample sample = sample_files(listing);
    const bool are_whole =
        (sample.count > 0 && !is_common(sample.count - sample.as_long_as_stated, sample.count)) ||
        spans_fill_their_files(unused, listing);
    if (repeats && (!are_whole || sample.with_channels > 0))
        return refuse_repeats(unused, listing, error);
    if (unused->time.line && !are_whole)
        return refuse_suspect(listing, unused->time, "a time", TIME_ADVICE, error);
    return !unused->channel.line || sample.with_channels == 0 ||
           refuse_suspect(listing, unused->channel, "a channel", CHANNEL_ADVICE, error);
}

void unused_columns_free(UnusedColumns *unused) {
    free(unused->items);
    key_index_free(&unused->files);
    json_decref(unused->values);
    json_decref(unused->differing);
}
