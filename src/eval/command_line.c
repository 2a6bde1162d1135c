#include "src/eval/command_line.h"

#include "base/edits.h"
#include "base/encoding.h"
#include "base/numbers.h"
#include "base/option_names.h"
#include "base/text.h"
#include "data/sources/forms.h"
#include "src/eval/options.h"
#include "src/program.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* It has one more value than the setting, which is for training. */
static bool set_precision(Request *request, const char *value, Error *error) {
    for (Precision precision = PRECISION_AUTO; precision < PRECISION_COUNT; precision++)
        if (strcasecmp(value, precision_name(precision)) == 0) {
            request->settings.run.precision = precision;
            return true;
        }
    return FAIL(error, "--precision must be auto, fp32, bf16 or int8, not \"%s\"", value);
}

/* --outage-patience is data.outage_patience. */
static Label setting_of(const Option *option) {
    Label name;
    snprintf(name.chars, sizeof name, "%s.%s", option->kind == RUN_SETTING ? "run" : "data",
             option->name + strlen("--"));
    for (char *dash; (dash = strchr(name.chars, '-'));)
        *dash = '_';
    return name;
}

static bool set_value(Request *request, const Option *option, const char *value, Error *error) {
    void *field = (char *)request + option->offset;
    if (option->kind == TEXT) {
        *(const char **)field = value;
        return true;
    }
    request->has_channel |= option->kind == CHANNEL;
    if (option->kind == RUN_SETTING || option->kind == DATA_SETTING || option->kind == CHANNEL)
        return settings_set(&request->settings, setting_of(option).chars, value, error) ||
               FAIL_IN(error, "%s", option->name);
    if (option->kind == PRECISION)
        return set_precision(request, value, error);
    if (option->kind == ENCODING)
        return use_encoding(value, error) && settings_set(&request->settings, "data.encoding", value, error);
    const bool is_layer = field == &request->layer;
    for (Output output = OUTPUT_ALL_LAYERS; is_layer && output < OUTPUT_COUNT; output++)
        if (strcmp(value, OUTPUT_NAMES[output]) == 0) {
            request->output = output;
            return true;
        }
    double number;
    if (!parse_real(value, &number) || number < option->least || number > option->most ||
        (option->kind == INDEX ? !parse_integer(value, field) : !parse_real(value, field)))
        return FAIL(error, "%s must be a %snumber from %g to %g%s, not \"%s\"", option->name,
                    option->kind == INDEX ? "whole " : "", option->least, option->most,
                    is_layer ? ", or all, logits or codes" : "", value);
    return true;
}

typedef struct {
    Request *request;
    bool given[OPTION_COUNT];
} Parser;

static bool take_option(void *context, int index, const char *value, Error *error) {
    Parser *parser = context;
    const Option *option = &OPTIONS[index];
    if (parser->given[index])
        return FAIL(error, "%s is given twice", option->name);
    parser->given[index] = true;
    if (option->kind == FLAG) {
        *((bool *)parser->request + option->offset) = true;
        return !value || FAIL(error, "%s takes no value", option->name);
    }
    if (!value || !*value || starts_with(value, "--"))
        return FAIL(error, "%s needs a value", option->name);
    return set_value(parser->request, option, value, error);
}

/* With no command's name first, the command is the score. */
static void take_command(Request *request, Operands words) {
    int first_path = 0;
    for (int64_t i = 0; words.count > 0 && i < COMMAND_COUNT; i++)
        if (strcmp(words.items[0], COMMANDS[i].name) == 0) {
            request->command = (Command)i;
            first_path = 1;
        }
    request->paths = words.items + first_path;
    request->path_count = words.count - first_path;
}

/* A first word that is no command is a model, unless nothing has that name and it looks like a command: it is
 * close to one, or a path follows it. */
static bool check_first_word(Operands words, Error *error) {
    enum { MOST_TYPING_ERRORS = 2 };
    const char *word = words.items[0];
    struct stat status;
    if (strpbrk(word, "/.") || lstat(word, &status) == 0 || errno != ENOENT)
        return true;
    for (int64_t i = 0; i < COMMAND_COUNT; i++)
        if (fewest_edits(word, COMMANDS[i].name, BY_CHARACTER).count <=
            min64(MOST_TYPING_ERRORS, (int64_t)strlen(COMMANDS[i].name) - 1))
            return FAIL(error, "unknown command %s; did you mean %s?", word, COMMANDS[i].name);
    return words.count == 1 ||
           FAIL(error, "unknown command %s, and no model has that name; see w2v-eval --help", word);
}

static bool check_search(const Request *request, Error *error) {
    const bool has_alpha = !isnan(request->alpha), has_beta = !isnan(request->beta);
    if (request->command == COMMAND_TRANSCRIBE && !request->data &&
        (!request->tune || request->words || request->srt || request->out || request->segments))
        return FAIL(error, "transcribe needs --data; see w2v-eval transcribe --help");
    if (!request->lm && (request->tune || has_alpha || has_beta))
        return FAIL(error, "%s needs --lm", request->tune ? "--tune" : has_alpha ? "--alpha" : "--beta");
    if (request->tune && has_alpha && has_beta)
        return FAIL(error, "--tune has nothing to find, since both --alpha and --beta are given");
    return true;
}

static bool check_command(const Request *request, const bool *given, Error *error) {
    const int command = 1 << request->command;
    const char *name = COMMANDS[request->command].name;
    if (request->path_count == 0)
        return FAIL(error, "no %s given; see w2v-eval --help",
                    command == REPORT    ? "run"
                    : command == COMPARE ? "answers"
                                         : "model");
    if (request->path_count > 2 && command == COMPARE)
        return FAIL(error, "compare takes the answers of one or two systems, and %s is a third",
                    request->paths[2]);
    if (request->path_count > 1 && !(command & (SCORE | COMPARE | REPORT)))
        return FAIL(error, "%s takes one model, and %s is a second", name, request->paths[1]);
    if (command == PROBE && request->output > OUTPUT_ALL_LAYERS)
        return FAIL(error, "probe takes no --layer %s; see w2v-eval probe --help",
                    OUTPUT_NAMES[request->output]);
    for (int64_t i = 0; i < OPTION_COUNT; i++) {
        if (given[i] && !(OPTIONS[i].allowed_in & command))
            return FAIL(error, "%s takes no %s; see w2v-eval %s --help", name, OPTIONS[i].name, name);
        if (!given[i] && OPTIONS[i].needed_by & command)
            return FAIL(error, "%s needs %s; see w2v-eval %s --help", name, OPTIONS[i].name, name);
    }
    return check_search(request, error);
}

bool parse_request(int argc, char **argv, Request *request, Error *error) {
    *request = (Request){.layer = AUTO,
                         .window = AUTO,
                         .hours = AUTO,
                         .min_seconds = AUTO,
                         .max_seconds = AUTO,
                         .min_score = AUTO,
                         .beam = AUTO,
                         .alpha = NAN,
                         .beta = NAN};
    settings_default(&request->settings);
    struct option options[OPTION_COUNT + 1] = {0};
    for (int i = 0; i < OPTION_COUNT; i++) /* a flag's value is taken too, to be refused by name */
        options[i] =
            (struct option){OPTIONS[i].name + strlen("--"),
                            OPTIONS[i].kind == FLAG ? optional_argument : required_argument, NULL, i};
    Parser parser = {request};
    Operands words;
    use_dashed_options();
    if (!read_command_line(argc, argv, "w2v-eval", options, take_option, &parser, &words, error))
        return false;
    take_command(request, words);
    use_label_option(SPELLING & 1 << request->command ? "--column" : NULL);
    const bool names_no_command = words.count > 0 && request->path_count == words.count;
    return (!names_no_command || check_first_word(words, error)) &&
           check_command(request, parser.given, error);
}
