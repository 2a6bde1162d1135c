#include "model/packed_weights.h"

#include "base/alloc.h"

static bool is_packable(const Parameters *parameters, const ParameterEntry *entry) {
    const Weights *weights = parameters->weights;
    return (entry->axes == 2 || entry->taps_last) && !is_in_head(parameters, entry) &&
           entry->owner != &weights->blocks[0].conv.weight && entry->owner != &weights->position_direction;
}

bool pack_entry(Model *model, const ParameterEntry *entry, Error *error) {
    Device *device = model->device;
    Parameter *weight = entry->owner;
    const bool is_complete = entry->offset + entry->count == parameter_end(weight);
    if (!device->runtime.pack_weight || device->precision == PRECISION_FP32 || !is_complete ||
        !is_packable(&model->parameters, entry))
        return true;
    REQUIRE(device->is_host && !model->trains);
    device->runtime.release(device, weight->packed);
    weight->packed = device->runtime.pack_weight(device, weight->master);
    discard_pages(weight->master.data, tensor_bytes(weight->master));
    return weight->packed ||
           FAIL(error, "there is too little memory for the weights in %s", precision_name(device->precision));
}
