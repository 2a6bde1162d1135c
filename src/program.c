#include "src/program.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/thread_waits.h"
#include "src/version.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The loader calls this before any library's constructor. */
__attribute__((section(".preinit_array"),
               used)) static void (*const FIRST_CALL)(int, char **, char **) = shorten_thread_spinning;

bool answer_help(int argc, char **argv, const char *name, HelpPrinter *print_help) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return print_help(argc, argv), true;
        if (strcmp(argv[i], "--version") == 0)
            return print_version(name), true;
    }
    return false;
}

bool read_command_line(int argc, char **argv, const char *name, const struct option *options,
                       OptionHandler *handle, void *context, Operands *operands, Error *error) {
    *operands = (Operands){argv + 1, 0};
    while (optind < argc) {
        char *word = argv[optind];
        int option = -1;
        /* "-" keeps the order, whatever POSIXLY_CORRECT says, and ":" leaves the messages to us. */
        if (getopt_long(argc, argv, "-:", options, &option) == ':')
            option = optopt;
        if (word[0] != '-') {
            operands->items[operands->count++] = word;
        } else if (option < 0 || strcspn(word, "=") != strlen("--") + strlen(options[option].name)) {
            operands->unknown_option = word;
            return FAIL(error, "unknown option %s; see %s --help", word, name);
        } else if (!handle(context, option, optarg, error)) {
            return false;
        }
    }
    return true;
}

/* Otherwise the next file to be opened would take a closed one's number, and its text. */
static void occupy_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            REQUIRE(open("/dev/null", O_RDONLY) == stream);
}

void program_start(bool json) {
    occupy_standard_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* these two are then failed writes like any other */
    Error error;
    if (!world_start(&error)) /* every task says so, since the launcher may kill the rest when one ends */
        exit(program_finish(STATUS_BAD_INPUT, &error));
    const char *terminal = getenv("TERM");
    /* A launcher gives its ranks a terminal even when its own output goes to a file. */
    const bool live =
        !world().launched && isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    log_configure((LogOptions){.silent = !is_leader(), .info_to_stderr = json, .live_line = live});
}

int status_after_output(ExitStatus status) {
    flush_output();
    if (!output_failure())
        return (int)status;
    log_error("cannot write to standard output: %s", strerror(output_failure()));
    return status == STATUS_OK ? STATUS_FAILED : (int)status;
}

int program_finish(ExitStatus status, const Error *error) {
    log_live_line("");
    if (status != STATUS_OK)
        log_error("%s", error->message);
    const int outcome = status_after_output(status);
    world_stop();
    return outcome;
}
