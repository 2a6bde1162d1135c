/* What defines the network and its objective. Names are fairseq's; docs/settings.md explains each. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"
#include "model/objective_config.h"

enum { MAX_CONV_BLOCKS = 8, MAX_LAYERS = 128 };

typedef enum { EXTRACTOR_GROUP_NORM, EXTRACTOR_LAYER_NORM } ExtractorMode;

typedef enum { RANK_AUTO /* as by WER */, RANK_BY_WER, RANK_BY_CER } Ranking;

typedef struct {
    int64_t count;
    int64_t items[MAX_CONV_BLOCKS];
} BlockSizes;

typedef struct {
    int64_t family; /* a row of the table in families.c */

    double normalize_epsilon; /* if its audio is normalised: x ← (x − mean)/√(variance + ε) */
    ExtractorMode extractor_mode;
    int64_t conv_dim;
    BlockSizes conv_kernel, conv_stride;
    bool conv_bias;
    double feature_grad_mult;

    bool layer_norm_first;
    int64_t encoder_layers, encoder_embed_dim, encoder_ffn_embed_dim, encoder_attention_heads;
    int64_t conv_pos, conv_pos_groups;
    double dropout, attention_dropout, activation_dropout, dropout_input, dropout_features;
    double final_dropout, encoder_layerdrop;

    double mask_prob, mask_channel_prob;
    int64_t mask_length, mask_channel_length;
    int64_t classes, blank;    /* with targets. They are no settings, but follow from a vocabulary */
    Ranking error_rate;        /* of a recogniser */
    ObjectiveConfig objective; /* the network never reads it */
} ModelConfig;

/* Checks what the network's sizes must satisfy together. */
bool network_config_check(const ModelConfig *config, Error *error);
bool check_divides(const char *part_name, int64_t part, const char *whole_name, int64_t whole, Error *error);

/* The length of a clip after the extractor's first `blocks` blocks; 0 if it is too short. */
int64_t frames_after(const ModelConfig *config, int64_t blocks, int64_t samples);

static inline int64_t frame_count(const ModelConfig *config, int64_t samples) {
    return frames_after(config, config->conv_kernel.count, samples);
}

/* The fewest samples that give this many frames. */
int64_t samples_for_frames(const ModelConfig *config, int64_t frames);

/* The samples from one frame to the next. */
static inline int64_t frame_stride(const ModelConfig *config) {
    return samples_for_frames(config, 2) - samples_for_frames(config, 1);
}

/* Attention grows with the square of the frames, so a long recording goes through in windows. */
enum { DEFAULT_WINDOW_SECONDS = 30 };

/* The most samples that give no more than this many frames. */
static inline int64_t window_capacity(const ModelConfig *config, int64_t frames) {
    return samples_for_frames(config, frames + 1) - 1;
}
