/* What --words and --srt give of a recording's words. */
#pragma once

#include "base/json.h"
#include "src/corpus/corpus.h"
#include "src/recognition/emissions.h"

/* A list of {word, start, end, confidence}. */
json_t *words_json(const TimedWords *words);

/* Such a list, or NULL, as lines of those four fields, each after a tab. */
void append_word_lines(Text *lines, const json_t *words);

/* Collective. `out` is a folder, or for one recording a file named *.srt. */
bool prepare_subtitles(const char *out, Corpus *corpus, Error *error);
bool write_subtitles(const char *out, const Corpus *corpus, int64_t source, int64_t index,
                     const TimedWords *words, Error *error);
