/* Muon's step on a device, beside a plain computation in fp64. Both close the device. */
#pragma once

#include "kernels/device.h"

/* Over two steps that clip. `limit` is for the relative error of each matrix's step. The other tensors must
 * get the very bits that Adam alone gives them. */
void expect_muon_follows_its_formula(Device *device, double limit);

void expect_muon_skips_a_bad_gradient(Device *device);
