#include "src/eval/score/evaluation.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Without the objective, nothing here tells a good model from a random one. */
static const char *verdict_on(const Evaluation *evaluation) {
    const ModelConfig *config = &evaluation->settings.model;
    const double last_effective_rank = evaluation->effective_ranks[config->encoder_layers], least_healthy = 2;
    if (isnan(last_effective_rank) ||
        (has_score(evaluation) && !evaluation->has_no_loss && !isfinite(evaluation->score.values[0])))
        return "diverged";
    if (!has_score(evaluation))
        return last_effective_rank < least_healthy ? "collapsed" : "not collapsed";
    if (is_collapsed(&evaluation->score, config))
        return "collapsed";
    if (is_guessing(&evaluation->score, config))
        return "at chance";
    const Scoring *scoring = scoring_of(config);
    const char *shortcoming = scoring->shortcoming ? scoring->shortcoming(&evaluation->score) : NULL;
    return shortcoming ? shortcoming : "healthy";
}

/* The settings that its score depends on, or NULL. The caller releases them. */
static json_t *conditions_of(const Evaluation *evaluation) {
    const ModelConfig *config = &evaluation->settings.model;
    const Scoring *scoring = scoring_of(config);
    return has_score(evaluation) && scoring->conditions ? scoring->conditions(config) : NULL;
}

void print_evaluation_json(const Evaluation *evaluation) {
    const ModelConfig *config = &evaluation->settings.model;
    const Score *score = &evaluation->score;
    json_t *line = metrics_line(score, IN_VALIDATION, evaluation->source.update),
           *effective_ranks = json_array();
    json_object_update_new(line, json_pack("{s:o, s:I, s:I, s:I}", "model", json_text(evaluation->name),
                                           "clips", (json_int_t)evaluation->clips, "files_skipped",
                                           (json_int_t)evaluation->files_skipped, "clips_skipped",
                                           (json_int_t)evaluation->clips_skipped));
    for (int i = 0; score->statistics[i].name; i++) {
        const Statistic *statistic = &score->statistics[i];
        const double value = score->values[i];
        if (statistic->baseline.chance_key)
            json_object_set_new(
                line, statistic->baseline.chance_key,
                json_number_or_null(has_score(evaluation) ? statistic->baseline.value(config) : NAN));
        if (statistic->since == IN_EVALUATION)
            json_object_set_new(line, statistic->name,
                                statistic->unit == UNIT_COUNT && isfinite(value)
                                    ? json_integer((json_int_t)value)
                                    : json_number_or_null(value));
    }
    if (evaluation->is_unclean)
        json_object_set_new(line, "clean", json_false());
    json_object_update_new(line, conditions_of(evaluation));
    add_corpora_json(line, &evaluation->corpora, evaluation->by_corpus, IN_EVALUATION);
    for (int64_t state = 0; state <= config->encoder_layers; state++)
        json_array_append_new(effective_ranks, json_number_or_null(evaluation->effective_ranks[state]));
    json_object_update_new(
        line, json_pack("{s:o, s:s}", "effective_rank", effective_ranks, "verdict", verdict_on(evaluation)));
    json_print_line(line);
}

/* The table has a column for each model. */
typedef struct {
    enum { MODEL, UPDATE, CLIPS, CONDITION, STATISTIC, LAYER, VERDICT } kind;
    const char *key;             /* a condition's; or a statistic's corpus, which is NULL for all together */
    const Statistic *statistics; /* of one objective */
    int index;                   /* among those, or of a layer */
} Row;

/* NULL if the model has none. */
static const Score *score_on(const Evaluation *evaluation, const char *corpus) {
    for (int64_t i = 0; corpus && i < evaluation->corpora.count; i++)
        if (strcmp(evaluation->corpora.items[i], corpus) == 0)
            return &evaluation->by_corpus[i];
    return !corpus && has_score(evaluation) ? &evaluation->score : NULL;
}

static void append_statistic(Text *line, const Score *score, int index, const ModelConfig *config) {
    const Statistic *statistic = &score->statistics[index];
    const Baseline *baseline = &statistic->baseline;
    text_append(line, "%.*f%s", statistic->digits, shown_value(score, index),
                statistic->unit == UNIT_PERCENT ? "%" : "");
    if (baseline->chance_key)
        text_append(line, " (chance %.*f)", statistic->digits, baseline->value(config));
    else if (baseline->value)
        text_append(line, " of %.0f", baseline->value(config));
}

static void append_cell(Text *line, const Evaluation *evaluation, Row row) {
    const ModelConfig *config = &evaluation->settings.model;
    const Score *score = row.kind == STATISTIC ? score_on(evaluation, row.key) : NULL;
    json_t *conditions = conditions_of(evaluation);
    if (row.kind == MODEL || row.kind == VERDICT)
        text_append(line, "%s", row.kind == MODEL ? evaluation->name : verdict_on(evaluation));
    else if (row.kind == CLIPS || (row.kind == UPDATE && evaluation->source.trained_here))
        text_append(line, "%s%s",
                    with_commas(row.kind == CLIPS ? evaluation->clips : evaluation->source.update).chars,
                    row.kind == CLIPS && evaluation->is_unclean ? " (not clean)" : "");
    else if (row.kind == CONDITION && json_object_get(conditions, row.key))
        text_append(line, "%g", json_number_value(json_object_get(conditions, row.key)));
    else if (score && score->statistics == row.statistics)
        append_statistic(line, score, row.index, config);
    else if (row.kind == LAYER && row.index <= config->encoder_layers)
        text_append(line, "%.1f of %" PRId64, evaluation->effective_ranks[row.index],
                    config->encoder_embed_dim);
    else
        text_append(line, "-");
    json_decref(conditions);
}

static void print_row(const Evaluation *evaluations, int count, const char *heading, Row row) {
    enum { HEADING_WIDTH = 35, CELL_WIDTH = 21, GAP = 2 };
    Text line = {0};
    text_append(&line, "%s", heading);
    int64_t column = HEADING_WIDTH;
    for (const Evaluation *evaluation = evaluations; evaluation < evaluations + count; evaluation++) {
        text_append(&line, "%*s", (int)(column - line.length), "");
        append_cell(&line, evaluation, row);
        column = max64(column + max64((int64_t)strlen(evaluation->name), CELL_WIDTH), line.length) + GAP;
    }
    log_info("%s", line.chars);
    free(line.chars);
}

/* The first model that has a score of this objective on the corpus, or on all of them for NULL; or `count`.
 */
static int first_scored(const Evaluation *evaluations, int count, const Statistic *statistics,
                        const char *corpus) {
    int i = 0;
    while (i < count && !(evaluations[i].score.statistics == statistics && score_on(&evaluations[i], corpus)))
        i++;
    return i;
}

static void print_statistics(const Evaluation *evaluations, int count, const Statistic *statistics,
                             const char *corpus) {
    for (int i = 0; statistics[i].name; i++)
        print_row(evaluations, count, statistics[i].label, (Row){STATISTIC, corpus, statistics, i});
}

static void print_objectives(const Evaluation *evaluations, int count) {
    for (int i = 0; i < count; i++) {
        const Statistic *statistics = evaluations[i].score.statistics;
        if (first_scored(evaluations, count, statistics, NULL) != i)
            continue;
        json_t *conditions = conditions_of(&evaluations[i]);
        for (void *at = json_object_iter(conditions); at; at = json_object_iter_next(conditions, at))
            print_row(evaluations, count, json_object_iter_key(at),
                      (Row){CONDITION, json_object_iter_key(at)});
        json_decref(conditions);
        print_statistics(evaluations, count, statistics, NULL);
    }
}

static void print_corpora(const Evaluation *evaluations, int count) {
    for (int i = 0; i < count; i++)
        for (int64_t corpus = 0; corpus < evaluations[i].corpora.count; corpus++) {
            const char *name = evaluations[i].corpora.items[corpus];
            const Statistic *statistics = evaluations[i].score.statistics;
            if (first_scored(evaluations, count, statistics, name) == i) {
                log_info("\non %s", name);
                print_statistics(evaluations, count, statistics, name);
            }
        }
}

void print_evaluations(const Evaluation *evaluations, int count) {
    int64_t layers = 0;
    for (int i = 0; i < count; i++)
        layers = max64(layers, evaluations[i].settings.model.encoder_layers);
    print_row(evaluations, count, "model", (Row){MODEL});
    print_row(evaluations, count, "update", (Row){UPDATE});
    print_row(evaluations, count, "clips", (Row){CLIPS});
    print_objectives(evaluations, count);
    for (int layer = 0; layer <= layers; layer++)
        print_row(evaluations, count, phrase("effective rank, layer %d", layer).chars,
                  (Row){LAYER, .index = layer});
    print_row(evaluations, count, "verdict", (Row){VERDICT});
    print_corpora(evaluations, count);
    for (int i = 0; i < count; i++)
        if (!has_score(&evaluations[i]))
            log_note("%s has no head that can be scored on this audio, so it has no loss; `w2v-eval probe` "
                     "can tell it from random weights",
                     evaluations[i].name);
}
