#include "src/eval/answers.h"

#include "base/alloc.h"
#include "base/escapes.h"
#include "base/files.h"
#include "data/sources/columns.h"
#include "data/sources/media_names.h"
#include "data/sources/source.h"
#include "dist/world.h"
#include "src/corpus/index.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_SECONDS = 3600000 };

void answers_free(Answers *answers) {
    for (int64_t i = 0; i < answers->count; i++) {
        free(answers->items[i].path);
        free(answers->items[i].text);
    }
    free(answers->items);
    free(answers->unused_columns);
    *answers = (Answers){0};
}

bool list_recordings(const char *source, LabelRequest labels, ChannelChoice channel, Recordings *recordings,
                     Error *error) {
    Listing listing;
    const bool ok = world_agree(list_source(source, labels, &listing, error), error);
    *recordings = recordings_create(listing);
    if (!ok || !((listing.in_frames && listing.starts) || channel == EACH_CHANNEL))
        return ok;
    recordings_free(recordings);
    return index_source(source, (IndexOptions){labels, channel}, recordings, NULL, error);
}

/* Cuts MARK and a number off the end of the path. */
static bool take_suffix(char *path, char mark, double most, double *number) {
    char *suffix = strrchr(path, mark);
    double value;
    if (!suffix || !parse_real(suffix + 1, &value) || value < 0 || value > most)
        return false;
    *suffix = '\0';
    *number = value;
    return true;
}

/* PATH[#CHANNEL][@SECONDS], a tab and the text. A line of --words starts with a tab. */
static bool take_plain_line(char *line, Answers *answers) {
    char *text = strchrnul(line, '\t');
    if (text == line)
        return true;
    if (*text)
        *text++ = '\0';
    double seconds = 0, channel = -1;
    take_suffix(line, '@', MOST_SECONDS, &seconds);
    take_suffix(line, '#', MAX_CHANNELS, &channel);
    if (strchr(text, '\t') || (answers->count == 0 && !has_audio_extension(line)))
        return false;
    APPEND(answers, (Answer){copy_string(unescape_bytes(line)), copy_string(unescape_bytes(text)),
                             llround(seconds * SAMPLE_RATE), (int)channel});
    return true;
}

/* The lines of --tune and of the error rates have no path. Other programs' lines have other keys. */
static bool take_json_line(const char *line, Answers *answers) {
    json_t *json = json_loads(line, 0, NULL), *ignored;
    const char *path, *text;
    double seconds = 0;
    int channel = -1;
    const bool is_answer =
        json_unpack(json, "{s:s, s:s, s?F, s?i, s?o, s?o, s?o, s?o, s?o !}", "path", &path, "text", &text,
                    "offset", &seconds, "channel", &channel, "reference", &ignored, "word_errors", &ignored,
                    "words", &ignored, "end", &ignored, "confidence", &ignored) == 0 &&
        seconds >= 0 && seconds <= MOST_SECONDS;
    if (is_answer)
        APPEND(answers,
               (Answer){from_json_text(path), copy_string(text), llround(seconds * SAMPLE_RATE), channel});
    const bool ok = is_answer || (!json_object_get(json, "path") &&
                                  (json_object_get(json, "wer") || json_object_get(json, "tune")));
    json_decref(json);
    return ok;
}

/* Returns the number of the first line that transcribe would not have printed, or 0. */
static int64_t take_own_lines(char *text, Answers *answers) {
    char *line;
    for (int64_t number = 1; (line = next_line(&text)); number++)
        if (line[strspn(line, " \t")] &&
            !(*line == '{' ? take_json_line(line, answers) : take_plain_line(line, answers)))
            return number;
    return 0;
}

/* The listing's column with a name that only answers have, or NULL. The caller frees it. */
static char *column_of_answers(const Listing *listing) {
    const char *name;
    const json_t *meaning;
    json_object_foreach (listing->columns, name, meaning)
        if (is_name_of_answers(name))
            return copy_string(name);
    return NULL;
}

static char *unused_columns_of(const Listing *listing) {
    Text names = {0};
    const char *name;
    const json_t *meaning;
    json_object_foreach (listing->columns, name, meaning)
        if (strcmp(json_string_value(meaning), meaning_of(FIELD_COUNT, UNIT_UNSTATED).chars) == 0)
            text_append(&names, "%s\"%.40s\"", names.length ? ", " : "", name);
    return names.chars;
}

/* A line of JSON that lacks the answer must not get its reference instead, so the column is then named. */
static bool read_table(const char *path, const char *column, Answers *answers, Error *error) {
    Recordings table;
    bool ok = list_recordings(path, (LabelRequest){LABELS_ANSWERS, column}, CHANNEL_MIX, &table, error);
    char *found = ok && !column ? column_of_answers(&table.listing) : NULL;
    if (found) {
        recordings_free(&table);
        ok = list_recordings(path, (LabelRequest){LABELS_ANSWERS, found}, CHANNEL_MIX, &table, error);
    } else if (ok && !column) {
        answers->unused_columns = unused_columns_of(&table.listing);
    }
    free(found);
    for (int64_t i = 0; ok && i < table.count; i++)
        if (has_label(listing_entry(&table.listing, i)))
            APPEND(answers, (Answer){copy_string(recording_path(&table, i).chars),
                                     copy_string(table.listing.labels.items[i]), recording_start(&table, i),
                                     recording_channel(&table, i)});
    recordings_free(&table);
    return ok;
}

bool read_answers(const char *path, const char *column, Answers *answers, Error *error) {
    if (is_surely_a_source(path))
        return read_table(path, column, answers, error);
    char *text = read_text(path, DATA_TEXT, MAX_MANIFEST_BYTES, error);
    const int64_t other_line = text ? take_own_lines(text, answers) : 0;
    const bool is_read = world_agree(text != NULL, error);
    free(text);
    if (!is_read || other_line == 0)
        return is_read && (answers->count > 0 || FAIL(error, "%s has no transcripts", path));
    const bool began_as_own = answers->count > 1;
    answers_free(answers);
    if (is_regular_file(path) && read_table(path, column, answers, error))
        return true;
    return (began_as_own || !is_regular_file(path)) &&
           FAIL(error, "%s:%" PRId64 ": expected a path and its text, as `w2v-eval transcribe` prints them",
                path, other_line);
}
