/* A run on two ranks meets a seeded series of mishaps, and ends as an undisturbed one does. Each is tied to a
 * count of calls on files, and none to the clock. W2V_CHAOS_EVENTS and W2V_CHAOS_SEED give other series. */
#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"
#include "tests/support/faults.h"

#include <signal.h>
#include <stdlib.h>

TestSuite(chaos, .init = enter_workspace, .fini = leave_workspace);

enum { UPDATES_AN_EVENT = 6, SPARE_UPDATES = 60 };

/* The intervals differ, so that stops fall between lines, and on validations that have no checkpoint. */
#define RECIPE                                                                                   \
    " micro.ini run.log_interval=5 run.validate_interval_updates=4 run.save_interval_updates=8 " \
    "run.keep_checkpoints=2 optimizer.max_update=%d"

typedef enum { KILL, STOP, LONG_OUTAGE, READ_ERROR, OUTAGE, FULL_DISK, KINDS } Kind;

static const char *const KIND_NAMES[KINDS] = {"kills",       "stop signals", "outages past the patience",
                                              "read errors", "outages",      "full disks"};

/* No two events of a job have the same effect, so faults.log tells which have happened. */
static const struct {
    const char *effect;
    Kind kind;
} EVENTS[] = {{" SIGKILL ", KILL},         {" SIGUSR1 ", STOP},    {" SIGTERM ", STOP},
              {" SIGHUP ", STOP},          {" EIO ", LONG_OUTAGE}, {" ESTALE ", READ_ERROR},
              {" ETIMEDOUT ", READ_ERROR}, {" ENOENT ", OUTAGE},   {" ENOSPC ", FULL_DISK},
              {" EDQUOT ", FULL_DISK}};

static int from_environment(const char *name, int otherwise) {
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

static int seed(void) {
    return from_environment("W2V_CHAOS_SEED", 1);
}

static int below(int limit) {
    static int64_t drawn;
    return (int)random_below((RandomStream){{seed(), 0}}, drawn++, limit);
}

#define ONE_OF(...) \
    ((const char *[]){__VA_ARGS__}[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))])

static void add_rule(Text *rules, const char *what, int most_skipped, int times, const char *rank) {
    text_append(rules, "%s skip=%d times=%d %s\n", what, below(most_skipped), times, rank);
}

static const char *any_ranks(void) {
    return ONE_OF("rank=0", "rank=1", "");
}

/* The disk takes half of one write, and then refuses a few. */
static void add_full_disk(Text *rules, const char *effect, const char *path, int most_skipped) {
    const int skip = below(most_skipped);
    text_append(rules, "write HALF %s skip=%d times=1\n", path, skip);
    text_append(rules, "write,mkdir,symlink %s %s skip=%d times=%d\n", effect, path, skip, 1 + below(4));
}

/* Those that the job has to ride out. */
static void add_passing_events(Text *rules) {
    add_rule(rules, "read ESTALE audio/", 150, 1 + below(4), any_ranks());
    add_rule(rules, "open,read,opendir ETIMEDOUT run/checkpoints", 30, 1 + below(2), "");
    add_rule(rules, "open ENOENT audio/", 30, 20 + below(30), any_ranks());
    add_full_disk(rules, "EDQUOT", "run/metrics.jsonl$", 4);
    add_full_disk(rules, "ENOSPC", below(8) ? "run/checkpoints/" : "run/", 100);
}

static void add_ending(Text *rules, Kind ending) {
    if (ending == LONG_OUTAGE)
        add_rule(rules, "open EIO audio/", 60, INT32_MAX, any_ranks());
    else if (ending == STOP)
        add_rule(rules, ONE_OF("open SIGUSR1 audio/", "open SIGTERM audio/", "open SIGHUP audio/"), 200, 1,
                 any_ranks());
    else if (below(2))
        add_rule(rules, "open SIGKILL audio/", 200, 1, any_ranks());
    else
        add_rule(rules, "fsync,rename,symlink,unlink SIGKILL run/", 70, 1, "");
}

static int count_events(int by_kind[KINDS]) {
    int count = 0;
    must_run("test ! -e run/FINISHED && cat faults.log");
    for (int i = 0; i < COUNT_OF(EVENTS); i++)
        if (times_printed(EVENTS[i].effect))
            count++, by_kind[EVENTS[i].kind]++;
    return count;
}

/* A signal in start-up kills, and a run folder that fails there gives status 1. */
static void expect_fitting_end(Kind ending, Outcome outcome, const char *rules) {
    const bool has_trained = strstr(outcome.out, " audio s/s");
    const bool fits = outcome.status == (ending == KILL   ? 128 + SIGKILL
                                         : ending == STOP ? 0
                                                          : 1) ||
                      (!has_trained && (outcome.status == 1 || outcome.status == 128 + SIGTERM ||
                                        outcome.status == 128 + SIGHUP));
    cr_assert(fits && !times_printed("skipping") && !times_printed("starts again") &&
                  !times_printed("before it"),
              "seed %d: status %d with\n%s%s", seed(), outcome.status, rules, last_output());
}

static void expect_mishaps_to_change_nothing(void) {
    const int wanted = from_environment("W2V_CHAOS_EVENTS", 30),
              updates = SPARE_UPDATES + UPDATES_AN_EVENT * wanted;
    setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 1); /* or mpirun takes 2 s over a dead rank */
    must_run("ranks 2 w2v-train" RECIPE " run.dir=whole", updates);
    int events = 0, jobs = 0, by_kind[KINDS] = {0};
    for (; events < wanted; jobs++) {
        const Kind ending = (const Kind[]){KILL, STOP, LONG_OUTAGE, KILL, STOP}[jobs % 5];
        Text rules = {0};
        add_ending(&rules, ending);
        if (ending != LONG_OUTAGE) /* whose patience is too short for them */
            add_passing_events(&rules);
        set_faults(rules.chars);
        expect_fitting_end(ending,
                           shell("rm -f faults.log; ranks 2 faulty w2v-train" RECIPE " data.workers=%d %s",
                                 updates, below(3), ending == LONG_OUTAGE ? "data.outage_patience=0.2" : ""),
                           rules.chars);
        free(rules.chars);
        events += count_events(by_kind);
    }
    must_run("ranks 2 w2v-train" RECIPE " && test -e run/FINISHED", updates);
    expect_printed("resume   after update");
    expect_undisturbed_run("whole", "run");
    expect_same_output("readlink $1/checkpoints/best", "whole", "run");
    must_run("cmp "
             "{whole,run}/skipped.tsv");
    printf("seed %d: %d events in %d jobs\n", seed(), events, jobs);
    for (Kind kind = 0; kind < KINDS; kind++) {
        printf("%6d %s\n", by_kind[kind], KIND_NAMES[kind]);
        cr_expect(by_kind[kind] > 0, "there were no %s", KIND_NAMES[kind]);
    }
}

Test(chaos, mishaps_of_every_kind_change_nothing) {
    expect_mishaps_to_change_nothing();
}

Test(chaos, nor_do_they_with_a_sharded_optimizer) {
    must_run("echo run.shard_optimizer = true >>micro.ini");
    expect_mishaps_to_change_nothing();
}
