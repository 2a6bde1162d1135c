#include "src/eval/answers.h"

#include "base/alloc.h"
#include "base/files.h"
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
    *answers = (Answers){0};
}

bool list_recordings(const char *source, LabelRequest labels, Recordings *recordings, Error *error) {
    Listing listing;
    const bool ok = world_agree(list_source(source, labels, &listing, error), error);
    *recordings = recordings_create(listing);
    if (!ok || !listing.in_frames || !listing.starts)
        return ok;
    recordings_free(recordings);
    return index_source(source, (IndexOptions){labels, CHANNEL_MIX}, recordings, NULL, error);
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
    APPEND(answers,
           (Answer){copy_string(line), copy_string(text), llround(seconds * SAMPLE_RATE), (int)channel});
    return true;
}

/* The lines of --tune and of the error rates have no path. Other programs' lines have other keys. */
static bool take_json_line(const char *line, Answers *answers) {
    json_t *json = json_loads(line, 0, NULL), *ignored;
    const char *path, *text;
    double seconds = 0;
    int channel = -1;
    const bool is_answer = json_unpack(json, "{s:s, s:s, s?F, s?i, s?o, s?o, s?o !}", "path", &path, "text",
                                       &text, "offset", &seconds, "channel", &channel, "reference", &ignored,
                                       "word_errors", &ignored, "words", &ignored) == 0 &&
                           seconds >= 0 && seconds <= MOST_SECONDS;
    if (is_answer)
        APPEND(answers,
               (Answer){copy_string(path), copy_string(text), llround(seconds * SAMPLE_RATE), channel});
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

static bool read_table(const char *path, Answers *answers, Error *error) {
    Recordings table;
    const bool ok = list_recordings(path, (LabelRequest){LABELS_ANSWERS}, &table, error);
    for (int64_t i = 0; ok && i < table.count; i++)
        if (has_label(listing_entry(&table.listing, i)))
            APPEND(answers, (Answer){copy_string(recording_path(&table, i).chars),
                                     copy_string(table.listing.labels.items[i]), recording_start(&table, i),
                                     recording_channel(&table, i)});
    recordings_free(&table);
    return ok;
}

bool read_answers(const char *path, Answers *answers, Error *error) {
    if (is_surely_a_source(path))
        return read_table(path, answers, error);
    char *text = read_text(path, DATA_TEXT, MAX_MANIFEST_BYTES, error);
    const int64_t other_line = text ? take_own_lines(text, answers) : 0;
    const bool is_read = world_agree(text != NULL, error);
    free(text);
    if (!is_read || other_line == 0)
        return is_read && (answers->count > 0 || FAIL(error, "%s has no transcripts", path));
    const bool began_as_own = answers->count > 1;
    answers_free(answers);
    if (is_regular_file(path) && read_table(path, answers, error))
        return true;
    return (began_as_own || !is_regular_file(path)) &&
           FAIL(error, "%s:%" PRId64 ": expected a path and its text, as `w2v-eval transcribe` prints them",
                path, other_line);
}
