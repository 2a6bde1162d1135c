#include "data/sources/rows.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/archives.h"
#include "data/sources/field_values.h"
#include "data/sources/manifest_paths.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *manifest_of(const RowReader *reader) {
    return reader->listing->manifests.items[0];
}

static const char *name_of(const RowReader *reader, Field field) {
    return reader->names.count > 0 && has_column(&reader->columns, field)
               ? reader->names.items[reader->columns.at[field]]
               : "";
}

/* ---- The header ---- */

static void explain_columns(const RowReader *reader) {
    const Columns *columns = &reader->columns;
    for (int64_t i = 0; i < reader->names.count; i++) {
        const Field field = field_at(columns, i);
        if (*reader->names.items[i])
            explain_column(reader->listing, reader->names.items[i],
                           meaning_of(field, field < FIELD_COUNT ? columns->unit[field] : 0).chars);
    }
}

/* Milliseconds become seconds at once. */
static TimeUnit kept_unit(TimeUnit unit) {
    return unit == UNIT_MILLISECONDS ? UNIT_SECONDS : unit;
}

static bool check_units(const RowReader *reader, Error *error) {
    const Columns *columns = &reader->columns;
    const Field bound = has_column(columns, FIELD_END) ? FIELD_END : FIELD_DURATION;
    const TimeUnit start = kept_unit(columns->unit[FIELD_START]), other = kept_unit(columns->unit[bound]);
    if (!has_column(columns, FIELD_START) || !has_column(columns, bound) || start == other ||
        (!start && columns->unit[bound] == UNIT_SECONDS))
        return true;
    return FAIL(error,
                "the units of \"%.40s\" and \"%.40s\" differ or are unclear; end both names in _seconds, "
                "_ms or _samples",
                name_of(reader, FIELD_START), name_of(reader, bound));
}

bool use_columns(RowReader *reader, Header header, Columns columns, Error *error) {
    string_list_free(&reader->names);
    for (int64_t i = 0; i < header.count; i++)
        string_list_take(&reader->names, copy_string(header.names[i]));
    reader->columns = columns;
    reader->is_json = header.is_json;
    reader->listing->marks_segments |= has_column(&columns, FIELD_START);
    reader->listing->lengths_cut |= has_column(&columns, FIELD_START) || columns.duration_cuts;
    reader->listing->in_frames = has_column(&columns, FIELD_SAMPLES);
    explain_columns(reader);
    if (reads_audio(reader->request))
        find_unused_columns(&reader->unused, header, &columns);
    return check_units(reader, error);
}

/* ---- Fields ---- */

static bool refuse_number(const RowReader *reader, Field field, const char *text, bool is_count,
                          Error *error) {
    const char *unit = is_count ? "samples" : "seconds";
    if (reader->is_json)
        return FAIL(error, "\"%.40s\" must be a number of %s", name_of(reader, field), unit);
    if (has_column(&reader->columns, FIELD_LABEL))
        return FAIL(error, "\"%.40s\" is not a number of %s", text, unit);
    return FAIL(error, "expected %s in column %d, not \"%.40s\"", is_count ? "a count of samples" : unit,
                (int)reader->columns.at[field] + 1, text);
}

/* NaN if it is missing, and infinite for the end −1, by which Kaldi means the file's. */
static bool read_number(RowReader *reader, Field field, const char *text, double *value, Error *error) {
    const TimeUnit unit = field == FIELD_SAMPLES ? UNIT_SAMPLES : reader->columns.unit[field];
    *value = NAN;
    if (is_missing(text))
        return true;
    int64_t count = 0;
    bool is_clock = false;
    const bool is_count = (unit == UNIT_SAMPLES || !unit) && parse_integer(text, &count);
    double number = (double)count;
    const bool is_number = is_count || (unit != UNIT_SAMPLES && parse_time(text, &number, &is_clock));
    if (is_number && field == FIELD_END && number == -1) {
        *value = INFINITY;
        return true;
    }
    number /= unit == UNIT_MILLISECONDS && !is_clock ? 1000 : 1;
    if (!is_number || number < 0 || number > (kept_unit(unit) == UNIT_SECONDS ? MAX_SECONDS : MAX_SAMPLES))
        return refuse_number(reader, field, text, unit == UNIT_SAMPLES, error);
    const bool only_checks = field == FIELD_DURATION && has_column(&reader->columns, FIELD_END);
    const bool is_fraction = !only_checks && !unit && !is_count;
    reader->segments.has_fractions |= is_fraction;
    reader->segments.has_sure_fractions |= is_fraction && !may_be_thousands(text);
    *value = number;
    return true;
}

/* A column that names no channel from its first value on may be something else, such as a broadcaster. */
static bool read_channel(RowReader *reader, const char *text, int64_t line, uint8_t *channel, Error *error) {
    if (reader->ignores_channels || is_missing(text) || strcmp(text, "average") == 0 /* NeMo's */ ||
        parse_channel(text, channel))
        return true;
    if (reader->listing->channels)
        return FAIL(error, "expected a channel (0, 1 and so on, or A or B), not \"%.40s\"", text);
    suspect_channel(&reader->unused, name_of(reader, FIELD_CHANNEL), line);
    explain_column(reader->listing, name_of(reader, FIELD_CHANNEL), meaning_of(FIELD_COUNT, 0).chars);
    reader->ignores_channels = true;
    return true;
}

/* ---- Rows ---- */

static bool keep_segment(RowReader *reader, Segment segment, Error *error) {
    Segments *segments = &reader->segments;
    const Columns *columns = &reader->columns;
    const TimeUnit unit = kept_unit(columns->unit[FIELD_START]);
    if (segments->count == 0) {
        segments->unit = unit;
        segments->convention = columns->convention;
        snprintf(segments->start_name.chars, sizeof segments->start_name, "%s", name_of(reader, FIELD_START));
        for (Field field = FIELD_START; field <= FIELD_DURATION; field++)
            if (!columns->unit[field] && has_column(columns, field) &&
                (field != FIELD_DURATION || !has_column(columns, FIELD_END)))
                reader->segment_names[field] = copy_string(name_of(reader, field));
    }
    if (unit != segments->unit || columns->convention != segments->convention)
        return FAIL(error, "earlier lines mark their segments in another way, with \"%s\"",
                    segments->start_name.chars);
    APPEND(segments, segment);
    return true;
}

static bool find_length(RowReader *reader, const double *value, int64_t line, double *length, Error *error) {
    const Columns *columns = &reader->columns;
    const double start = isnan(value[FIELD_START]) ? 0 : value[FIELD_START];
    *length = has_column(columns, FIELD_END) ? value[FIELD_END] - start : value[FIELD_DURATION];
    if (*length < 0)
        return FAIL(error, "\"%.40s\" is less than \"%.40s\"", name_of(reader, FIELD_END),
                    name_of(reader, FIELD_START));
    const bool lacks_start = isnan(value[FIELD_START]), lacks_end = isnan(*length),
               can_end = has_column(columns, FIELD_END) || has_column(columns, FIELD_DURATION);
    if (isfinite(*length))
        *length = fmax(*length, columns->convention ? 0 : EMPTY_SEGMENT);
    else
        *length = 0;
    if (columns->convention == CONVENTION_NEMO || lacks_start == lacks_end || (start == 0 && !can_end) ||
        !reads_audio(reader->request))
        return true;
    *length = EMPTY_SEGMENT;
    if (reader->half_segments++ == 0) {
        const Field lacking = lacks_start                      ? FIELD_START
                              : has_column(columns, FIELD_END) ? FIELD_END
                                                               : FIELD_DURATION;
        reader->first_half_segment =
            format_string("%s:%" PRId64 ": the segment has %s \"%.40s\"%s", manifest_of(reader), line,
                          can_end ? "no" : "its", name_of(reader, can_end ? lacking : FIELD_START),
                          can_end ? "" : ", but no column gives its end");
    }
    return true;
}

/* Which audio such a row means is not known. */
static bool check_half_segments(const RowReader *reader, Error *error) {
    static const char ADVICE[] =
        "Give each a start, and an \"end\" or a \"duration\"; an end of -1 is that of the file";
    if (is_common(reader->half_segments, reader->listing->count))
        return FAIL(error, "%s. %s", reader->first_half_segment, ADVICE);
    if (reader->half_segments > 0)
        log_warning("%s, so it is skipped as empty (%s in all). %s", reader->first_half_segment,
                    with_commas(reader->half_segments).chars, ADVICE);
    return true;
}

static bool read_segment(RowReader *reader, const double *value, ListedFile *entry, Error *error) {
    Segment segment = {reader->listing->count, isnan(value[FIELD_START]) ? 0 : value[FIELD_START]};
    if (!find_length(reader, value, entry->place.line, &segment.length, error))
        return false;
    if (reader->columns.convention == CONVENTION_NEMO) {
        entry->start = samples_in(segment.start);
        entry->length = samples_in(segment.length);
        reader->has_offsets = true;
        return true;
    }
    if (has_column(&reader->columns, FIELD_END) && !isnan(value[FIELD_DURATION]))
        segment.duration = value[FIELD_DURATION];
    return (segment.start == 0 && segment.length == 0) || keep_segment(reader, segment, error);
}

/* Labelled audio is always measured, so there a file's stated length may be anything. */
static bool read_position(RowReader *reader, const char *const *text, ListedFile *entry, Error *error) {
    const Columns *columns = &reader->columns;
    const bool is_segment = has_column(columns, FIELD_START);
    double value[FIELD_COUNT];
    for (Field field = FIELD_START; field <= FIELD_SAMPLES; field++) {
        const bool only_tells = field >= FIELD_DURATION &&
                                (has_column(columns, FIELD_END) || (has_column(columns, FIELD_LABEL) &&
                                                                    !is_segment && !columns->duration_cuts));
        if (!read_number(reader, field, text[field], &value[field], error) && !only_tells)
            return false;
    }
    if (is_segment)
        return read_segment(reader, value, entry, error);
    if (has_column(columns, FIELD_SAMPLES))
        entry->length = isnan(value[FIELD_SAMPLES]) ? 0 : (int64_t)value[FIELD_SAMPLES];
    else
        entry->length = isnan(value[FIELD_DURATION]) ? 0 : samples_in(value[FIELD_DURATION]);
    return true;
}

bool add_row(RowReader *reader, const char *const text[FIELD_COUNT], Header values, int64_t line,
             Error *error) {
    const bool is_labelled =
        reader->is_json ? wants_labels(reader->request) : has_column(&reader->columns, FIELD_LABEL);
    ListedFile entry = {text[FIELD_PATH], .label = is_labelled ? text[FIELD_LABEL] : NULL,
                        .place = {0, (uint32_t)line}};
    int64_t shard;
    if (parse_integer(text[FIELD_SHARD], &shard))
        entry.member = member_of_shard(shard);
    if (!read_position(reader, text, &entry, error) ||
        !read_channel(reader, text[FIELD_CHANNEL], line, &entry.channel, error))
        return false;
    const Header header = {(const char *const *)reader->names.items, reader->names.count};
    watch_row(&reader->unused, header, &reader->columns, values, entry);
    return add_written_entry(reader->listing, entry, error); /* last, since it may overwrite the row */
}

bool finish_rows(RowReader *reader, Error *error) {
    Listing *listing = reader->listing;
    Segments *segments = &reader->segments;
    const bool is_sure =
        locate_files(listing, 0, &reader->found_files, error) &&
        find_members(listing, reader->found_files, error) &&
        (!reads_audio(reader->request) || check_unused_columns(&reader->unused, listing, error)) &&
        check_half_segments(reader, error);
    if (!is_sure || !settle_segments(segments, listing, error))
        return false;
    if (reader->has_offsets && listing->in_frames)
        return FAIL(error,
                    "%s: some lines mark their segments in samples, with \"%s\", and others in seconds",
                    manifest_of(reader), segments->start_name.chars);
    for (Field field = FIELD_START; field <= FIELD_DURATION; field++)
        if (reader->segment_names[field])
            explain_column(listing, reader->segment_names[field],
                           meaning_of(segments->unit ? field : FIELD_COUNT, segments->unit).chars);
    return check_channels_count_from_zero(listing, error);
}

void row_reader_free(RowReader *reader) {
    string_list_free(&reader->names);
    free(reader->segments.items);
    free(reader->first_half_segment);
    unused_columns_free(&reader->unused);
    for (Field field = 0; field < FIELD_COUNT; field++)
        free(reader->segment_names[field]);
}
