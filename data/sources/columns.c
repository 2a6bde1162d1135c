#include "data/sources/columns.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Lists of names have the best first, and end with NULL. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define USUAL_PATH_NAMES                                                                                 \
    "audio_filepath", "wav", "path", "audio_path", "wav_filename", "file_path", "filepath", "file_name", \
        "filename", "audio", "file"

/* A name in one spelling: "Start Time (ms)" and "startTimeMs" are "start_time_ms". */
static Label plain_name(const char *name) {
    Label plain = {""};
    size_t length = 0;
    unsigned char before = '\0';
    for (const unsigned char *c = (const unsigned char *)name; *c && length + 2 < sizeof plain;
         before = *c++) {
        if (*c < 0x80 && !isalnum(*c))
            continue;
        if (length > 0 && ((before < 0x80 && !isalnum(before)) || (islower(before) && isupper(*c))))
            plain.chars[length++] = '_';
        plain.chars[length++] = (char)tolower(*c);
    }
    return plain;
}

static bool is_among(const char *word, const char *const *names) {
    while (*names && strcmp(word, *names) != 0)
        names++;
    return *names != NULL;
}

static bool cut_suffix(Label *name, const char *const *suffixes) {
    const size_t length = strlen(name->chars);
    for (; *suffixes; suffixes++)
        if (length > strlen(*suffixes) && strcmp(name->chars + length - strlen(*suffixes), *suffixes) == 0) {
            name->chars[length - strlen(*suffixes)] = '\0';
            return true;
        }
    return false;
}

/* "start_time_in_ms" is a start in milliseconds. */
typedef struct {
    Label stem;
    TimeUnit unit;
} TimeName;

static TimeName time_name(const char *name) {
    TimeName time = {plain_name(name)};
    const bool is_praats = is_among(time.stem.chars, NAMES("tmin", "tmax", "xmin", "xmax"));
    if (is_praats || cut_suffix(&time.stem, NAMES("_s", "_sec", "_secs", "_second", "_seconds")))
        time.unit = UNIT_SECONDS;
    else if (cut_suffix(&time.stem, NAMES("_ms", "_msec", "_millis", "_milliseconds")))
        time.unit = UNIT_MILLISECONDS;
    else if (cut_suffix(&time.stem, NAMES("_sample", "_samples")))
        time.unit = UNIT_SAMPLES;
    cut_suffix(&time.stem, NAMES("_in"));
    cut_suffix(&time.stem, NAMES("_time", "time"));
    return time;
}

typedef enum { AS_WRITTEN, IN_ANY_CASE, IN_ANY_SPELLING, WITH_ANY_UNIT } Spelling;

static bool is_named(const char *name, const char *wanted, Spelling spelling) {
    if (spelling <= IN_ANY_CASE)
        return (spelling == AS_WRITTEN ? strcmp(name, wanted) : strcasecmp(name, wanted)) == 0;
    return tolower((unsigned char)*name) == *wanted &&
           strcmp(spelling == WITH_ANY_UNIT ? time_name(name).stem.chars : plain_name(name).chars, wanted) ==
               0;
}

static int64_t find(Header header, const char *const *names, Spelling spelling) {
    for (; *names; names++)
        for (int64_t i = 0; i < header.count; i++)
            if (is_named(header.names[i], *names, spelling))
                return i;
    return NO_COLUMN;
}

int64_t path_column_named(Header header) {
    return find(
        header,
        NAMES("audio_filepath", "audio_filename", USUAL_PATH_NAMES, "audio_file", "wav_path", "wav_file"),
        IN_ANY_SPELLING);
}

bool is_usual_path_heading(const char *field) {
    return find((Header){&field, 1}, NAMES(USUAL_PATH_NAMES), IN_ANY_CASE) != NO_COLUMN;
}

Columns no_columns(void) {
    Columns columns = {0};
    for (Field field = 0; field < FIELD_COUNT; field++)
        columns.at[field] = NO_COLUMN;
    return columns;
}

static bool find_speechbrain_segments(Header header, Columns *columns) {
    const int64_t start = find(header, NAMES("start"), IN_ANY_CASE),
                  stop = find(header, NAMES("stop"), IN_ANY_CASE);
    if (start == NO_COLUMN || stop == NO_COLUMN)
        return false;
    columns->at[FIELD_START] = start;
    columns->at[FIELD_END] = stop;
    columns->convention = CONVENTION_SPEECHBRAIN;
    return true;
}

static void find_segments(Header header, Columns *columns) {
    int64_t *at = columns->at;
    at[FIELD_DURATION] = find(header, NAMES("duration", "dur"), WITH_ANY_UNIT);
    if (find_speechbrain_segments(header, columns))
        return;
    const int64_t offset = find(header, NAMES("offset"), WITH_ANY_UNIT),
                  onset = find(header, NAMES("onset"), WITH_ANY_UNIT),
                  start = find(header, NAMES("start", "begin", "onset", "tmin", "xmin"), WITH_ANY_UNIT),
                  end = find(header, NAMES("end", "stop", "tmax", "xmax"), WITH_ANY_UNIT);
    if (onset != NO_COLUMN && offset != NO_COLUMN) { /* as in tables of sound events */
        at[FIELD_START] = onset;
        at[FIELD_END] = offset;
    } else if (offset != NO_COLUMN) {
        at[FIELD_START] = offset;
        at[FIELD_END] = start == NO_COLUMN && at[FIELD_DURATION] == NO_COLUMN ? end : NO_COLUMN;
        if (at[FIELD_END] == NO_COLUMN && is_named(header.names[offset], "offset", IN_ANY_CASE))
            columns->convention = CONVENTION_NEMO;
    } else if (start != NO_COLUMN) {
        at[FIELD_START] = start;
        at[FIELD_END] = end;
    }
}

/* A start and an end share their unit. A duration beside a start in milliseconds or samples may well be in
 * seconds, so its unit stays open. */
static void find_units(Header header, Columns *columns) {
    TimeUnit *unit = columns->unit;
    for (Field field = FIELD_START; field <= FIELD_DURATION; field++)
        if (has_column(columns, field))
            unit[field] = time_name(header.names[columns->at[field]]).unit;
    if (!unit[FIELD_START])
        unit[FIELD_START] = columns->convention == CONVENTION_NEMO ? UNIT_SECONDS : unit[FIELD_END];
    if (!unit[FIELD_END])
        unit[FIELD_END] = unit[FIELD_START];
    if (!unit[FIELD_DURATION] && (!has_column(columns, FIELD_START) || unit[FIELD_START] == UNIT_SECONDS))
        unit[FIELD_DURATION] = UNIT_SECONDS;
    if (unit[FIELD_DURATION] == UNIT_SAMPLES && !has_column(columns, FIELD_START))
        columns->at[FIELD_DURATION] = NO_COLUMN;
}

Columns choose_columns(Header header, LabelRequest request) {
    Columns columns = no_columns();
    int64_t *at = columns.at;
    at[FIELD_PATH] = path_column_named(header);
    const LabelNames labels = label_names(request);
    at[FIELD_LABEL] = find(header, labels.items, IN_ANY_CASE);
    find_segments(header, &columns);
    find_units(header, &columns);
    at[FIELD_CHANNEL] = find(header, NAMES("channel", "channel_selector"), IN_ANY_SPELLING);
    if (at[FIELD_CHANNEL] == at[FIELD_LABEL]) /* a probe may be asked to tell the channels apart */
        at[FIELD_CHANNEL] = NO_COLUMN;
    if (header.is_json) {
        at[FIELD_SHARD] = find(header, NAMES("shard_id"), AS_WRITTEN);
        columns.duration_cuts =
            find(header, NAMES("audio_filepath", "audio_filename"), IN_ANY_CASE) != NO_COLUMN;
    } else if (!has_column(&columns, FIELD_START)) {
        at[FIELD_SAMPLES] = find(header, NAMES("num_samples", "samples"), IN_ANY_CASE);
    }
    return columns;
}

Field field_at(const Columns *columns, int64_t column) {
    Field field = 0;
    while (field < FIELD_COUNT && columns->at[field] != column)
        field++;
    return field;
}

Phrase meaning_of(Field field, TimeUnit unit) {
    static const char *const FIELDS[] = {"path",    "start", "end",   "duration", "length in samples",
                                         "channel", "shard", "label", "not used"};
    static const char *const UNITS[] = {"", " in seconds", " in milliseconds", " in samples"};
    return phrase("%s%s", FIELDS[field], field >= FIELD_START && field <= FIELD_DURATION ? UNITS[unit] : "");
}

static bool has_word(Label name, const char *const *words) {
    for (char *rest = name.chars, *word; (word = strsep(&rest, "_"));)
        if (is_among(word, words))
            return true;
    return false;
}

Likeness column_looks_like(const char *name) {
    const Label plain = plain_name(name);
    const TimeName time = time_name(name);
    if (has_word(plain, NAMES("channel", "chan", "ch")) || is_among(plain.chars, NAMES("side", "track")))
        return has_word(plain, NAMES("count", "n", "nb", "num")) ? LIKE_NOTHING : LIKE_A_CHANNEL;
    if (!*plain.chars || has_word(plain, NAMES("id", "idx", "index", "key", "unnamed", "uid", "uttid")))
        return LIKE_AN_ID;
    if (is_among(time.stem.chars,
                 NAMES("from", "to", "until", "t0", "t1", "t2", "st", "et", "time_from", "time_to")) ||
        has_word(plain, NAMES("start", "starts", "beg", "begin", "onset", "offset", "end", "ends", "stop",
                              "finish", "starttime", "endtime", "tstart", "tend", "stime", "etime", "tmin",
                              "tmax", "xmin", "xmax")))
        return LIKE_A_BOUND;
    return time.unit || has_word(plain, NAMES("time", "times", "timestamp", "timestamps", "ms", "sec",
                                              "seconds", "segment", "segments", "span", "interval"))
               ? LIKE_A_TIME
               : LIKE_NOTHING;
}
