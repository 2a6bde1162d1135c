/* OmegaConf's references: ${group.key}, ${.sibling}, ${..uncle} and ${list[0]}, alone or within a text. */
#pragma once

#include "base/json.h"

/* Start from {tree}. All its calls together do a bounded amount of work. */
typedef struct {
    json_t *tree;
    int64_t steps;
    int depth;
    bool is_left_open; /* some part of the current option is */
} Resolver;

/* The value of a mapping's key, or the item of a list whose index that is. NULL if there is none. */
json_t *child_of(const json_t *parent, const char *key);

/* A top-level value as it is written, or else the one that it refers to. */
bool find_group(Resolver *resolver, const char *group, json_t **found, Error *error);

/* A key of that, or with NULL the value itself as its _name: with no reference left, and in the option's
 * type. It is LEFT_OPEN if any part is. The caller releases it, also after a failure. */
bool resolve_option(Resolver *resolver, const char *group, const char *key, json_t **value, Error *error);
