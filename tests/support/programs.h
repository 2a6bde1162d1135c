/* Drives the real programs, in a folder of their own that is the current one during a test. */
#pragma once

#include "base/json.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/types.h>

/* For a suite's .init and .fini. The folder starts with audio/ and with micro.ini, a model that trains on it
 * in milliseconds, with every dropout and layerdrop on. */
void enter_workspace(void);
void leave_workspace(void);

typedef struct {
    int status;
    const char *out, *err; /* valid until the next command */
    double peak_mib;       /* resident, of its largest process */
} Outcome;

/* A shell command. The programs and scripted-train are on its PATH, and `ranks N COMMAND` runs one under
 * mpirun. */
Outcome shell(const char *format, ...) PRINTF_LIKE(1);

/* The same, started in the background as the leader of a new process group. */
pid_t shell_start(const char *format, ...) PRINTF_LIKE(1);
Outcome shell_wait(pid_t process);

#define expect_status(expected, ...)                                                              \
    do {                                                                                          \
        const Outcome outcome_ = shell(__VA_ARGS__);                                              \
        cr_assert_eq(outcome_.status, expected, "status %d\n%s%s", outcome_.status, outcome_.out, \
                     outcome_.err);                                                               \
    } while (0)
#define must_run(...) expect_status(0, __VA_ARGS__)

/* Runs a shell command until it succeeds, for up to a minute. */
#define wait_until(condition) \
    must_run("for i in $(seq 6000); do %s && exit; sleep 0.01; done; exit 1", condition)

/* How often the last command printed this, on either stream; but not in the JSON list that repeats a dry
 * run's warnings. */
int times_printed(const char *text);
const char *last_output(void);

#define expect_printed(text) cr_expect(times_printed(text) > 0, "\"%s\" is not in:\n%s", text, last_output())
#define expect_printed_once(text) \
    cr_expect(times_printed(text) == 1, "\"%s\" is not once in:\n%s", text, last_output())
#define expect_not_printed(text) cr_expect(times_printed(text) == 0, "\"%s\" is in:\n%s", text, last_output())

/* initial/, for a command with run.init=initial. Only a model that is given can have a frozen extractor. */
void make_initial_model(const char *train);

void write_file(const char *path, const char *text);

/* A number in the JSON object on the last line of the last command's standard output. */
double printed_number(const char *key);

/* A number on a line of a run's metrics.jsonl; NaN if there is no such line. */
double metric(const char *run, const char *split, int64_t update, const char *key);

/* ‖a − b‖/‖b − start‖ over the weights of three checkpoints. */
double weight_distance(const char *a, const char *b, const char *start);

/* The same for the last checkpoints of two runs, and of the run in start/. */
double run_distance(const char *run, const char *other);

#define expect_same_weights(a, b) \
    must_run("cmp %s/checkpoints/last/model.safetensors %s/checkpoints/last/model.safetensors", a, b)

/* The command succeeds with each word as its $1, and prints something: the same for both. */
void expect_same_output(const char *command, const char *a, const char *b);

/* In every byte: the weights, the moments, which checkpoint is best, and the metrics but for their times. */
void expect_undisturbed_run(const char *a, const char *b);
