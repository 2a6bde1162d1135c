/* What the commands that work with a recogniser's text share. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/eval/request.h"
#include "src/store/pretrained.h"

/* Refuses any other model. Adds --verbatim and --keep to its spelling. */
bool accept_recogniser(Pretrained *model, const Request *request, Error *error);

/* A vocabulary of no tokens, which spells as the options say. */
bool vocabulary_of_options(const Request *request, Vocabulary *vocabulary, Error *error);

LabelRequest transcripts_for(const Vocabulary *vocabulary, LabelKind kind, const Request *request);
