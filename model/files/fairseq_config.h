/* The options inside a checkpoint of fairseq. */
#pragma once

#include "model/config.h"
#include "model/formats/pickle.h"

bool is_fairseq_checkpoint(const PickleValue *root);

/* What a recogniser was fine-tuned on, such as "ltr" or "phn". */
const char *fairseq_label_name(const PickleValue *root);

/* Leaves alone the fields that the checkpoint does not speak of. */
bool read_fairseq_config(const PickleValue *root, ModelConfig *config, bool *normalize, Error *error);

/* The extractor's blocks, from text such as "[(512, 10, 5)] + [(512, 3, 2)] * 4". */
bool read_conv_feature_layers(const char *text, ModelConfig *config, Error *error);
