/* The settings that only an objective reads. Names are fairseq's; docs/settings.md explains each. */
#pragma once

#include <stdint.h>

typedef int ObjectiveType; /* a row of the table in objectives/registry.c */
enum { PRETRAINING };      /* the first */

typedef struct {
    ObjectiveType type;

    int64_t final_dim, latent_groups, latent_vars;
    int64_t latent_dim;    /* 0 stands for final_dim */
    double latent_temp[3]; /* start, floor, decay per update */
    double logit_temp;
    int64_t num_negatives, cross_sample_negatives;
    double diversity_weight, penalty_weight;
} ObjectiveConfig;

static inline int64_t quantized_dim(const ObjectiveConfig *config) {
    return config->latent_dim ? config->latent_dim : config->final_dim;
}

static inline int64_t code_count(const ObjectiveConfig *config) {
    return config->latent_groups * config->latent_vars;
}
