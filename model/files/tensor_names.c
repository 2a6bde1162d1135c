#include "model/files/tensor_names.h"

#include "base/alloc.h"
#include "model/objectives/registry.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK "feature_extractor.conv_layers.#."
#define LAYER "encoder.layers.#."
#define POSITIONS "encoder.pos_conv_embed.conv."

static const Renaming FAIRSEQ_RULES[] = {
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
    {0},
};

static const Renaming WEIGHT_NORM_RULES[] = {
    {POSITIONS "parametrizations.weight.original0", POSITIONS "weight_g"},
    {POSITIONS "parametrizations.weight.original1", POSITIONS "weight_v"},
    {0},
};

static const char FINE_TUNED_PREFIX[] = "w2v_encoder.w2v_model."; /* of fairseq */
static const char *const NETWORK[] = {"feature_extractor.", "feature_projection.", "masked_spec_embed",
                                      "encoder.", "adapter."};

/* Every network has this module, under one name in transformers and fairseq. */
static const char FIRST_BLOCK[] = "feature_extractor.conv_layers.0.";

/* torch's wrappers may go round any module: torch.compile, FSDP and activation checkpointing. */
static const char *const INNER_WRAPPERS[] = {"_orig_mod.", "_fsdp_wrapped_module.",
                                             "_checkpoint_wrapped_module."};

/* NULL if the rule does not fit. */
static char *apply_rule(const Renaming *rule, const char *name) {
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

/* By the first rule that fits. Frees the name. */
static char *apply_rules(const Renaming *rules, char *name) {
    for (const Renaming *rule = rules; rule && rule->from; rule++) {
        char *renamed = apply_rule(rule, name);
        if (renamed) {
            free(name);
            return renamed;
        }
    }
    return name;
}

static bool is_network_module(const char *name) {
    for (int64_t i = 0; i < COUNT_OF(NETWORK); i++)
        if (starts_with(name, NETWORK[i]))
            return true;
    return false;
}

static char *without_inner_wrappers(const char *name) {
    char *bare = copy_string(name);
    for (int64_t i = 0; i < COUNT_OF(INNER_WRAPPERS); i++)
        for (char *found; (found = strstr(bare, INNER_WRAPPERS[i]));) {
            const char *rest = found + strlen(INNER_WRAPPERS[i]);
            memmove(found, rest, strlen(rest) + 1);
        }
    return bare;
}

char *network_prefix(const char *name) {
    char *prefix = without_inner_wrappers(name), *end = strstr(prefix, FIRST_BLOCK);
    if (!end || (end > prefix && end[-1] != '.')) {
        free(prefix);
        return NULL;
    }
    *end = '\0';
    return prefix;
}

/* A head stands beside the network, and so shares all of its prefix but for the network's own name. */
static const char *without_wrapper(const char *name, Naming naming) {
    const char *own = naming.from_fairseq ? FINE_TUNED_PREFIX : naming.canonical;
    const size_t whole = strlen(naming.network), shared = whole - strlen(own);
    const bool is_beside = whole >= strlen(own) && strcmp(naming.network + shared, own) == 0 &&
                           strncmp(name, naming.network, shared) == 0;
    return is_beside ? name + shared : name;
}

/* A head may name its modules as the network does: an x-vector's has a feature_extractor. */
char *standard_name(const char *name, Naming naming) {
    char *whole = without_inner_wrappers(name);
    const bool is_inside = starts_with(whole, naming.network);
    char *bare = copy_string(is_inside ? whole + strlen(naming.network) : without_wrapper(whole, naming));
    free(whole);
    if (naming.from_fairseq)
        bare = apply_rules(FAIRSEQ_RULES, bare);
    for (const Objective *const *objective = OBJECTIVES; naming.from_fairseq && *objective; objective++)
        bare = apply_rules((*objective)->spellings->fairseq_tensors, bare);
    bare = apply_rules(WEIGHT_NORM_RULES, bare);
    char *standard =
        format_string("%s%s", is_inside && is_network_module(bare) ? naming.canonical : "", bare);
    free(bare);
    return standard;
}
