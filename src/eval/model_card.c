#include "src/eval/model_card.h"

#include "base/durable.h"
#include "base/files.h"
#include "model/files/transformers_config.h"
#include "src/settings/definitions.h"
#include "src/store/checkpoint.h"

#include <stdlib.h>

static void append_introduction(Text *card, const CheckpointState *state) {
    const Settings *settings = &state->settings;
    text_append(card,
                "---\nlibrary_name: transformers\npipeline_tag: %s\ntags:\n- wav2vec2\n- audio\n---\n\n",
                is_recogniser(&settings->model) ? "automatic-speech-recognition" : "feature-extraction");
    text_append(card, "# A wav2vec 2.0 %s\n\n", is_recogniser(&settings->model) ? "recogniser" : "model");
    text_append(card,
                "Made by w2v " W2V_VERSION " with %s, from %s: %s of %s updates, on %.2f hours of audio.\n"
                "It is a `%s`, and takes audio of 16 kHz.\n",
                objective_of(&settings->model)->title,
                settings->run.init[0] ? "an earlier model" : "random weights",
                with_commas(state->progress.update).chars, with_commas(settings->optimizer.max_update).chars,
                state->corpus.hours, transformers_class(&settings->model, true).chars);
}

static void append_scores(Text *card, const CheckpointState *state) {
    const Score *score = &state->valid;
    text_append(card, "\n## Scores\n\n");
    if (isnan(score->values[main_statistic(score->statistics) - score->statistics])) {
        text_append(card, "This checkpoint was not validated. `w2v-eval` can score it.\n");
        return;
    }
    text_append(card, "On the run's validation set%s%s.\n\n| Measure | Value |\n|---|---|\n",
                state->corpus.is_unclean ? ", which is not clean" : "",
                is_recogniser(&state->settings.model) ? ", with greedy decoding" : "");
    for (int i = 0; score->statistics[i].name; i++) {
        const Statistic *statistic = &score->statistics[i];
        if (statistic->decides_best)
            text_append(card, "| %s | %.*f%s |\n", statistic->title, statistic->digits, shown_value(score, i),
                        statistic->unit == UNIT_PERCENT ? "%" : "");
    }
}

static bool belongs_on_card(const Setting *setting, const Settings *settings) {
    const bool is_local =
        setting->kind == VALUE_PATH || setting->kind == VALUE_SOURCES || setting->kind == VALUE_NAME;
    const bool only_runs_the_job = starts_with(setting->name, "run.") && !(setting->flags & FIXED);
    return is_used_with(setting, &settings->model) && !is_local && !only_runs_the_job;
}

static void append_settings(Text *card, const Settings *settings) {
    text_append(card, "\n## Settings\n\n| Setting | Value |\n|---|---|\n");
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        char *value = format_value(setting, settings);
        if (*value && belongs_on_card(setting, settings))
            text_append(card, "| `%s` | %s |\n", setting->name, value);
        free(value);
    }
}

bool write_model_card(const Pretrained *model, const char *folder, Error *error) {
    CheckpointState state;
    if (!checkpoint_state_from(model->state, &state, error))
        return FAIL_IN(error, "%s/" STATE_FILE, model->path);
    Text card = {0};
    append_introduction(&card, &state);
    append_scores(&card, &state);
    append_settings(&card, &state.settings);
    const bool ok = write_text_file(in_folder(folder, MODEL_CARD_FILE).chars, card.chars, error);
    free(card.chars);
    return ok;
}
