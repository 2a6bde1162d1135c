/* What both programs do on starting and ending. */
#pragma once

#include "base/error.h"

#include <getopt.h>

typedef void HelpPrinter(int argc, char **argv);

/* Prints the help for --help or -h, or the version for --version, and says whether it did. */
bool answer_help(int argc, char **argv, const char *name, HelpPrinter *print_help);

/* The words that are not options, in their order. */
typedef struct {
    char **items;
    int count;
    const char *unknown_option; /* at which reading stopped */
} Operands;

/* `value` is NULL if the option has none, or lacks one that it needs. */
typedef bool OptionHandler(void *context, int option, const char *value, Error *error);

/* Takes options and operands in any order, and keeps the operands in argv. An option's `val` is its place in
 * the list. Abbreviations are refused, since a later option would change what they mean. */
bool read_command_line(int argc, char **argv, const char *name, const struct option *options,
                       OptionHandler *handle, void *context, Operands *operands, Error *error);

/* Joins the other ranks, or exits, and sets up the console. With `json`, standard output is kept for JSON. */
void program_start(bool json);

/* If anything was lost on the way to standard output, says so, and makes a success a failure. */
int status_after_output(ExitStatus status);

/* Prints the error of a failure, once for the job, and returns the status. */
int program_finish(ExitStatus status, const Error *error);
