#include "src/eval/destinations.h"

#include "base/log.h"
#include "dist/world.h"

#include <stdlib.h>
#include <xxhash.h>

static bool is_text_beside(const char *path, const Recordings *recordings) {
    for (int64_t i = 0; has_extension(path, "txt") && i < recordings->listing.labels.count; i++) {
        const Phrase audio = recording_path(recordings, i);
        const char *dot = strrchr(audio.chars, '.');
        if (is_same_file(path, phrase("%s.txt", audio.chars).chars) ||
            (dot && is_same_file(path, phrase("%.*s.txt", (int)(dot - audio.chars), audio.chars).chars)))
            return true;
    }
    return false;
}

bool check_is_no_input(const char *path, const Corpus *corpus, Error *error) {
    bool is_input = false;
    for (int64_t source = 0; path && is_regular_file(path) && source < corpus->count; source++) {
        const StringList *manifests = &corpus->recordings[source].listing.manifests;
        is_input |= is_same_file(path, corpus->paths.items[source]) ||
                    is_text_beside(path, &corpus->recordings[source]);
        for (int64_t i = 0; i < manifests->count; i++)
            is_input |= is_same_file(path, manifests->items[i]);
    }
    return !is_input || FAIL(error, "%s is the data itself; name another file to write", path);
}

static bool add_cue_files(Destinations *destinations, const char *path, Corpus *corpus,
                          const Request *request, Error *error) {
    return cue_files_open(&destinations->cue_files[destinations->cue_file_count++], path, corpus,
                          request->overwrite, error);
}

bool destinations_open(Destinations *destinations, const char *figure, Corpus *corpus, const Request *request,
                       Error *error) {
    const char *out = request->out;
    if (!check_is_no_input(out, corpus, error) || !check_is_no_input(request->srt, corpus, error))
        return false;
    const bool is_table = out && (cue_format_of(out) == NOT_CUES || is_folder(out));
    if (is_table && !clip_table_open(&destinations->tables[MAIN_TABLE], out, (ClipColumns){figure}, corpus,
                                     request, error))
        return false;
    return (!out || is_table || add_cue_files(destinations, out, corpus, request, error)) &&
           (!request->srt || add_cue_files(destinations, request->srt, corpus, request, error));
}

void destinations_close(Destinations *destinations) {
    journal_close(&destinations->journal, destinations->has_finished);
    for (int64_t i = 0; i < MAX_TABLES; i++)
        growing_output_close(&destinations->tables[i].output);
    for (int64_t i = 0; i < destinations->cue_file_count; i++)
        cue_files_close(&destinations->cue_files[i]);
}

uint64_t form_of_rows(const Request *request) {
    const double options[] = {request->segments,       request->words,
                              request->min_confidence, request->min_score,
                              request->max_seconds,    request->settings.data.encoding[0] != '\0'};
    return XXH3_64bits(options, sizeof options);
}

static uint64_t extend_key_by_path(uint64_t key, const char *path) {
    char *absolute = path_absolute(path);
    key = XXH3_64bits_withSeed(absolute, strlen(absolute), key);
    free(absolute);
    return key;
}

/* A table's paths are absolute, so they change when the data is moved. */
static uint64_t key_of_job(const Tasks *tasks) {
    const Corpus *corpus = tasks->corpus;
    uint64_t key = tasks->method;
    for (int64_t i = 0; i < corpus->count; i++)
        key = extend_key_by_path(extend_key_by_path(key, corpus->paths.items[i]),
                                 corpus->recordings[i].listing.root);
    return key;
}

static uint64_t recipe_of(const Tasks *tasks, uint64_t form) {
    const uint64_t key = key_of_tasks(tasks);
    return key && form ? extend_key(extend_key(key, key_of_job(tasks)), form) : NO_RECIPE;
}

static bool are_up_to_date(const Destinations *destinations, uint64_t recipe) {
    bool are = recipe != NO_RECIPE && destinations->cue_file_count == 0;
    for (const ClipTable *table = destinations->tables; are && table < destinations->tables + MAX_TABLES;
         table++)
        are = !is_open(table) || is_up_to_date(&table->output.outputs, table->output.outputs.path, recipe);
    return are;
}

/* NULL if there are none. */
static const Outputs *main_outputs(const Destinations *destinations) {
    if (is_open(&destinations->tables[MAIN_TABLE]))
        return &destinations->tables[MAIN_TABLE].output.outputs;
    return destinations->cue_file_count > 0 ? &destinations->cue_files[0].outputs : NULL;
}

static bool finish_tables(Destinations *destinations, uint64_t recipe, Error *error) {
    for (ClipTable *table = destinations->tables; table < destinations->tables + MAX_TABLES; table++)
        if (is_open(table) && !growing_output_finish(&table->output, recipe, error))
            return false;
    return true;
}

JobOutcome listen_into(Destinations *destinations, Tasks *tasks, Listening *listening, uint64_t form,
                       Error *error) {
    const Outputs *outputs = main_outputs(destinations);
    const bool is_done = outputs && are_up_to_date(destinations, recipe_of(tasks, form));
    if (!world_agree(is_done || !outputs ||
                         journal_open(&destinations->journal, outputs, key_of_job(tasks), error),
                     error))
        return JOB_FAILED;
    if (is_done)
        log_info("%s is up to date: this model, these options and this data have made it", outputs->path);
    if (world_any(is_done))
        return JOB_NOT_NEEDED;
    listening->journal = outputs ? &destinations->journal : NULL;
    if (!listen_to_tasks(tasks, listening, error) ||
        !world_agree(finish_tables(destinations, recipe_of(tasks, form), error), error))
        return JOB_FAILED;
    Error ignored;
    destinations->has_finished = check_all_written(destinations, &ignored);
    return JOB_DONE;
}

bool destinations_pass(Destinations *destinations, const HeardRecording *heard, Error *error) {
    for (int64_t i = 0; i < destinations->cue_file_count; i++)
        if (!cue_files_pass(&destinations->cue_files[i], heard->source, heard->recording, error))
            return false;
    for (ClipTable *table = destinations->tables;
         heard->ends_task && table < destinations->tables + MAX_TABLES; table++)
        if (is_open(table) && !growing_output_flush(&table->output, error))
            return false;
    return true;
}

bool check_all_written(const Destinations *destinations, Error *error) {
    for (const CueFiles *files = destinations->cue_files;
         files < destinations->cue_files + destinations->cue_file_count; files++)
        if (files->unwritten > 0)
            return fail_for_unwritten(&files->outputs, files->unwritten, error);
    return true;
}
