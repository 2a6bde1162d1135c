#include "src/train/initial_model.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/settings/architecture.h"
#include "src/store/checkpoint.h"
#include "src/store/pretrained.h"

#include <stdlib.h>
#include <string.h>

/* A run that has begun no longer needs its model, which may be gone by now or left out of the command.
 * Returns whether `path` holds such a run. */
static bool adopt_from_checkpoint(Settings *settings, const char *path) {
    CheckpointState state;
    char *folder;
    Error ignored;
    if (!path[0] || !find_model_folder(path, TO_RESUME, &folder, &ignored))
        return false;
    const bool found = checkpoint_open(folder, VERIFY_STATE, &state, &ignored);
    free(folder);
    if (found && !settings->run.init[0])
        memcpy(settings->run.init, state.settings.run.init, sizeof settings->run.init);
    if (found && settings->run.init[0])
        settings_inherit(settings, &state.settings.model, state.settings.data.normalize);
    return found;
}

static bool adopt_from_model(Settings *settings, const Pretrained *model, Error *error) {
    settings_inherit(settings, &model->config, model->normalize);
    if (!settings_fit_model(settings, &model->config, has_head(model), error))
        return FAIL_IN(error, "%s", model->path);
    if (settings->data.normalize != model->normalize && !model->normalize_is_assumed)
        log_warning("data.normalize is %s, but the model expects audio that is %snormalised",
                    settings->data.normalize ? "true" : "false", model->normalize ? "" : "not ");
    return true;
}

static bool adopt_on_leader(Settings *settings, Error *error) {
    if (adopt_from_checkpoint(settings, settings->run.dir) ||
        adopt_from_checkpoint(settings, settings->run.resume_from) || !settings->run.init[0])
        return true;
    Pretrained model;
    const bool ok =
        pretrained_open(settings->run.init, &model, error) && adopt_from_model(settings, &model, error);
    pretrained_close(&model);
    return ok || FAIL_IN(error, "run.init");
}

bool adopt_initial_model(Settings *settings, Error *error) {
    if (!world_agree(!is_leader() || adopt_on_leader(settings, error), error))
        return false;
    world_broadcast(settings->run.init, sizeof settings->run.init);
    if (!settings->run.init[0])
        return true;
    world_broadcast(&settings->model, sizeof settings->model);
    world_broadcast(&settings->data.normalize, sizeof settings->data.normalize);
    if (!settings_check(settings, error))
        return FAIL_IN(error, "the settings, with the architecture of run.init");
    return true;
}

static void describe_start(const Settings *settings, const Pretrained *model, const Parameters *parameters) {
    pretrained_describe(model, parameters);
    Text line = {0};
    text_append(&line, "with a new optimizer and schedule");
    const Objective *objective = objective_of(&settings->model);
    const bool trained_alike = model->trained_here && objective_of(&model->config) == objective;
    if (objective->describe_start)
        objective->describe_start(&line, &settings->model, trained_alike ? &model->config : NULL,
                                  model->update);
    log_info("start    %s%s", line.chars,
             settings->model.feature_grad_mult == 0 ? "; the extractor is frozen" : "");
    free(line.chars);
}

bool read_initial_model(const Settings *settings, bool keeps_vocabulary, const Parameters *parameters,
                        float *flat, Error *error) {
    Pretrained model;
    bool ok = pretrained_open(settings->run.init, &model, error) &&
              settings_fit_model(settings, &model.config, has_head(&model), error);
    if (objective_of(&model.config) != objective_of(&settings->model) ||
        (is_recogniser(&settings->model) && !keeps_vocabulary))
        ignore_head(&model.match);
    ok = ok && pretrained_read(&model, parameters, (uint64_t)settings->run.seed, flat, error);
    if (ok)
        describe_start(settings, &model, parameters);
    pretrained_close(&model);
    return ok || FAIL_IN(error, "run.init");
}
