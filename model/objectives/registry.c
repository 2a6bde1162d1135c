#include "model/objectives/registry.h"

/* With the name that objective.type gives it. A published model's options are those of the first, which
 * pretrained it. If it has the heads of several, it opens with the last. */
#define FOR_EACH_OBJECTIVE(ROW) \
    ROW("wav2vec2", WAV2VEC2)   \
    ROW("ctc", CTC)

#define DECLARATION(name, objective) extern const Objective objective;
#define NAME(name, objective) name,
#define ADDRESS(name, objective) &(objective),

FOR_EACH_OBJECTIVE(DECLARATION)

const Objective *const OBJECTIVES[] = {FOR_EACH_OBJECTIVE(ADDRESS) NULL};
const char *const OBJECTIVE_NAMES[] = {FOR_EACH_OBJECTIVE(NAME) NULL};

bool model_config_check(const ModelConfig *config, Error *error) {
    const Objective *objective = objective_of(config);
    return (!objective->check || objective->check(config, error)) && network_config_check(config, error);
}

Model *model_create(const ModelConfig *config, Device *device) {
    return model_assemble(config, &objective_of(config)->head, device);
}
