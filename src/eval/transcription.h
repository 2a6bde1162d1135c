/* What was said in a recording: as one text, as words, and in rows. */
#pragma once

#include "src/eval/clip_table.h"
#include "src/jobs/listening.h"

typedef struct {
    Range samples; /* in the file */
    Range words;
    char *text;
    double confidence;
} TranscriptionRow;

typedef struct {
    char *text;
    TimedWords words;
    TranscriptionRow *items;
    int64_t count, capacity;
} Transcription;

/* It has a row for each stretch of speech, or else one for the whole. Those under --min-confidence are left
 * out. */
Transcription transcription_of(const HeardRecording *heard, const Vocabulary *vocabulary, bool by_stretch,
                               const Request *request);
void transcription_free(Transcription *transcription);

/* A list of {word, start, end, confidence}. */
json_t *words_json(const TimedWords *words, Range run);

/* Of --max-seconds. */
int64_t longest_clip_frames(const Request *request, Contour contour);
