/* The data folders of Kaldi and ESPnet. Each line of a file starts with an id.
 *
 *   wav.scp    RECORDING  path, or a command and a bar
 *   segments   UTTERANCE  RECORDING  start  end  [channel]     without it, each recording is an utterance
 *   text       UTTERANCE  transcript */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

/* Any of those three, which all stand for the whole folder. `start` is that of its text. */
bool is_kaldi_file(const char *path, const char *start);

bool read_kaldi(TextStream *text, LabelRequest request, Listing *listing, Error *error);
