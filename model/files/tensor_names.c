#include "model/files/tensor_names.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A start of a name, and what replaces it. # stands for a number. The first rule that fits applies. */
typedef struct {
    const char *from, *to;
} Rule;

#define BLOCK "feature_extractor.conv_layers.#."
#define LAYER "encoder.layers.#."
#define POSITIONS "encoder.pos_conv_embed.conv."

static const Rule FAIRSEQ_RULES[] = {
    {BLOCK "0.", BLOCK "conv."},
    {BLOCK "2.1.", BLOCK "layer_norm."},
    {BLOCK "2.", BLOCK "layer_norm."},
    {"layer_norm.", "feature_projection.layer_norm."},
    {"post_extract_proj.", "feature_projection.projection."},
    {"mask_emb", "masked_spec_embed"},
    {"encoder.pos_conv.0.", POSITIONS},
    {LAYER "self_attn.", LAYER "attention."},
    {LAYER "self_attn_layer_norm.", LAYER "layer_norm."},
    {LAYER "fc1.", LAYER "feed_forward.intermediate_dense."},
    {LAYER "fc2.", LAYER "feed_forward.output_dense."},
    {"quantizer.vars", "quantizer.codevectors"},
    {"final_proj.", "project_hid."},
    {"w2v_encoder.proj.", "lm_head."},
};

static const Rule WEIGHT_NORM_RULES[] = {
    {POSITIONS "parametrizations.weight.original0", POSITIONS "weight_g"},
    {POSITIONS "parametrizations.weight.original1", POSITIONS "weight_v"},
};

static const char PREFIX[] = "wav2vec2.", FINE_TUNED_PREFIX[] = "w2v_encoder.w2v_model.";
static const char *const NETWORK[] = {"feature_extractor.", "feature_projection.", "masked_spec_embed",
                                      "encoder.", "adapter."};

static const char *without(const char *name, const char *prefix) {
    return starts_with(name, prefix) ? name + strlen(prefix) : name;
}

/* NULL if the rule does not fit. */
static char *apply_rule(const Rule *rule, const char *name) {
    const char *number = name;
    int digits = 0;
    for (const char *pattern = rule->from; *pattern; pattern++)
        if (*pattern == '#') {
            number = name;
            digits = (int)strspn(name, "0123456789");
            name += digits;
        } else if (*pattern != *name++) {
            return NULL;
        }
    const int before = (int)strcspn(rule->to, "#");
    const char *after = rule->to + before + (rule->to[before] == '#');
    return format_string("%.*s%.*s%s%s", before, rule->to, digits, number, after, name);
}

static char *apply_rules(const Rule *rules, int64_t count, const char *name) {
    char *renamed = NULL;
    for (int64_t i = 0; !renamed && i < count; i++)
        renamed = apply_rule(&rules[i], name);
    return renamed ? renamed : copy_string(name);
}

bool is_in_network(const char *name) {
    for (int64_t i = 0; i < COUNT_OF(NETWORK); i++)
        if (starts_with(without(name, PREFIX), NETWORK[i]))
            return true;
    return false;
}

char *standard_name(const char *name, bool from_fairseq) {
    char *bare = from_fairseq
                     ? apply_rules(FAIRSEQ_RULES, COUNT_OF(FAIRSEQ_RULES), without(name, FINE_TUNED_PREFIX))
                     : copy_string(without(name, PREFIX));
    char *spelled = apply_rules(WEIGHT_NORM_RULES, COUNT_OF(WEIGHT_NORM_RULES), bare);
    char *standard = format_string("%s%s", is_in_network(spelled) ? PREFIX : "", spelled);
    free(bare);
    free(spelled);
    return standard;
}
