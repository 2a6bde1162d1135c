#include "model/objectives/statistics.h"

Score score_from_totals(const Statistic *statistics, const double totals[TOTAL_COUNT]) {
    Score score = {statistics};
    for (int i = 0; statistics[i].name; i++) {
        const Statistic *statistic = &statistics[i];
        const double count = statistic->unit == UNIT_COUNT ? 1 : totals[statistic->per];
        for (int total = 0; total < TOTAL_COUNT; total++)
            if (statistic->terms & TERM(total))
                score.values[i] += totals[total] / (statistic->unit == UNIT_BITS ? count * M_LN2 : count);
    }
    return score;
}

Score uniform_score(const Statistic *statistics, double value) {
    Score score = {statistics};
    for (int i = 0; i < MAX_STATISTICS; i++)
        score.values[i] = value;
    return score;
}

json_t *add_score_json(json_t *object, const Score *score, Occasion occasion) {
    for (int i = 0; score->statistics[i].name; i++)
        if (score->statistics[i].since <= occasion)
            json_object_set_new(object, score->statistics[i].name, json_number_or_null(score->values[i]));
    return object;
}

json_t *metrics_line(const Score *score, Occasion occasion, int64_t update) {
    json_t *line = json_pack("{s:s, s:I}", "split", split_name(occasion), "update", (json_int_t)update);
    return add_score_json(line, score, occasion);
}

void add_corpora_json(json_t *line, const StringList *names, const Score *scores, Occasion occasion) {
    if (names->count < 2)
        return;
    json_t *corpora = json_object();
    for (int64_t i = 0; i < names->count; i++) {
        json_t *name = json_text(names->items[i]);
        json_object_set_new(corpora, json_string_value(name),
                            add_score_json(json_object(), &scores[i], occasion));
        json_decref(name);
    }
    json_object_set_new(line, "corpora", corpora);
}

static double ranked_value(const Score *score, const Statistic *statistics, int index) {
    const double ceiling = statistics[index].ceiling;
    return ceiling > 0 && score->values[index] > ceiling ? ceiling : score->values[index];
}

bool is_better(const Score *score, const Score *other) {
    const Statistic *statistics = score->statistics;
    for (int i = 0; statistics[i].name; i++) {
        const double ours = ranked_value(score, statistics, i), theirs = ranked_value(other, statistics, i);
        if (statistics[i].decides_best && ours != theirs)
            return ours < theirs;
    }
    return false;
}

Phrase describe_deciding(const Score *score) {
    Phrase text = {""};
    for (int i = 0; score->statistics[i].name; i++) {
        const Statistic *statistic = &score->statistics[i];
        if (statistic->decides_best)
            text =
                phrase("%s%s%s %.*f%s", text.chars, *text.chars ? ", " : "",
                       statistic->unit == UNIT_PERCENT ? statistic->label : statistic->name,
                       statistic->digits, shown_value(score, i), statistic->unit == UNIT_PERCENT ? "%" : "");
    }
    return text;
}

const Statistic *main_statistic(const Statistic *statistics) {
    while (!statistics->decides_best)
        statistics++;
    return statistics;
}
