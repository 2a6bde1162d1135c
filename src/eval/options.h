/* The commands and options of w2v-eval. These tables drive both parsing and --help. */
#pragma once

#include "src/eval/request.h"

#include <stddef.h>

enum { COMMAND_COUNT = COMMAND_CONVERT + 1, OPTION_COUNT = 34 };

typedef struct {
    const char *name, *arguments, *summary, *description;
} CommandInfo;

extern const CommandInfo COMMANDS[COMMAND_COUNT];

/* Sets of commands. */
enum {
    SCORE = 1 << COMMAND_SCORE,
    FEATURES = 1 << COMMAND_FEATURES,
    PROBE = 1 << COMMAND_PROBE,
    TRANSCRIBE = 1 << COMMAND_TRANSCRIBE,
    LM = 1 << COMMAND_LM,
    COMPARE = 1 << COMMAND_COMPARE,
    REPORT = 1 << COMMAND_REPORT,
    CONVERT = 1 << COMMAND_CONVERT,
    COMPUTING = SCORE | FEATURES | PROBE | TRANSCRIBE,
    READING = COMPUTING | LM | COMPARE,
    SPELLING = PROBE | TRANSCRIBE | LM | COMPARE,
};

typedef enum { FLAG, TEXT, INDEX, AMOUNT, RUN_SETTING, PRECISION, PATIENCE, CHANNEL, ENCODING } OptionKind;

typedef struct {
    const char *name, *value_name;
    const char *help; /* NULL if the commands' descriptions explain it */
    OptionKind kind;
    size_t offset; /* in a Request */
    int allowed_in, needed_by;
    double least, most; /* of a number */
} Option;

extern const Option OPTIONS[];

/* The words that --layer takes. The first is NULL. */
extern const char *const OUTPUT_NAMES[OUTPUT_COUNT];

/* The help of the command that the first word names, or else an overview. */
void print_eval_help(int argc, char **argv);
