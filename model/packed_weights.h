/* For inference on a device that rounds while it multiplies: the network's matrices are rounded and laid out
 * once. They then take the place of their fp32 weights, so the model can no longer be trained or saved. The
 * head, the first convolution and the positional convolution stay as they are. */
#pragma once

#include "model/model.h"

/* After all weights have been set, each time. It does nothing on other devices. */
bool pack_weights(Model *model, Error *error);
