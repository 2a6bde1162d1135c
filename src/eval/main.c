#include "base/outage.h"
#include "dist/world.h"
#include "src/corpus/storage.h"
#include "src/eval/command_line.h"
#include "src/eval/compare.h"
#include "src/eval/convert.h"
#include "src/eval/estimate.h"
#include "src/eval/features.h"
#include "src/eval/options.h"
#include "src/eval/probe/probe.h"
#include "src/eval/report/report.h"
#include "src/eval/score/score.h"
#include "src/eval/transcribe.h"
#include "src/program.h"

#include <omp.h>

static ExitStatus status_of(bool ok) {
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}

static ExitStatus write_files(const Request *request, Error *error) {
    if (request->command == COMMAND_LM)
        return estimate_language_model(request, error);
    return status_of(request->command == COMMAND_REPORT
                         ? write_report(request->paths, request->path_count, request->out, error)
                         : convert_model(request, error));
}

static ExitStatus work_on_leader(const Request *request, Error *error) {
    ExitStatus status = is_leader() ? write_files(request, error) : STATUS_OK;
    world_agree(status == STATUS_OK, error);
    world_broadcast(&status, sizeof status);
    return status;
}

static ExitStatus carry_out(const Request *request, Error *error) {
    outage_configure(request->settings.data.outage_patience, NULL);
    if (request->settings.run.threads != AUTO)
        omp_set_num_threads((int)request->settings.run.threads);
    switch (request->command) {
    case COMMAND_SCORE:
        return status_of(print_scores(request, error));
    case COMMAND_FEATURES:
        return write_features(request, error);
    case COMMAND_PROBE:
        return status_of(print_probe(request, error));
    case COMMAND_TRANSCRIBE:
        return print_transcripts(request, error);
    case COMMAND_COMPARE:
        return status_of(compare_answers(request, error));
    default:
        return work_on_leader(request, error);
    }
}

int main(int argc, char **argv) {
    if (answer_help(argc, argv, "w2v-eval", print_eval_help))
        return status_after_output(STATUS_OK);
    Request request;
    Error error;
    const bool understood = parse_request(argc, argv, &request, &error);
    program_start(request.json ||
                  request.command == COMMAND_TRANSCRIBE); /* transcripts get the output to themselves */
    return program_finish(understood ? status_after_outage(carry_out(&request, &error)) : STATUS_BAD_INPUT,
                          &error);
}
