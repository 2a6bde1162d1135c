/* Published models that have this network, and the names that transformers gives their parts. */
#pragma once

#include "model/config.h"

typedef struct {
    const char *model_type; /* in config.json */
    const char *prefix;     /* of the network's tensors, where there is a head beside it */
    const char *class_stem; /* which "Model" or a head's name completes */
} Family;

const Family *family_of(const ModelConfig *config);

/* False if no family has that model_type. */
bool set_family(ModelConfig *config, const char *model_type);
