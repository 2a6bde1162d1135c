/* The commands and options of w2v-eval. These tables drive both parsing and --help. */
#pragma once

#include "src/eval/request.h"

#include <stddef.h>

enum { COMMAND_COUNT = COMMAND_CONVERT + 1, OPTION_COUNT = 39 };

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
    ALIGN = 1 << COMMAND_ALIGN,
    LM = 1 << COMMAND_LM,
    COMPARE = 1 << COMMAND_COMPARE,
    REPORT = 1 << COMMAND_REPORT,
    CONVERT = 1 << COMMAND_CONVERT,
    JOBS = FEATURES | TRANSCRIBE | ALIGN,
    COMPUTING = SCORE | PROBE | JOBS,
    READING = COMPUTING | LM | COMPARE,
    SPELLING = PROBE | TRANSCRIBE | ALIGN | LM | COMPARE,
};

typedef enum {
    FLAG,
    TEXT,
    INDEX,
    AMOUNT,
    RUN_SETTING,
    DATA_SETTING,
    PRECISION,
    CHANNEL,
    ENCODING
} OptionKind;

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
