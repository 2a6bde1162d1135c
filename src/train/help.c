#include "src/train/help.h"

#include "model/objectives/registry.h"

#include <stdio.h>

static const char OVERVIEW[] =
    "Trains a wav2vec 2.0 model, alone or under mpirun.\n"
    "\n"
    "  w2v-train CONFIG [section.key=value ...]    train, or resume if run.dir holds a checkpoint\n"
    "  w2v-train RUN [section.key=value ...]       resume a run folder with its own settings\n"
    "  w2v-train --dry-run CONFIG [...]            report on the corpus, buckets, memory and time\n"
    "            --gpus N --gpu-memory GIB         plan for N such GPUs, which need not be here\n"
    "            --strict                          exit with 2 if the real command would be refused\n"
    "            --verify                          also decode every file\n"
    "            --json                            print the report as JSON\n"
    "  w2v-train --from-fairseq RECIPE.yaml [...]  print a recipe of fairseq as a config\n"
    "  w2v-train --bench CONFIG [...]              time updates on generated audio\n"
    "  w2v-train --selftest[=quick] [...]          check the GPU back end against the CPU back end\n"
    "  w2v-train --help-config                     list every setting, with default, range and meaning\n"
    "  w2v-train --version\n"
    "\n"
    "Each command has its own help, as in w2v-train --dry-run --help.\n"
    "Exit status: 0 finished or stopped as asked, 1 failure while running,\n"
    "2 bad usage, settings or input, 3 training collapsed or diverged.\n"
    "\n"
    "The setting objective.type chooses what the model learns:\n";

static const struct {
    const char *option, *help;
} COMMANDS[] = {
    {"--dry-run",
     "Usage: w2v-train --dry-run CONFIG|RUN [section.key=value ...]\n"
     "\n"
     "Reports on the corpus, the buckets, the memory and the epochs, and says whether the real command\n"
     "would start. Without --gpus, it times a short trial to estimate how long the run will take.\n"
     "\n"
     "Options:\n"
     "  --gpus N          plan for N GPUs, which need not be on this machine\n"
     "  --gpu-memory GIB  the memory of each of those GPUs\n"
     "  --strict          exit with 2 if the real command would be refused\n"
     "  --verify          also decode every file\n"
     "  --json            print the report as JSON\n"},
    {"--from-fairseq",
     "Usage: w2v-train --from-fairseq RECIPE.yaml [group.key=value ...] >CONFIG\n"
     "\n"
     "Prints a fairseq recipe for pretraining or fine-tuning as a config. The overrides are those of\n"
     "Hydra. Options that have no counterpart are listed on standard error.\n"},
    {"--bench",
     "Usage: w2v-train --bench CONFIG [section.key=value ...]\n"
     "\n"
     "Times updates on noise, in clips of data.max_seconds. It prints a table of operations, one of\n"
     "the shapes of matrix multiplication, and then one line of JSON. It needs no audio.\n"},
    {"--selftest",
     "Usage: w2v-train --selftest[=quick] [section.key=value ...]\n"
     "\n"
     "Compares the GPU back end with the CPU back end. With =quick it uses only small shapes. Under\n"
     "mpirun it also checks sums between the ranks. The exit status is 1 if a check fails. The result\n"
     "replaces that of the quick test which every GPU gets at its first use.\n"},
};

void print_train_help(int argc, char **argv) {
    const char *help = OVERVIEW;
    for (int word = 1; word < argc; word++)
        for (int64_t i = 0; i < COUNT_OF(COMMANDS); i++)
            if (starts_with(argv[word], COMMANDS[i].option))
                help = COMMANDS[i].help;
    fputs(help, stdout);
    for (int i = 0; help == OVERVIEW && OBJECTIVES[i]; i++)
        printf("  %-10s %s\n", OBJECTIVE_NAMES[i], OBJECTIVES[i]->help);
}
