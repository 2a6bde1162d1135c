/* One call, and many ways to list two of its segments. */
#pragma once

#include "tests/support/programs.h"

#define MODEL " '" SOURCE_DIR "/tests/data/models/transformers5/ctc' --threads 1 "
#define MARK "\xef\xbb\xbf" /* the byte-order mark of UTF-8 */
#define DRY_RUN "w2v-train --dry-run --json micro.ini data.valid=audio data.train="

/* For a suite's .init. call.wav, .flac and .sph last 4 s, with a speaker on each channel. clips/u.wav is the
 * first from 1 to 2 s, and clips/v.wav the second from 2 to 4 s; clips.csv has their transcripts. */
void record_call(void);

/* A source, the files that make it up (a name, then its text), and a command to run after writing them. */
typedef struct {
    const char *source, *files[6], *command;
} Form;

#define TABLE(text)     \
    {                   \
        "m/a", {        \
            "m/a", text \
        }               \
    }

#define RECORDING                                                                                           \
    "{\"id\": \"r\", \"sources\": [{\"type\": \"file\", \"channels\": [0, 1], \"source\": \"call.wav\"}], " \
    "\"sampling_rate\": 16000, \"num_samples\": 64000, \"duration\": 4.0, \"channel_ids\": [0, 1]}"
void write_form(const Form *form);

/* Each gives the features, the transcripts and the error rates of clips.csv, with no warning. */
void expect_same_clips(const Form *forms, int64_t count);

/* The same without the features, for forms that list other clips where no labels are wanted. */
void expect_same_labelled_clips(const Form *forms, int64_t count);

typedef struct {
    Form form;
    const char *message;
} Complaint;

/* Of a dry run on each. */
void expect_complaints(int status, const Complaint *complaints, int64_t count);
