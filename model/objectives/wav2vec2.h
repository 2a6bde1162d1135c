/* The pretraining objective of wav2vec 2.0. At the masked frames:
 *
 *   context  → projection ─────────────→ predictions ─┐
 *   features → quantizer → projection → targets ──────┴→ contrastive loss, + diversity loss + feature penalty
 */
#pragma once

#include "model/objectives/contrastive.h"
#include "model/objectives/quantizer.h"

/* Its HeadRun.activations. */
typedef struct {
    Quantizer quantizer;
    Contrastive contrastive;
} Wav2Vec2;
