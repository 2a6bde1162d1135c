#include "src/train/command_line.h"

#include "src/settings/lookup.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The options that choose a command come first, and have its number. */
enum { VERIFY = HELP_CONFIG + 1, JSON, STRICT, GPUS, GPU_MEMORY, OPTION_END };

static const struct option OPTIONS[OPTION_END + 1] = {
    {"dry-run", no_argument, NULL, DRY_RUN},
    {"bench", no_argument, NULL, BENCH},
    {"selftest", optional_argument, NULL, SELFTEST},
    {"from-fairseq", no_argument, NULL, FROM_FAIRSEQ},
    {"help-config", no_argument, NULL, HELP_CONFIG},
    {"verify", no_argument, NULL, VERIFY},
    {"json", no_argument, NULL, JSON},
    {"strict", no_argument, NULL, STRICT},
    {"gpus", required_argument, NULL, GPUS},
    {"gpu-memory", required_argument, NULL, GPU_MEMORY},
};

typedef struct {
    Arguments *arguments;
    bool given[OPTION_END];
} Parsing;

static bool parse_gpu_count(const char *text, int64_t *count, Error *error) {
    enum { MOST_GPUS = 65536 };
    return (parse_integer(text, count) && *count >= 1 && *count <= MOST_GPUS) ||
           FAIL(error, "--gpus takes a number from 1 to %d, not \"%.80s\"", MOST_GPUS, text);
}

/* A card that is sold with 40 GB has 40 GiB. */
static bool parse_gpu_memory(const char *text, double *gibibytes, Error *error) {
    enum { MOST_GIBIBYTES = 2048 };
    char *unit;
    *gibibytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    const bool has_right_unit =
        !*unit || !strcasecmp(unit, "G") || !strcasecmp(unit, "GB") || !strcasecmp(unit, "GiB");
    return (has_right_unit && *gibibytes > 0 && *gibibytes <= MOST_GIBIBYTES) ||
           FAIL(error, "--gpu-memory takes the GiB of one GPU, such as 40, and at most %d; not \"%.80s\"",
                MOST_GIBIBYTES, text);
}

static bool take_option(void *context, int option, const char *value, Error *error) {
    Parsing *parsing = context;
    Arguments *arguments = parsing->arguments;
    parsing->given[option] = true;
    if (option == GPUS)
        return parse_gpu_count(value ? value : "", &arguments->dry_run.cards.count, error);
    if (option == GPU_MEMORY)
        return parse_gpu_memory(value ? value : "", &arguments->dry_run.cards.gibibytes, error);
    if (option <= HELP_CONFIG && arguments->command != HELP_CONFIG)
        arguments->command = (Command)option;
    arguments->quick_selftest |= value != NULL;
    return !value || strcmp(value, "quick") == 0 ||
           FAIL(error, "unknown option --selftest=%s; see w2v-train --help", value);
}

static bool check_combination(const bool *given, Error *error) {
    if (given[DRY_RUN] + given[BENCH] + given[SELFTEST] + given[FROM_FAIRSEQ] > 1)
        return FAIL(error, "give only one of --dry-run, --bench, --selftest and --from-fairseq");
    if ((given[VERIFY] || (given[JSON] && !given[BENCH])) && !given[DRY_RUN])
        return FAIL(error, "--verify and --json go with --dry-run");
    if ((given[STRICT] || given[GPUS] || given[GPU_MEMORY]) && !given[DRY_RUN])
        return FAIL(
            error,
            "--strict, --gpus and --gpu-memory go with --dry-run. To train on N GPUs, use mpirun -np N");
    return given[GPUS] == given[GPU_MEMORY] ||
           FAIL(error, "give both --gpus and --gpu-memory, such as --gpus 8 --gpu-memory 40");
}

bool parse_arguments(int argc, char **argv, Arguments *arguments, Error *error) {
    *arguments = (Arguments){.command = TRAIN};
    Parsing parsing = {arguments};
    Operands words;
    const bool ok = read_command_line(argc, argv, "w2v-train", OPTIONS, take_option, &parsing, &words, error);
    arguments->dry_run.verify = parsing.given[VERIFY];
    arguments->dry_run.json = parsing.given[JSON];
    arguments->dry_run.strict = parsing.given[STRICT];
    if (words.unknown_option)
        explain_unknown_flag(words.unknown_option, error);
    if (!ok || !check_combination(parsing.given, error))
        return false;
    arguments->overrides = words;
    if (arguments->command == SELFTEST || arguments->command == HELP_CONFIG)
        return true;
    if (words.count == 0)
        return FAIL(error, "no %s given; see w2v-train --help",
                    arguments->command == FROM_FAIRSEQ ? "recipe" : "config");
    arguments->config = words.items[0];
    arguments->overrides = (Operands){words.items + 1, words.count - 1};
    return true;
}
