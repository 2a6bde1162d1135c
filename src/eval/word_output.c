#include "src/eval/word_output.h"

#include "base/durable.h"
#include "base/escapes.h"
#include "base/files.h"
#include "dist/world.h"
#include "src/eval/output_names.h"
#include "src/recognition/subtitles.h"

#include <math.h>
#include <stdlib.h>

#define EXTENSION "srt"

json_t *words_json(const TimedWords *words) {
    const double places = 1e4;
    json_t *list = json_array();
    for (int64_t i = 0; i < words->count; i++) {
        const TimedWord *word = &words->items[i];
        json_array_append_new(list, json_pack("{s:o, s:f, s:f, s:f}", "word", json_text(word->text), "start",
                                              word->start, "end", word->end, "confidence",
                                              round(word->confidence * places) / places));
    }
    return list;
}

void append_word_lines(Text *lines, const json_t *words) {
    for (size_t i = 0; i < json_array_size(words); i++) {
        const json_t *word = json_array_get(words, i);
        text_append(lines, "\t");
        append_visible(lines, json_string_value(json_object_get(word, "word")), "");
        text_append(lines, "\t%.2f\t%.2f\t%.2f\n", json_number_value(json_object_get(word, "start")),
                    json_number_value(json_object_get(word, "end")),
                    json_number_value(json_object_get(word, "confidence")));
    }
}

static bool is_one_file(const char *out) {
    return has_extension(out, EXTENSION) && !is_folder(out);
}

bool prepare_subtitles(const char *out, Corpus *corpus, Error *error) {
    if (!is_one_file(out))
        return check_output_names(corpus, EXTENSION, error) && world_agree(make_folders(out, error), error);
    int64_t count = 0;
    for (int64_t source = 0; source < corpus->count; source++)
        count += usable_count(&corpus->recordings[source]);
    if (count > 1)
        return FAIL(error, "--srt %s is one file, but there are %s recordings; name a folder", out,
                    with_commas(count).chars);
    return world_agree(make_folders_for(out, error), error);
}

bool write_subtitles(const char *out, const Corpus *corpus, int64_t source, int64_t index,
                     const TimedWords *words, Error *error) {
    const Recordings *recordings = &corpus->recordings[source];
    const PathText below = in_folder(out, output_name(corpus, source, index, EXTENSION).chars);
    const char *path = is_one_file(out) ? out : below.chars;
    const double end =
        (double)(recording_start(recordings, index) + recordings->lengths[index]) / SAMPLE_RATE;
    char *text = subtitles_of(words, end);
    const bool ok = make_folders_for(path, error) && write_text_file(path, text, error);
    free(text);
    return ok;
}
