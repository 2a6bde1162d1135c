#include "src/eval/clip_table.h"

#include "base/files.h"
#include "data/sources/media_names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

double rounded_figure(double figure) {
    return isfinite(figure) ? round(figure * 1e4) / 1e4 : 0;
}

static bool check_name(const char *path, Error *error) {
    return (!has_audio_extension(path) && !has_extension(path, "eaf") && !has_extension(path, "gz")) ||
           FAIL(error,
                "%s is of a kind that is not written; name a .tsv, .jsonl, .srt, .vtt or .TextGrid file",
                path);
}

bool clip_table_open(ClipTable *table, const char *path, ClipColumns columns, const Corpus *corpus,
                     const Request *request, Error *error) {
    *table = (ClipTable){.columns = columns, .is_json = has_extension(path, "jsonl")};
    if (!check_name(path, error) || !growing_output_open(&table->output, path, request->overwrite, error))
        return false;
    for (const Recordings *source = corpus->recordings; source < corpus->recordings + corpus->count; source++)
        table->has_channels |= source->listing.channels || source->listing.usual_channel;
    Text *lines = &table->output.file.unwritten;
    if (request->settings.data.encoding[0]) /* so that it can be read beside the tables in that encoding */
        text_append(lines, UTF8_MARK);
    if (!table->is_json)
        text_append(lines, "path\tstart\tend\ttext\t%s%s%s\n", columns.figure,
                    table->has_channels ? "\tchannel" : "", columns.has_lines ? "\tline" : "");
    return true;
}

static void append_field(Text *line, const char *text) {
    const bool is_quoted = *text == '"' || strpbrk(text, "\t\r\n");
    text_put(line, "\"", is_quoted);
    for (; *text; text++)
        text_put(line, is_quoted && *text == '"' ? "\"\"" : text, is_quoted && *text == '"' ? 2 : 1);
    text_append(line, is_quoted ? "\"\t" : "\t");
}

/* Exact to the sample, and never with three decimals, which could be thousands. */
static void append_seconds(Text *line, int64_t samples) {
    text_append(line, "%.*f", samples % (SAMPLE_RATE / 100) == 0 ? 2 : 7, (double)samples / SAMPLE_RATE);
}

static void append_tsv(ClipTable *table, const char *path, int channel, ClipRow row) {
    Text *line = &table->output.file.unwritten;
    const int64_t times[] = {row.samples.begin, row.samples.end};
    append_field(line, path);
    for (int64_t i = 0; i < COUNT_OF(times); i++) {
        if (row.samples.begin < row.samples.end)
            append_seconds(line, times[i]);
        text_append(line, "\t");
    }
    append_field(line, row.text);
    text_append(line, "%.4f", rounded_figure(row.figure));
    if (table->has_channels)
        text_append(line, channel >= 0 ? "\t%d" : "\t", channel);
    if (table->columns.has_lines)
        text_append(line, "\t%" PRId64, row.line);
    text_append(line, "\n");
}

static void append_json(ClipTable *table, json_t *path, int channel, ClipRow row) {
    const bool has_place = row.samples.begin < row.samples.end;
    char *line =
        json_line(json_pack("{s:O, s:o*, s:o*, s:o, s:f, s:o*, s:o*, s:O*}", "path", path, "start",
                            has_place ? json_real((double)row.samples.begin / SAMPLE_RATE) : NULL, "end",
                            has_place ? json_real((double)row.samples.end / SAMPLE_RATE) : NULL, "text",
                            json_text(row.text), table->columns.figure, rounded_figure(row.figure), "channel",
                            channel >= 0 ? json_integer(channel) : NULL, "line",
                            table->columns.has_lines ? json_integer(row.line) : NULL, "words", row.words));
    text_append(&table->output.file.unwritten, "%s", line);
    free(line);
}

void clip_table_add(ClipTable *table, const Recordings *recordings, int64_t index, ClipRow row) {
    char *absolute = path_absolute(recording_path(recordings, index).chars);
    json_t *path = json_text(absolute);
    const int channel = channel_to_read(&recordings->listing, listing_entry(&recordings->listing, index)) - 1;
    if (table->is_json)
        append_json(table, path, channel, row);
    else
        append_tsv(table, json_string_value(path), channel, row);
    json_decref(path);
    free(absolute);
}
