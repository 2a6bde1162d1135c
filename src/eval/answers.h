/* Saved transcripts of some system: what `w2v-eval transcribe` printed, or any table of path and text. */
#pragma once

#include "data/recordings/channel_choice.h"
#include "data/recordings/recordings.h"
#include "data/sources/forms.h"

typedef struct {
    char *path, *text;
    int64_t start; /* in samples */
    int channel;   /* or −1 */
} Answer;

typedef struct {
    Answer *items;
    int64_t count, capacity;
    char *unused_columns; /* of a table whose column of text may be either answers or references; or NULL */
} Answers;

/* Collective. `column` is optional. Start from {0}, and free them either way. */
bool read_answers(const char *path, const char *column, Answers *answers, Error *error);
void answers_free(Answers *answers);

/* Collective. A source's recordings and labels. Its audio is opened only if its starts count frames, or for
 * EACH_CHANNEL. Free the recordings either way. */
bool list_recordings(const char *source, LabelRequest labels, ChannelChoice channel, Recordings *recordings,
                     Error *error);
