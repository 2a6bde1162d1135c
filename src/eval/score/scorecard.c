#include "src/eval/score/scorecard.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Without the objective, nothing here tells a good model from a random one. */
static const char *verdict_on(const Scorecard *card) {
    const ModelConfig *config = &card->settings.model;
    const double last_rank = card->ranks[config->encoder_layers];
    if (isnan(last_rank) || (card->source.has_objective && !isfinite(card->score.loss)))
        return "diverged";
    if (!card->source.has_objective)
        return last_rank < 2 ? "collapsed" : "not collapsed";
    if (is_collapsed(&card->score, config))
        return "collapsed";
    return is_guessing(&card->score, config) ? "at chance" : "healthy";
}

void print_scorecard_json(const Scorecard *card) {
    const ModelConfig *config = &card->settings.model;
    const bool scored = card->source.has_objective;
    const Score unknown = score_from_totals((double[TOTAL_COUNT]){0});
    json_t *line = score_json(scored ? &card->score : &unknown, "valid", card->source.state.progress.update);
    json_t *ranks = json_array();
    for (int64_t state = 0; state <= config->encoder_layers; state++)
        json_array_append_new(ranks, json_number_or_null(card->ranks[state]));
    const double chance = scored ? chance_bits(config) : NAN;
    json_object_update_new(
        line, json_pack("{s:o, s:I, s:I, s:I, s:o, s:o, s:o, s:o, s:s}", "model", json_text(card->name),
                        "clips", (json_int_t)card->clips, "files_skipped", (json_int_t)card->files_skipped,
                        "clips_skipped", (json_int_t)card->clips_skipped, "chance_loss",
                        json_number_or_null(chance), "chance_accuracy", json_number_or_null(exp2(-chance)),
                        "dead_codes", scored ? json_integer(card->dead_codes) : json_null(), "effective_rank",
                        ranks, "verdict", verdict_on(card)));
    json_print_line(line);
}

/* A row of the table for each, and a column for each model. */
typedef enum {
    UPDATE,
    CLIPS,
    LOSS,
    CONTRASTIVE,
    DIVERSITY,
    PENALTY,
    ACCURACY,
    PROB_PERPLEXITY,
    CODE_PERPLEXITY,
    DEAD_CODES,
    EQUAL_NEGATIVES,
    FIRST_RANK
} Measure;

static const char *const MEASURE_NAMES[FIRST_RANK] = {"update",
                                                      "clips",
                                                      "loss, bits per masked frame",
                                                      "  contrastive",
                                                      "  diversity",
                                                      "  penalty",
                                                      "accuracy",
                                                      "prob perplexity",
                                                      "code perplexity",
                                                      "dead codes",
                                                      "negatives equal to their positive"};

static Label objective_cell(const Scorecard *card, Measure measure) {
    const Score *s = &card->score;
    const double chance = chance_bits(&card->settings.model),
                 codes = (double)code_count(&card->settings.model);
    const struct {
        const char *format;
        double value, beside;
    } cells[FIRST_RANK] = {
        [LOSS] = {"%.3f", s->loss},
        [CONTRASTIVE] = {"%.3f (chance %.3f)", s->loss_contrastive, chance},
        [DIVERSITY] = {"%.3f", s->loss_diversity},
        [PENALTY] = {"%.3f", s->loss_penalty},
        [ACCURACY] = {"%.3f (chance %.3f)", s->accuracy, exp2(-chance)},
        [PROB_PERPLEXITY] = {"%.1f of %.0f", s->prob_perplexity, codes},
        [CODE_PERPLEXITY] = {"%.1f of %.0f", s->code_perplexity, codes},
        [DEAD_CODES] = {"%.0f of %.0f", (double)card->dead_codes, codes},
        [EQUAL_NEGATIVES] = {"%.1f%%", 100 * s->equal_negatives},
    };
    Label cell;
    snprintf(cell.chars, sizeof cell.chars, cells[measure].format, cells[measure].value,
             cells[measure].beside);
    return cell;
}

static Label cell_at(const Scorecard *card, int64_t row) {
    const ModelConfig *config = &card->settings.model;
    Label cell = {"-"};
    if (row == UPDATE)
        return card->source.trained_here ? with_commas(card->source.state.progress.update) : cell;
    if (row == CLIPS)
        return with_commas(card->clips);
    if (row < FIRST_RANK)
        return card->source.has_objective ? objective_cell(card, (Measure)row) : cell;
    if (row - FIRST_RANK <= config->encoder_layers)
        snprintf(cell.chars, sizeof cell.chars, "%.1f of %" PRId64, card->ranks[row - FIRST_RANK],
                 config->encoder_embed_dim);
    return cell;
}

/* Row −1 names the models, and row `end` judges them. */
static void print_row(const Scorecard *cards, int count, int64_t row, int64_t end) {
    enum { HEADING_WIDTH = 35, CELL_WIDTH = 21 };
    Text line = {0};
    if (row >= FIRST_RANK && row < end)
        text_append(&line, "effective rank, layer %" PRId64, row - FIRST_RANK);
    else
        text_append(&line, "%s", row < 0 ? "model" : row == end ? "verdict" : MEASURE_NAMES[row]);
    int64_t column = HEADING_WIDTH;
    for (const Scorecard *card = cards; card < cards + count; card++) {
        const Label cell = row < 0 || row == end ? (Label){""} : cell_at(card, row);
        text_append(&line, "%*s%s", (int)(column - line.length), "",
                    row < 0      ? card->name
                    : row == end ? verdict_on(card)
                                 : cell.chars);
        column = max64(column + max64((int64_t)strlen(card->name), CELL_WIDTH), line.length) + 2;
    }
    log_info("%s", line.chars);
    free(line.chars);
}

void print_scorecards(const Scorecard *cards, int count) {
    int64_t end = 0;
    bool any_objective = false;
    for (int i = 0; i < count; i++) {
        end = max64(end, FIRST_RANK + cards[i].settings.model.encoder_layers + 1);
        any_objective |= cards[i].source.has_objective;
    }
    for (int64_t row = -1; row <= end; row++)
        if (any_objective || row < LOSS || row >= FIRST_RANK)
            print_row(cards, count, row, end);
    for (int i = 0; i < count; i++)
        if (!cards[i].source.has_objective)
            log_note(
                "%s has no quantizer, so it has no loss; `w2v-eval probe` can tell it from random weights",
                cards[i].name);
}
