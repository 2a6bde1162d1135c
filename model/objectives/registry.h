/* The one place that knows which objectives there are. */
#pragma once

#include "model/objectives/objective.h"

/* In the same order, which ObjectiveType counts. NULL ends them. */
extern const Objective *const OBJECTIVES[];
extern const char *const OBJECTIVE_NAMES[];

static inline void set_objective(ModelConfig *config, ObjectiveType type) {
    config->objective.type = type;
}

static inline const Objective *objective_of(const ModelConfig *config) {
    return OBJECTIVES[config->objective.type];
}

static inline const char *objective_name(const ModelConfig *config) {
    return OBJECTIVE_NAMES[config->objective.type];
}

static inline Needs needs_of(const ModelConfig *config) {
    return objective_of(config)->needs;
}

/* It learns from transcripts, has a vocabulary, and its frames' scores decode to text. */
static inline bool is_recogniser(const ModelConfig *config) {
    return needs_of(config).targets == TARGETS_TOKENS;
}

static inline const Scoring *scoring_of(const ModelConfig *config) {
    return objective_of(config)->scoring;
}

static inline const Statistic *statistics_of(const ModelConfig *config) {
    return config->error_rate == RANK_BY_CER && is_recogniser(config) ? scoring_of(config)->statistics_by_cer
                                                                      : scoring_of(config)->statistics;
}

static inline int64_t histogram_size(const ModelConfig *config) {
    return scoring_of(config)->histogram_size ? scoring_of(config)->histogram_size(config) : 0;
}

static inline bool is_collapsed(const Score *score, const ModelConfig *config) {
    return scoring_of(config)->is_collapsed && scoring_of(config)->is_collapsed(score, config);
}

static inline bool is_guessing(const Score *score, const ModelConfig *config) {
    return scoring_of(config)->is_guessing && scoring_of(config)->is_guessing(score, config);
}

/* What the settings of the network and of the objective must satisfy together. */
bool model_config_check(const ModelConfig *config, Error *error);

Model *model_create(const ModelConfig *config, Device *device);
