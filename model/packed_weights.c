#include "model/packed_weights.h"

#include "base/alloc.h"

static bool pack_matrix(Device *device, Affine *affine) {
    Parameter *weight = &affine->weight;
    device->runtime.release(device, weight->packed);
    weight->packed = device->runtime.pack_weight(device, weight->master);
    discard_pages(weight->master.data, tensor_bytes(weight->master));
    return weight->packed != NULL;
}

bool pack_weights(Model *model, Error *error) {
    Device *device = model->device;
    if (!device->runtime.pack_weight || device->precision == PRECISION_FP32)
        return true;
    REQUIRE(device->is_host && !model->trains);
    Weights *weights = model->parameters.weights;
    bool ok = pack_matrix(device, &weights->feature_projection);
    for (int64_t i = 1; ok && i < model->config.conv_kernel.count; i++)
        ok = pack_matrix(device, &weights->blocks[i].conv);
    for (LayerWeights *layer = weights->layers; ok && layer < weights->layers + model->config.encoder_layers;
         layer++)
        ok = pack_matrix(device, &layer->qkv) && pack_matrix(device, &layer->attention_out) &&
             pack_matrix(device, &layer->expand) && pack_matrix(device, &layer->contract);
    return ok ||
           FAIL(error, "there is too little memory for the weights in %s", precision_name(device->precision));
}
