/* `w2v-eval MODEL...`: the pretraining objective on held-out audio. */
#pragma once

#include "src/settings/settings.h"

typedef struct {
    char **models;
    int model_count;
    Settings options; /* the hardware's settings, and --data as data.valid */
    bool json;
} ScoreRequest;

/* Collective. */
bool print_scores(const ScoreRequest *request, Error *error);
