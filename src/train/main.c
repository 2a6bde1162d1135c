#include "base/activity.h"
#include "base/alloc.h"
#include "base/encoding.h"
#include "base/log.h"
#include "data/sources/forms.h"
#include "dist/pulse.h"
#include "dist/world.h"
#include "src/corpus/storage.h"
#include "src/monitor/signals.h"
#include "src/monitor/watchdog.h"
#include "src/recipe/from_fairseq.h"
#include "src/selftest/selftest.h"
#include "src/train/bench.h"
#include "src/train/command_line.h"
#include "src/train/help.h"
#include "src/train/initial_model.h"
#include "src/train/run.h"
#include "src/train/run_settings.h"

static bool read_settings(const Arguments *arguments, Settings *settings, Error *error) {
    const Operands overrides = arguments->overrides;
    if (arguments->command == SELFTEST) {
        settings_default(settings);
        return settings_override_all(settings, overrides.items, overrides.count, error);
    }
    use_label_option("data.label_column");
    return load_run_settings(settings, arguments->config, overrides.items, overrides.count, error) &&
           use_encoding(settings->data.encoding, error) &&
           (arguments->command == BENCH || arguments->dry_run.cards.count > 0 ||
            require_corpus(settings, error));
}

static ExitStatus train_or_stop(Settings *settings, Error *error) {
    const ExitStatus status = train(settings, error), outcome = status_after_outage(status);
    if (status != STATUS_OK && outcome == STATUS_OK)
        log_info("stopped while waiting: %s", error->message);
    return outcome;
}

static ExitStatus run_command(const Arguments *arguments, Settings *settings, const StringList *warnings,
                              Error *error) {
    if (arguments->command == SELFTEST)
        return selftest(settings, arguments->quick_selftest, error);
    warn_of_repeated_overrides(arguments->overrides.items, arguments->overrides.count);
    warn_of_stray_config(settings, arguments->config);
    if (!adopt_initial_model(settings, error))
        return STATUS_BAD_INPUT;
    if (arguments->command == DRY_RUN)
        return status_after_outage(dry_run(settings, arguments->dry_run, warnings, error));
    return arguments->command == BENCH ? bench(settings, error) : train_or_stop(settings, error);
}

static void keep_warning(void *warnings, const char *warning) {
    string_list_take(warnings, copy_string(warning));
}

int main(int argc, char **argv) {
    if (answer_help(argc, argv, "w2v-train", print_train_help))
        return status_after_output(STATUS_OK);
    Arguments arguments;
    Error error;
    const bool understood = parse_arguments(argc, argv, &arguments, &error);
    if (understood && arguments.command == HELP_CONFIG) {
        settings_print_help();
        return status_after_output(STATUS_OK);
    }
    if (understood && arguments.command == FROM_FAIRSEQ) {
        const Operands overrides = arguments.overrides;
        return program_finish(
            print_fairseq_recipe(arguments.config, overrides.items, overrides.count, &error), &error);
    }
    catch_stop_signal();
    Settings settings;
    const bool has_settings = understood && read_settings(&arguments, &settings, &error);
    if (has_settings && arguments.command == TRAIN)
        start_watchdog(settings.run.timeout);
    program_start(arguments.dry_run.json);
    if (!world_agree(has_settings, &error))
        return program_finish(STATUS_BAD_INPUT, &error);
    if (arguments.command == TRAIN) {
        activity_start_job(world().rank);
        pulse_start(is_told_to_stop);
    }
    StringList warnings = {0};
    if (arguments.command == DRY_RUN)
        log_listen((WarningListener){keep_warning, &warnings});
    const ExitStatus status = run_command(&arguments, &settings, &warnings, &error);
    log_listen((WarningListener){0});
    string_list_free(&warnings);
    pulse_stop();
    return program_finish(status, &error);
}
