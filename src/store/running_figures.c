#include "src/store/running_figures.h"

#include "base/numbers.h"
#include "base/text.h"

#include <stdlib.h>

typedef struct {
    const char *key;
    size_t offset;
    int reals; /* how many; 0 for one integer */
} Field;

#define FIELD(member) #member, offsetof(RunningFigures, member)

static const Field FIELDS[] = {
    {FIELD(interval.updates)},
    {FIELD(interval.totals), TOTAL_COUNT},
    {FIELD(interval.phase_seconds), PHASE_COUNT},
    {FIELD(interval.seconds), 1},
    {FIELD(interval.audio_seconds), 1},
    {FIELD(interval.gradient_norms), 1},
    {FIELD(interval.learning_rate), 1},
    {FIELD(interval.skipped_updates)},
    {FIELD(health.recent), MAX_STATISTICS},
    {FIELD(health.updates_seen)},
    {FIELD(health.collapsed_for)},
    {FIELD(overfitting.train_sum), 1},
    {FIELD(overfitting.train_updates)},
    {FIELD(overfitting.lowest_update)},
    {FIELD(overfitting.lowest_valid), 1},
    {FIELD(overfitting.train_at_lowest), 1},
    {FIELD(overfitting.best_score), 1},
    {FIELD(overfitting.climbs)},
    {FIELD(overfitting.warnings)},
    {FIELD(contest.validations)},
    {FIELD(contest.best), MAX_STATISTICS},
    {FIELD(contest.lowest_loss), 1},
    {FIELD(contest.stale)},
};

/* As text, since the file's numbers are rounded to 15 digits. */
static json_t *reals_json(const double *reals, int count) {
    Text text = {0};
    for (int i = 0; i < count; i++)
        text_append(&text, "%s%.17g", i ? " " : "", reals[i]);
    json_t *json = json_string(text.chars);
    free(text.chars);
    return json;
}

json_t *running_figures_json(const RunningFigures *figures) {
    json_t *json = json_object();
    for (const Field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const void *place = (const char *)figures + field->offset;
        json_object_set_new(json, field->key,
                            field->reals ? reals_json(place, field->reals)
                                         : json_integer(*(const int64_t *)place));
    }
    return json;
}

static void read_reals(const char *text, double *reals, int count) {
    char *end;
    for (int i = 0; text && i < count; i++, text = end)
        reals[i] = strtod(text, &end);
}

RunningFigures running_figures_from(const json_t *json) {
    RunningFigures figures = {0};
    for (const Field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const json_t *value = json_object_get(json, field->key);
        void *place = (char *)&figures + field->offset;
        if (field->reals)
            read_reals(json_string_value(value), place, field->reals);
        else
            *(int64_t *)place = json_integer_value(value);
    }
    return figures;
}
