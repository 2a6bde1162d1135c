/* The records of a JSON manifest, however it holds them: one a line, in a list, or in an object under their
 * ids, as SpeechBrain does. Only a piece of the text is in memory at a time. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/json_tree.h"

/* Whether the text is meant as JSON, well formed or not. */
bool looks_like_json(const char *text);

/* Start from {text}. */
typedef struct {
    TextStream *text;
    int64_t line; /* on which the last record began */
    JsonTree tree;
    int64_t position, line_ends; /* in the window, and before that place in the file */
    int64_t skipped;             /* for their "_skipme" */
    char closing;                /* the bracket that will end the list or the object, or 0 */
} JsonRecords;

/* Passes over those that NeMo would. The record is NULL after the last, and valid until the next call. Errors
 * name the file and the line. */
bool next_record(JsonRecords *records, const JsonNode **record, Error *error);
void json_records_free(JsonRecords *records);

/* Puts the file and the last record's line before the error. Returns false. */
bool fail_in_record(const JsonRecords *records, Error *error);
