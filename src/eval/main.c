#include "base/activity.h"
#include "base/outage.h"
#include "dist/pulse.h"
#include "dist/world.h"
#include "src/corpus/storage.h"
#include "src/eval/align.h"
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
#include "src/monitor/signals.h"
#include "src/monitor/watchdog.h"
#include "src/program.h"

#include <errno.h>
#include <omp.h>

static ExitStatus status_of(bool ok) {
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}

static ExitStatus write_files(const Request *request, Error *error) {
    if (request->command == COMMAND_LM)
        return estimate_language_model(request, error);
    return request->command == COMMAND_REPORT
               ? write_report(request->paths, request->path_count, request->out, request->overwrite, error)
               : convert_model(request, error);
}

static ExitStatus work_on_leader(const Request *request, Error *error) {
    ExitStatus status = is_leader() ? write_files(request, error) : STATUS_OK;
    world_agree(status == STATUS_OK, error);
    world_broadcast(&status, sizeof status);
    return status;
}

static bool is_job(const Request *request) {
    return JOBS & 1 << request->command;
}

static ExitStatus carry_out(const Request *request, Error *error) {
    outage_configure(request->settings.data.outage_patience, is_job(request) ? is_told_to_stop : NULL);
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
    case COMMAND_ALIGN:
        return align_recordings(request, error);
    case COMMAND_COMPARE:
        return status_of(compare_answers(request, error));
    default:
        return work_on_leader(request, error);
    }
}

/* Neither a full disk nor an outage is the input's fault. A job that is stopped in one is unfinished. */
static ExitStatus final_status(ExitStatus status, const Error *error) {
    const bool has_no_room = status == STATUS_BAD_INPUT && (error->cause == ENOSPC || error->cause == EDQUOT);
    return has_no_room || status_after_outage(status) != status ? STATUS_FAILED : status;
}

int main(int argc, char **argv) {
    if (answer_help(argc, argv, "w2v-eval", print_eval_help))
        return status_after_output(STATUS_OK);
    Request request;
    Error error;
    const bool understood = parse_request(argc, argv, &request, &error);
    const bool is_watched = understood && is_job(&request);
    if (is_watched) {
        catch_stop_signal();
        start_watchdog(request.settings.run.timeout);
    }
    program_start(request.json ||
                  request.command == COMMAND_TRANSCRIBE); /* transcripts get the output to themselves */
    if (is_watched) {
        activity_start_job(world().rank);
        activity_start_update(NOT_TRAINING);
        activity_enter("opening the model and the data");
        pulse_start(is_told_to_stop);
    }
    const ExitStatus status = understood ? carry_out(&request, &error) : STATUS_BAD_INPUT;
    pulse_stop();
    return program_finish(final_status(status, &error), &error);
}
