#include "src/eval/scores.h"
#include "src/program.h"

#include <string.h>

static const char USAGE[] =
    "Scores wav2vec 2.0 models on held-out audio, with fixed masks. Runs alone or under mpirun.\n"
    "\n"
    "  w2v-eval MODEL... [options]\n"
    "\n"
    "MODEL is a run folder or a checkpoint folder. Several give one table.\n"
    "\n"
    "  --data DATA       a folder, a manifest or an audio file; by default the run's validation set\n"
    "  --json            one JSON object a model\n"
    "  --device NAME     auto, cpu or cuda\n"
    "  --precision NAME  auto, fp32 or bf16\n"
    "  --threads N       for each rank\n";

static const char *const VALUE_OPTIONS[][2] = {{"--data", "data.valid"},
                                               {"--device", "run.device"},
                                               {"--precision", "run.precision"},
                                               {"--threads", "run.threads"}};

/* Takes "--name value" or "--name=value" at argv[*index]. */
static bool parse_option(int argc, char **argv, int *index, Settings *options, Error *error) {
    const char *word = argv[*index];
    const size_t length = strcspn(word, "=");
    for (int64_t i = 0; i < COUNT_OF(VALUE_OPTIONS); i++) {
        if (strlen(VALUE_OPTIONS[i][0]) != length || strncmp(word, VALUE_OPTIONS[i][0], length) != 0)
            continue;
        if (!word[length] && ++*index == argc)
            return FAIL(error, "%s needs a value", word);
        return settings_set(options, VALUE_OPTIONS[i][1], word[length] ? word + length + 1 : argv[*index],
                            error) ||
               FAIL_IN(error, "%s", VALUE_OPTIONS[i][0]);
    }
    return FAIL(error, "unknown option %s; see w2v-eval --help", word);
}

static bool parse_arguments(int argc, char **argv, ScoreRequest *request, Error *error) {
    *request = (ScoreRequest){.models = argv + 1};
    settings_default(&request->options);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--json") == 0)
            request->json = true;
        else if (argv[i][0] != '-')
            request->models[request->model_count++] = argv[i];
        else if (!parse_option(argc, argv, &i, &request->options, error))
            return false;
    }
    return request->model_count > 0 || FAIL(error, "no model given; see w2v-eval --help");
}

int main(int argc, char **argv) {
    if (answer_help(argc, argv, "w2v-eval", USAGE))
        return STATUS_OK;
    ScoreRequest request;
    Error error;
    const bool understood = parse_arguments(argc, argv, &request, &error);
    program_start(request.json);
    return program_finish(understood && print_scores(&request, &error) ? STATUS_OK : STATUS_BAD_INPUT,
                          &error);
}
