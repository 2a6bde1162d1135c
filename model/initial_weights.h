#pragma once

#include "model/parameters.h"

/* Fills a flat buffer on the host with fairseq's initial values: all of it, or one entry. */
void parameters_draw(const Parameters *parameters, uint64_t seed, float *flat);
void parameter_draw(const Parameters *parameters, int64_t index, uint64_t seed, float *flat);
