#include "src/corpus/skipped_list.h"

#include "base/durable.h"
#include "base/escapes.h"
#include "base/log.h"
#include "base/outage.h"
#include "base/patient_files.h"
#include "base/text_file.h"

#include <stdlib.h>
#include <string.h>

#define HEADER "cause\tpath"

char *skipped_line(AudioProblem problem, const char *path) {
    Text line = {0};
    text_append(&line, "%s\t", problem_name(problem));
    append_path_field(&line, path);
    return line.chars;
}

static void add_line(SkippedList *list, const char *line) {
    list->met = list->met ? list->met : json_object();
    if (json_object_get(list->met, line))
        return;
    json_object_set_new_nocheck(list->met, line, json_true());
    text_append(&list->file.unwritten, "%s\n", line);
}

static int compare_with_line(const void *line, const void *item) {
    return strcmp(line, *(char *const *)item);
}

/* A last line without its end was torn. */
static void add_old_lines(SkippedList *list, char *text, const StringList *sorted) {
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (strchr(line, '\t') && strcmp(line, HEADER) != 0 &&
            (sorted->count == 0 ||
             !bsearch(line, sorted->items, (size_t)sorted->count, sizeof *sorted->items, compare_with_line)))
            add_line(list, line);
    }
}

static bool keep_old_lines(SkippedList *list, StringList *lines, Error *error) {
    if (!finds_regular_file(list->file.path))
        return !outage_given_up(error);
    char *text;
    Wait wait = {0};
    bool ok;
    do
        ok = read_text_file(list->file.path, INT64_MAX, &text, error);
    while (should_retry(&wait, list->file.path, ok ? 0 : error->cause));
    if (!ok && !outage_given_up(error))
        log_warning("%s; a new list is started", error->message);
    if (text) {
        string_list_sort(lines);
        add_old_lines(list, text, lines);
    }
    free(text);
    return !outage_given_up(error);
}

bool skipped_list_begin(SkippedList *list, StringList *lines, bool is_resumed, Error *error) {
    Text text = {0};
    text_append(&text, HEADER "\n");
    for (int64_t i = 0; i < lines->count; i++)
        text_append(&text, "%s\n", lines->items[i]);
    bool ok = !is_resumed || keep_old_lines(list, lines, error);
    if (list->file.unwritten.length > 0)
        text_append(&text, "%s", list->file.unwritten.chars);
    list->file.unwritten.length = 0;
    ok = ok && write_text_file(list->file.path, text.chars, error);
    free(text.chars);
    return ok;
}

void skipped_list_add(SkippedList *list, AudioProblem problem, const char *path) {
    char *line = skipped_line(problem, path);
    add_line(list, line);
    free(line);
}

void skipped_list_flush(SkippedList *list) {
    Error error;
    const bool ok = growing_file_flush(&list->file, &error);
    if (!ok && !list->has_failed)
        log_warning("%s", error.message);
    list->has_failed = !ok;
}

void skipped_list_close(SkippedList *list) {
    skipped_list_flush(list);
    json_decref(list->met);
    free(list->file.unwritten.chars);
    *list = (SkippedList){0};
}
