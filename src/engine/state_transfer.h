/* Weights and moments between the leader's host memory, where they are whole flat buffers, and the ranks'
 * devices. They go piece by piece, so that no other rank and no device holds more than its own part. Muon's
 * momenta count as first moments.
 *
 * All of these are collective, and only the leader's buffers count. */
#pragma once

#include "src/engine/optimizer.h"

void import_weights(const Optimizer *optimizer, float *weights);
void import_moments(const Optimizer *optimizer, float *first_moments, float *second_moments);

void export_state(const Optimizer *optimizer, float *weights, float *first_moments, float *second_moments);
