#include "model/families.h"

#include <string.h>

static const Family FAMILIES[] = {
    {"wav2vec2", "wav2vec2.", "Wav2Vec2"},
};

const Family *family_of(const ModelConfig *config) {
    return &FAMILIES[config->family];
}

bool set_family(ModelConfig *config, const char *model_type) {
    for (config->family = 0; config->family < COUNT_OF(FAMILIES); config->family++)
        if (strcmp(model_type, family_of(config)->model_type) == 0)
            return true;
    return false;
}
