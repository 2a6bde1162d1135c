#include "model/parameters.h"

#include "base/alloc.h"
#include "model/families.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const Start ZEROS = {START_CONSTANT, 0}, ONES = {START_CONSTANT, 1},
                   TRANSFORMER = {START_NORMAL, 0.02};

void declare_prefix(ParameterTable *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(table->prefix, sizeof table->prefix, format, arguments);
    va_end(arguments);
}

/* Adds `rows` rows to a parameter, as a matrix in files. The caller may give the entry another shape. */
static ParameterEntry *declare(ParameterTable *table, Parameter *owner, const char *name, int64_t rows,
                               int64_t cols, Start start) {
    Parameters *p = table->parameters;
    if (owner->master.rows == 0)
        owner->offset = p->length = round_up(p->length, PARAMETER_ALIGNMENT);
    owner->master = tensor_at(NULL, TYPE_F32, owner->master.rows + rows, cols);

    RESERVE(p->entries, p->entry_capacity, p->entry_count + 1);
    ParameterEntry *entry = &p->entries[p->entry_count++];
    *entry = (ParameterEntry){.shape = {rows, cols},
                              .axes = 2,
                              .start = start,
                              .offset = p->length,
                              .count = rows * cols,
                              .owner = owner};
    snprintf(entry->name, sizeof entry->name, "%s%s%s", table->root, table->prefix, name);
    p->length += entry->count;
    p->count += entry->count;
    return entry;
}

static void reshape(ParameterEntry *entry, int64_t first, int64_t second, int64_t third) {
    entry->shape[0] = first;
    entry->shape[1] = second;
    entry->shape[2] = third;
    entry->axes = second ? 3 : 1;
}

/* Several vectors of one owner lie end to end, in one row. */
static void declare_vector(ParameterTable *table, Parameter *owner, const char *name, int64_t count,
                           Start start) {
    const int64_t so_far = tensor_count(owner->master);
    reshape(declare(table, owner, name, 1, count, start), count, 0, 0);
    owner->master = tensor_at(NULL, TYPE_F32, 1, so_far + count);
}

static ParameterEntry *declare_filter(ParameterTable *table, Parameter *owner, const char *name,
                                      int64_t outputs, int64_t inputs, int64_t taps, Start start) {
    ParameterEntry *entry = declare(table, owner, name, outputs, taps * inputs, start);
    reshape(entry, outputs, inputs, taps);
    entry->taps_last = true;
    return entry;
}

void declare_linear(ParameterTable *table, Affine *linear, int64_t outputs, int64_t inputs, Start weight,
                    Start bias) {
    declare(table, &linear->weight, "weight", outputs, inputs, weight);
    declare_vector(table, &linear->bias, "bias", outputs, bias);
}

static Start by_fan_in(int64_t inputs) {
    return (Start){START_SYMMETRIC, 1 / sqrt((double)inputs)};
}

void declare_projection(ParameterTable *table, Affine *linear, int64_t outputs, int64_t inputs) {
    declare_linear(table, linear, outputs, inputs, by_fan_in(inputs), by_fan_in(inputs));
}

void declare_rows(ParameterTable *table, Parameter *owner, const char *name, int64_t rows, int64_t cols,
                  Start start) {
    reshape(declare(table, owner, name, rows, cols, start), 1, rows, cols);
}

static void declare_hidden(ParameterTable *table, Affine *linear, int64_t outputs, int64_t inputs,
                           Start weight, Start bias) {
    const int64_t index = table->parameters->entry_count;
    declare_linear(table, linear, outputs, inputs, weight, bias);
    table->parameters->entries[index].is_hidden_matrix = true;
}

static void declare_norm(ParameterTable *table, Affine *norm, int64_t width) {
    declare_vector(table, &norm->weight, "weight", width, ONES);
    declare_vector(table, &norm->bias, "bias", width, ZEROS);
}

/* Here and below, parts come last first, as backward meets them. An entry's place in the table also chooses
 * the random stream of its initial values, so the order is part of what a seed means. */
static void declare_layer(ParameterTable *t, LayerWeights *w, const ModelConfig *c, int64_t index) {
#define LAYER "encoder.layers.%" PRId64
    static const char *const weights[] = {"q_proj.weight", "k_proj.weight", "v_proj.weight"};
    static const char *const biases[] = {"q_proj.bias", "k_proj.bias", "v_proj.bias"};
    const int64_t width = c->encoder_embed_dim, inner = c->encoder_ffn_embed_dim;
    declare_prefix(t, LAYER ".final_layer_norm.", index);
    declare_norm(t, &w->feed_forward_norm, width);
    declare_prefix(t, LAYER ".feed_forward.output_dense.", index);
    declare_hidden(t, &w->contract, width, inner, TRANSFORMER, ZEROS);
    declare_prefix(t, LAYER ".feed_forward.intermediate_dense.", index);
    declare_hidden(t, &w->expand, inner, width, TRANSFORMER, ZEROS);
    declare_prefix(t, LAYER ".layer_norm.", index);
    declare_norm(t, &w->attention_norm, width);
    declare_prefix(t, LAYER ".attention.out_proj.", index);
    declare_hidden(t, &w->attention_out, width, width, TRANSFORMER, ZEROS);
    declare_prefix(t, LAYER ".attention.", index);
    for (int i = 0; i < 3; i++)
        declare(t, &w->qkv.weight, weights[i], width, width, TRANSFORMER)->is_hidden_matrix = true;
    for (int i = 0; i < 3; i++)
        declare_vector(t, &w->qkv.bias, biases[i], width, ZEROS);
#undef LAYER
}

static void declare_encoder_norm(ParameterTable *t, Weights *w, const ModelConfig *c) {
    declare_prefix(t, "encoder.layer_norm.");
    declare_norm(t, &w->encoder_norm, c->encoder_embed_dim);
}

static void declare_encoder(ParameterTable *t, Weights *w, const ModelConfig *c) {
    const int64_t width = c->encoder_embed_dim, taps = c->conv_pos;
    if (c->layer_norm_first)
        declare_encoder_norm(t, w, c);
    for (int64_t index = c->encoder_layers - 1; index >= 0; index--)
        declare_layer(t, &w->layers[index], c, index);
    if (!c->layer_norm_first)
        declare_encoder_norm(t, w, c);

    declare_prefix(t, "encoder.pos_conv_embed.conv.");
    declare_filter(t, &w->position_direction, "weight_v", width, width / c->conv_pos_groups, taps,
                   (Start){START_NORMAL, sqrt(4 / (double)(taps * width))});
    declare_rows(t, &w->position_gain, "weight_g", 1, taps, (Start){START_TAP_NORMS, 0});
    declare_vector(t, &w->position_bias, "bias", width, ZEROS);

    declare_prefix(t, "%s", "");
    declare_vector(t, &w->mask_embedding, "masked_spec_embed", width, (Start){START_POSITIVE, 1});
    declare_prefix(t, "feature_projection.projection.");
    declare_hidden(t, &w->feature_projection, width, c->conv_dim, by_fan_in(c->conv_dim),
                   by_fan_in(c->conv_dim));
    declare_prefix(t, "feature_projection.layer_norm.");
    declare_norm(t, &w->feature_norm, c->conv_dim);
}

static void declare_block(ParameterTable *t, BlockWeights *w, const ModelConfig *c, int64_t index) {
#define BLOCK "feature_extractor.conv_layers.%" PRId64
    const int64_t inputs = index == 0 ? 1 : c->conv_dim, taps = c->conv_kernel.items[index];
    declare_prefix(t, BLOCK ".layer_norm.", index);
    if (index == 0 || c->extractor_mode == EXTRACTOR_LAYER_NORM)
        declare_norm(t, &w->norm, c->conv_dim);
    declare_prefix(t, BLOCK ".conv.", index);
    ParameterEntry *filter = declare_filter(t, &w->conv.weight, "weight", c->conv_dim, inputs, taps,
                                            (Start){START_NORMAL, sqrt(2 / (double)(inputs * taps))});
    filter->is_hidden_matrix = index > 0;
    if (c->conv_bias)
        declare_vector(t, &w->conv.bias, "bias", c->conv_dim, by_fan_in(inputs * taps));
#undef BLOCK
}

/* Points every parameter into the flat buffers. */
static void bind(const Parameters *p) {
    const Tensor operands = tensor_present(p->rounded) ? p->rounded : p->master;
    for (int64_t i = 0; i < p->entry_count; i++) {
        Parameter *owner = p->entries[i].owner;
        const int64_t rows = owner->master.rows, cols = owner->master.cols;
        owner->master = tensor_view(p->master, owner->offset, rows, cols, cols);
        owner->operand = tensor_view(operands, owner->offset, rows, cols, cols);
        owner->gradient = tensor_view(p->gradients, owner->offset, rows, cols, cols);
    }
}

Parameters parameters_declare(const ModelConfig *config, DeclareHead *declare_head, DataType compute_type) {
    Parameters p = {.weights = NEW(Weights, 1)};
    ParameterTable table = {&p, .root = ""};
    declare_head(&table, p.weights->head, config);
    p.head_length = round_up(p.length, PARAMETER_ALIGNMENT);
    table.root = family_of(config)->prefix;
    declare_encoder(&table, p.weights, config);
    const int64_t extractor_start = round_up(p.length, PARAMETER_ALIGNMENT);
    for (int64_t index = config->conv_kernel.count - 1; index >= 0; index--)
        declare_block(&table, &p.weights->blocks[index], config, index);
    p.length = round_up(p.length, PARAMETER_ALIGNMENT);
    p.trainable = config->feature_grad_mult == 0 ? extractor_start : p.length;

    p.master = p.gradients = tensor_placeholder(TYPE_F32, 1, p.length);
    if (compute_type != TYPE_F32)
        p.rounded = tensor_placeholder(compute_type, 1, p.length);
    bind(&p);
    return p;
}

void parameters_pad(Parameters *p, int64_t length) {
    REQUIRE(length >= p->length && p->master.data == PLACEHOLDER_ADDRESS);
    p->length = length;
    p->master = p->gradients = tensor_placeholder(TYPE_F32, 1, length);
    if (tensor_present(p->rounded))
        p->rounded = tensor_placeholder(p->rounded.type, 1, length);
}

/* Only training reads the gaps. In inference, the pages of the weights are first touched as they are read. */
bool parameters_allocate(Parameters *p, Device *device, bool with_gradients, Error *error) {
    if (!(with_gradients ? tensor_create : tensor_allocate)(device, TYPE_F32, 1, p->length, &p->master,
                                                            error) ||
        (with_gradients && !tensor_create(device, TYPE_F32, 1, p->length, &p->gradients, error)) ||
        (tensor_present(p->rounded) &&
         !tensor_create(device, p->rounded.type, 1, p->length, &p->rounded, error)))
        return FAIL_IN(error, "the weights and their gradients");
    bind(p);
    return true;
}

void parameters_destroy(Parameters *p, Device *device) {
    for (int64_t i = 0; i < p->entry_count; i++) {
        Parameter *owner = p->entries[i].owner;
        if (owner->packed)
            device->runtime.release(device, owner->packed);
        owner->packed = NULL;
    }
    tensor_destroy(device, &p->master);
    tensor_destroy(device, &p->gradients);
    tensor_destroy(device, &p->rounded);
    free(p->entries);
    free(p->weights);
    *p = (Parameters){0};
}

void parameters_round(const Parameters *p, Device *device, int64_t end) {
    if (tensor_present(p->rounded))
        op_convert(device, &(ConvertOp){.output = tensor_cols(p->rounded, 0, end),
                                        .input = tensor_cols(p->master, 0, end)});
}

void parameters_upload(const Parameters *p, Device *device, const float *flat) {
    tensor_write(device, p->master, flat);
    parameters_round(p, device, p->length);
}
