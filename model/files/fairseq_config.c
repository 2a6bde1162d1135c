/* The options are under "cfg", in groups ("model", "task", "criterion"), or in older checkpoints all together
 * under "args". A fine-tuned model keeps those of its pretraining, in either form, as its option w2v_args. */
#include "model/files/fairseq_config.h"

#include "model/config_keys.h"
#include "model/objectives/registry.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 4096, MAX_OPTION_LENGTH = 1024 };

#define SAME_NAME(name, kind, default_value) \
    { #name, kind, CONFIG_FIELD(name), default_value }

/* With the defaults of fairseq's Wav2Vec2Config. */
static const ConfigKey KEYS[] = {
    SAME_NAME(conv_bias, KEY_FLAG, "false"),
    SAME_NAME(feature_grad_mult, KEY_REAL, "1"),
    SAME_NAME(layer_norm_first, KEY_FLAG, "false"),
    SAME_NAME(encoder_layers, KEY_INTEGER, "12"),
    SAME_NAME(encoder_embed_dim, KEY_INTEGER, "768"),
    SAME_NAME(encoder_ffn_embed_dim, KEY_INTEGER, "3072"),
    SAME_NAME(encoder_attention_heads, KEY_INTEGER, "12"),
    SAME_NAME(conv_pos, KEY_INTEGER, "128"),
    SAME_NAME(conv_pos_groups, KEY_INTEGER, "16"),
    SAME_NAME(dropout, KEY_REAL, "0.1"),
    SAME_NAME(attention_dropout, KEY_REAL, "0.1"),
    SAME_NAME(activation_dropout, KEY_REAL, "0"),
    SAME_NAME(dropout_input, KEY_REAL, "0"),
    SAME_NAME(dropout_features, KEY_REAL, "0"),
    SAME_NAME(encoder_layerdrop, KEY_REAL, "0"),
    SAME_NAME(mask_prob, KEY_REAL, "0.65"),
    SAME_NAME(mask_length, KEY_INTEGER, "10"),
    SAME_NAME(normalize_epsilon, KEY_REAL, "1e-5"), /* a constant in fairseq */
    {0},
};

#define OTHER_MODELS "other models than wav2vec2 and wav2vec_ctc"

static const Restriction OUTER_RESTRICTIONS[] = {
    {"_name", "[\"wav2vec2\", \"wav2vec_ctc\"]", OTHER_MODELS},
    {"arch", "[\"wav2vec2\", \"wav2vec_ctc\"]", OTHER_MODELS},
    {"blank_weight", "[0]", "a bias towards the blank"},
    {0},
};

static const Restriction MODEL_RESTRICTIONS[] = {
    {"_name", "[\"wav2vec2\"]", OTHER_MODELS},
    {"arch", "[\"wav2vec2\"]", OTHER_MODELS},
    {"layer_type", "[\"transformer\"]", "Conformer layers or adapters"},
    {"activation_fn", "[\"gelu\"]", "other activations than the exact GELU"},
    {"extractor_mode", "[\"default\", \"layer_norm\"]", "other modes than \"default\" and \"layer_norm\""},
    {"pos_conv_depth", "[1]", "a stack of positional convolutions"},
    {"conv_pos_batch_norm", "[false]", "a batch norm in the positional convolution"},
    {0},
};

static const Restriction TASK_RESTRICTIONS[] = {
    {"sample_rate", "[16000]", "models for sample rates other than 16 kHz"},
    {"normalize", "[true, false]", "other values than true and false"},
    {0},
};

/* What holds a value's content. A Namespace has it as its state, and OmegaConf wraps every container and
 * every leaf; a leaf may in turn be a Namespace. None gives NULL. */
static const PickleValue *content_of(const PickleValue *value) {
    for (int wrappers = 0; wrappers < 2 && pickle_is(value, PICKLE_OBJECT) && value->state; wrappers++) {
        const PickleValue *container = pickle_get(value->state, "_content"),
                          *leaf = pickle_get(value->state, "_val");
        value = container ? container : leaf ? leaf : value->state;
    }
    return pickle_is(value, PICKLE_NONE) ? NULL : value;
}

static const PickleValue *member(const PickleValue *options, const char *name) {
    return content_of(pickle_get(options, name));
}

static const PickleValue *top_options(const PickleValue *root) {
    return member(root, "cfg") ? member(root, "cfg") : member(root, "args");
}

static const PickleValue *group(const PickleValue *options, const char *name) {
    return pickle_is(member(options, name), PICKLE_DICT) ? member(options, name) : options;
}

bool is_fairseq_checkpoint(const PickleValue *root) {
    return pickle_get(root, "model") && pickle_is(top_options(root), PICKLE_DICT);
}

const char *fairseq_label_name(const PickleValue *root) {
    const char *name = pickle_text(member(group(top_options(root), "task"), "labels"));
    return name && !strchr(name, '/') ? name : "ltr";
}

/* What is not a plain value becomes {}, which no reader takes for a default. */
static json_t *scalar_json(const PickleValue *value) {
    if (!value)
        return json_null();
    if (value->kind == PICKLE_OBJECT && pickle_text(pickle_item(value->arguments, 0))) /* an Enum's member */
        value = pickle_item(value->arguments, 0);
    json_t *json = value->kind == PICKLE_FLAG      ? json_boolean(value->integer)
                   : value->kind == PICKLE_INTEGER ? json_integer(value->integer)
                   : value->kind == PICKLE_REAL    ? json_real(value->real)
                                                   : NULL;
    if (value->kind == PICKLE_TEXT && strnlen(value->text, MAX_OPTION_LENGTH) < MAX_OPTION_LENGTH)
        json = json_string(value->text);
    return json ? json : json_object();
}

static json_t *options_json(const PickleValue *options) {
    json_t *json = json_object();
    for (int64_t i = 0; options && i + 1 < min64(options->count, 2 * (int64_t)MAX_OPTIONS); i += 2) {
        const char *name = pickle_text(options->items[i]);
        if (name && strnlen(name, MAX_OPTION_LENGTH) < MAX_OPTION_LENGTH)
            json_object_set_new_nocheck(json, name, scalar_json(content_of(options->items[i + 1])));
    }
    return json;
}

/* ---- conv_feature_layers is Python, such as "[(512, 10, 5)] + [(512, 3, 2)] * 4" ---- */

typedef struct {
    const char *rest;
    BlockSizes *columns[3]; /* width, kernel, stride */
    int64_t count;
} BlockParser;

static bool accept(BlockParser *parser, char symbol) {
    parser->rest += strspn(parser->rest, " \t\n");
    const bool found = *parser->rest == symbol;
    parser->rest += found && symbol;
    return found;
}

static bool accept_number(BlockParser *parser, int64_t *number) {
    char *end;
    *number = strtoll(parser->rest, &end, 10);
    const bool found = end != parser->rest;
    parser->rest = end;
    return found;
}

static bool parse_block(BlockParser *parser) {
    bool ok = parser->count < MAX_CONV_BLOCKS && accept(parser, '(');
    for (int i = 0; ok && i < 3; i++)
        ok = accept_number(parser, &parser->columns[i]->items[parser->count]) &&
             accept(parser, i < 2 ? ',' : ')');
    parser->count += ok;
    return ok;
}

static bool parse_repeated_list(BlockParser *parser) {
    const int64_t first = parser->count;
    if (!accept(parser, '['))
        return false;
    do {
        if (!parse_block(parser))
            return false;
        accept(parser, ',');
    } while (!accept(parser, ']'));
    const int64_t length = parser->count - first;
    int64_t times = 1;
    if (accept(parser, '*') && !accept_number(parser, &times))
        return false;
    if (times < 1 || times > (MAX_CONV_BLOCKS - first) / max64(length, 1))
        return false;
    for (; parser->count < first + times * length; parser->count++)
        for (int i = 0; i < 3; i++)
            parser->columns[i]->items[parser->count] = parser->columns[i]->items[parser->count - length];
    return true;
}

bool read_conv_feature_layers(const char *text, ModelConfig *config, Error *error) {
    BlockSizes widths = {0};
    config->conv_kernel = config->conv_stride = widths;
    BlockParser parser = {text, {&widths, &config->conv_kernel, &config->conv_stride}};
    bool ok = parser.rest && parse_repeated_list(&parser);
    while (ok && accept(&parser, '+'))
        ok = parse_repeated_list(&parser);
    if (!ok || !accept(&parser, '\0'))
        return FAIL(error,
                    "conv_feature_layers is not a sum of lists with up to %d of (width, kernel, stride)",
                    MAX_CONV_BLOCKS);
    widths.count = config->conv_kernel.count = config->conv_stride.count = parser.count;
    return take_block_widths(config, &widths, error);
}

/* A list, or the text of one, as far as its first two items. NULL for other text. */
static json_t *loss_weights_json(const PickleValue *option) {
    json_t *list = pickle_text(option) ? json_loads(option->text, 0, NULL) : json_array();
    for (int64_t i = 0; pickle_is(option, PICKLE_LIST) && i < min64(option->count, 2); i++)
        json_array_append_new(list, scalar_json(content_of(option->items[i])));
    return list;
}

static bool read_model(const json_t *model, json_t *loss_weights, ModelConfig *config, Error *error) {
    if (!check_restrictions(model, MODEL_RESTRICTIONS, error) ||
        !read_config_keys(model, KEYS, config, error) ||
        !OBJECTIVES[PRETRAINING]->spellings->read_fairseq(model, loss_weights, config, error))
        return false;
    const char *mode = json_string_value(json_object_get(model, "extractor_mode"));
    config->extractor_mode =
        mode && strcmp(mode, "layer_norm") == 0 ? EXTRACTOR_LAYER_NORM : EXTRACTOR_GROUP_NORM;
    const json_t *blocks = find_option(model, "conv_feature_layers");
    return read_conv_feature_layers(
        blocks ? json_string_value(blocks) : "[(512,10,5)] + [(512,3,2)]*4 + [(512,2,2)]*2", config, error);
}

bool read_fairseq_config(const PickleValue *root, ModelConfig *config, bool *normalize, Error *error) {
    const PickleValue *top = top_options(root), *nested = member(group(top, "model"), "w2v_args");
    const PickleValue *pretraining = nested ? nested : top;
    json_t *outer = options_json(group(top, "model")), *task = options_json(group(top, "task"));
    json_t *model = options_json(group(pretraining, "model"));
    json_t *loss_weights = loss_weights_json(member(group(pretraining, "criterion"), "loss_weights"));
    bool ok = check_restrictions(outer, OUTER_RESTRICTIONS, error);
    if (ok && !nested && json_object_get(outer, "w2v_path"))
        ok = FAIL(error, "it is fine-tuned, but lacks the options of its pretraining (w2v_args)");
    ok = ok && check_restrictions(task, TASK_RESTRICTIONS, error) &&
         read_model(model, loss_weights, config, error);
    *normalize = json_is_true(json_object_get(task, "normalize"));
    json_decref(outer);
    json_decref(task);
    json_decref(model);
    json_decref(loss_weights);
    return ok;
}
