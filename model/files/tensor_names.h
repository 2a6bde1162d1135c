/* The many names of one tensor. Ours are those of transformers, with weight_g and weight_v. */
#pragma once

#include <stdbool.h>

/* What stands before the names of the network, such as "wav2vec2.", "module.model." or "". Only the
 * extractor's first tensors tell; any other gives NULL. The caller frees it. */
char *network_prefix(const char *name);

typedef struct {
    const char *network;   /* the file's network_prefix() */
    const char *canonical; /* ours */
    bool from_fairseq;
} Naming;

/* Our name for a tensor. It starts with the canonical prefix if the tensor lies between the wave and the last
 * hidden state. The caller frees it. */
char *standard_name(const char *name, Naming naming);
