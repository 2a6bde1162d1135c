/* For inference on a device that rounds while it multiplies: the network's matrices are rounded and laid out
 * once. They then take the place of their fp32 weights, so the model can no longer be trained or saved. The
 * head, the first convolution and the positional convolution stay as they are. */
#pragma once

#include "model/model.h"

/* For each entry of the parameters in turn, as soon as it has its values, so that the matrices are never all
 * in memory in fp32. It does nothing on other devices. */
bool pack_entry(Model *model, const ParameterEntry *entry, Error *error);
