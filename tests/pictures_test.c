/* TensorBoard's event files, and the HTML report. */
#include "base/alloc.h"
#include "base/files.h"
#include "src/monitor/event_file.h"
#include "tests/support/programs.h"

#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

TestSuite(events, .init = enter_workspace, .fini = leave_workspace);
TestSuite(report, .init = enter_workspace, .fini = leave_workspace);

static pid_t start_endless_run(void) {
    const pid_t process =
        shell_start("exec w2v-train micro.ini optimizer.max_update=1000000 "
                    "run.save_interval_updates=0 run.validate_interval_updates=0 run.log_interval=1");
    must_run(
        "for i in $(seq 6000); do grep -qs '\"update\": 14,' run/metrics.jsonl && exit; sleep 0.01; done; "
        "exit 1");
    return process;
}

static void kill_run(pid_t process) {
    kill(process, SIGKILL);
    shell_wait(process);
}

/* ---- Event files ---- */

typedef struct {
    int64_t count;
    struct {
        int64_t step;
        double time;
        float value;
    } items[64];
} Points;

/* An event starts with its time and step, and a scalar's value follows its tag. */
static void add_point(Points *points, const uint8_t *event, size_t size, const char *tag) {
    char *pattern = format_string("\x0a%c%s\x15", (int)strlen(tag), tag);
    const uint8_t *found = memmem(event, size, pattern, strlen(pattern));
    if (found) {
        cr_assert(points->count < 64 && event[10] < 0x80);
        points->items[points->count].step = event[10];
        memcpy(&points->items[points->count].time, event + 1, sizeof(double));
        memcpy(&points->items[points->count++].value, found + strlen(pattern), sizeof(float));
    }
    free(pattern);
}

static Points points_of(const char *tag) {
    Points points = {0};
    glob_t paths;
    cr_assert_eq(glob("run/*tfevents*", 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        MappedFile file;
        Error error;
        cr_assert(map_file(paths.gl_pathv[i], &file, &error), "%s", error.message);
        for (int64_t at = 0, size; at < file.size; at += size + 16) {
            memcpy(&size, file.bytes + at, sizeof size);
            cr_assert(at + size + 16 <= file.size, "%s ends in a torn record", paths.gl_pathv[i]);
            add_point(&points, file.bytes + at + 12, size, tag);
        }
        unmap_file(&file);
    }
    globfree(&paths);
    return points;
}

static void expect_scalars(const char *tag, const char *split, const char *key, const char *steps) {
    const Points points = points_of(tag);
    Text found = {0};
    for (int64_t i = 0; i < points.count; i++) {
        const double expected = metric("run", split, points.items[i].step, key);
        cr_expect_float_eq(points.items[i].value, expected, 1e-6 * expected);
        text_append(&found, "%s%d", i ? " " : "", (int)points.items[i].step);
    }
    cr_expect_str_eq(found.chars ? found.chars : "", steps);
    free(found.chars);
}

Test(events, hold_the_metrics_once_however_many_ranks) {
    must_run("ranks 2 w2v-train micro.ini");
    expect_scalars("train/loss", "train", "loss", "5 10 15 20");
    expect_scalars("train.seconds/backward", "train", "backward", "5 10 15 20");
    expect_scalars("valid/accuracy", "valid", "accuracy", "10 20");
    cr_expect_float_eq(points_of("train/loss").items[0].time, time(NULL), 600);
}

Test(events, follow_the_metrics_back_after_a_kill) {
    must_run("w2v-train micro.ini run.stop_after=7 && touch run/events.out.tfevents.1.other");
    kill_run(start_endless_run());
    must_run("sed -i '1s/\"time\": [0-9]*/\"time\": 1700000000/' run/metrics.jsonl && for f in run/*.w2v; do "
             "printf torn >>$f; done && w2v-train micro.ini");
    expect_scalars("train/loss", "train", "loss", "5 7 10 15 20");
    expect_scalars("valid/loss", "valid", "loss", "10 20");
    cr_expect_eq(points_of("train/loss").items[0].time, 1700000000);
    must_run("ls run/*.w2v | wc -l | grep -x 3 && test -s $(ls run/*.w2v | tail -n 1)");
}

Test(events, that_cannot_be_written_do_not_end_the_run) {
    must_run("mkdir -p run/events.out.tfevents.1.w2v && w2v-train micro.ini run.stop_after=10");
    expect_printed_once("events.out.tfevents.1.w2v: Is a directory; training goes on");
    must_run("rmdir run/events.* && w2v-train micro.ini");
    expect_scalars("train/loss", "train", "loss", "5 10 15 20");
}

/* The expected record is from TensorBoard's own RecordWriter and Event class. */
Test(events, are_the_bytes_that_tensorboard_writes) {
    json_t *line = json_loads("{\"split\": \"valid\", \"update\": 400000, \"loss\": 2.5, \"accuracy\": null, "
                              "\"corpora\": {\"é\": {\"loss\": -3}}, \"time\": 1700000000}",
                              0, NULL);
    EventFile file = event_file_replace(".");
    event_file_add(&file, line);
    event_file_close(&file);
    json_decref(line);
    must_run("od -An -v -tx1 events.out.tfevents.* | tr -d ' \\n'");
    expect_printed_once("5700000000000000e6ba948c0900000040fc54d9411080b5182a480a110a0a76616c69642f6c6f73"
                        "7315000020400a150a0e76616c69642f6163637572616379150000c07f0a1c0a1576616c69642e63"
                        "6f72706f72612fc3a92f6c6f737315000040c0506d90ca");
}

/* ---- The report ---- */

#define REPORT(runs) "w2v-eval report " runs " --out page.html >&2 && cat page.html"

Test(report, shows_a_runs_figures_and_needs_nothing_else) {
    must_run("w2v-train micro.ini");
    char *row = format_string(
        "<td>finished</td><td>20 of 20</td><td>valid at 20</td><td>%.3f</td><td>%.3f</td>"
        "<td>%.3f</td>",
        metric("run", "valid", 20, "loss_contrastive"), log2(6), metric("run", "valid", 20, "accuracy"));
    char *tooltip = format_string("train at 15: %.4g", metric("run", "train", 15, "grad_norm"));
    must_run(REPORT("run"));
    expect_printed_once(row);
    expect_printed(tooltip);
    expect_printed_once("chance 0.167");
    cr_expect_eq(times_printed("<svg class=\"chart\""), 6);
    cr_expect_eq(times_printed("model.conv_dim</th><td>8</td><td>512</td>"), 2);
    expect_printed_once("class=\"note\"");
    expect_printed_once(phrase("the best checkpoint is that of update 20, with loss_contrastive %.3f.",
                               metric("run", "valid", 20, "loss_contrastive"))
                            .chars);
    expect_status(1, "grep -F \"${PWD##*/}\" page.html");
    expect_status(1, "grep -E '<script|://|src=|url\\(|@import|\\b(nan|inf)\\b' page.html");
    free(row);
    free(tooltip);
}

Test(report, compares_runs_and_keeps_their_names_text) {
    setenv("ODD", "<script>\"a\"&'\xff\t", 1);
    must_run("w2v-train micro.ini run.stop_after=5 && mkdir \"$ODD\" && ln -s ../audio \"$ODD\" && w2v-train "
             "micro.ini run.stop_after=5 optimizer.lr=0.004 \"run.dir=$ODD\" \"data.train=$ODD/audio\" "
             ">/dev/null");
    must_run(REPORT("run \"$ODD\""));
    expect_not_printed("<script");
    expect_printed("<title>run and &#60;script&#62;&#34;a&#34;&#38;&#39;\\xff\\x09</title>");
    expect_printed("&#39;\\xff\\x09</td>");
    expect_printed("data.train</th><td>…/audio</td><td>…/audio</td>");
    cr_expect_eq(times_printed("optimizer.lr</th><td>0.002</td><td>0.004</td>"), 2);
    expect_printed_once("model.conv_dim</th>");
    must_run("iconv -f UTF-8 -t UTF-16 page.html >/dev/null && mkdir other && cp -a run other");
    must_run(REPORT("run $PWD/other/run"));
    expect_printed("<title>run (1) and run (2)</title>");
}

Test(report, reads_a_run_that_is_going_on_or_has_no_metrics_yet) {
    const pid_t process = start_endless_run();
    shell(REPORT("run"));
    expect_printed_once("<td>running</td>");
    kill_run(process);
    must_run("printf '{\"split\": \"tr' >>run/metrics.jsonl && " REPORT("run"));
    expect_printed_once("<td>stopped</td>");
    expect_not_printed("damaged line");
    must_run("rm run/metrics.jsonl && " REPORT("run"));
    expect_printed_once("<td>0 of 1,000,000</td><td>none yet</td>");
    cr_expect_eq(times_printed("no values"), 6);
}

Test(report, names_what_went_wrong_and_draws_each_corpus) {
    must_run("mkdir run && cp micro.ini run/config.ini");
    write_file("run/metrics.jsonl",
               "{\"split\": \"train\", \"update\": 1, \"lr\": 1, \"grad_norm\": 1e308}\n"
               "{\"split\": \"train\", \"update\": 2, \"lr\": 0.777}\n"
               "{\"split\": \"tra{\"split\": \"train\"}\n"
               "{\"split\": \"train\", \"update\": 2, \"lr\": null}\n"
               "{\"split\": \"train\", \"update\": 3, \"lr\": 0.5}\n"
               "{\"split\": \"train\", \"update\": 4, \"lr\": 0, \"skipped_updates\": 2}\n"
               "{\"split\": \"valid\", \"update\": 4, \"code_perplexity\": 2, \"corpora\": "
               "{\"<b>\": {\"accuracy\": 0.125}, \"home/calls\": {\"accuracy\": 0.375}}}\n");
    must_run(REPORT("run"));
    expect_printed_once("run/metrics.jsonl: left out 1 damaged line, starting with line 3");
    expect_printed_once("the codebook has collapsed by update 4");
    expect_printed_once("gradient that was not finite: 2.");
    expect_printed_once("value that is not finite: 1.");
    expect_not_printed("0.777");
    expect_printed_once("d=\"M124.0 16.0M284.0 104.0L364.0 192.0\""); /* the rate, with a gap at update 2 */
    expect_printed_once("&#60;b&#62; at 4: 0.125\ncalls at 4: 0.375");
    expect_status(1, "grep -E '(nan|inf)\\b' page.html");
}

Test(report, stays_small_for_a_long_run) {
    must_run("mkdir run && cp micro.ini run/config.ini && seq 4 4 400000 | awk '{ printf \"{\\\"split\\\": "
             "\\\"train\\\", \\\"update\\\": %%d, \\\"grad_norm\\\": %%g}\\n\", $1, 1e6 / $1 }' "
             ">run/metrics.jsonl");
    must_run(REPORT("run"));
    cr_expect_lt(strlen(last_output()), 100000);
    expect_printed_once(">400k</text>");
    expect_printed_once("train at 400,000: 2.5<");
    expect_printed_once(">100</text>"); /* a logarithmic axis */
}

Test(report, refuses_bad_input_by_name) {
    static const char *const CASES[][2] = {
        {"missing --out page.html", "missing is not a run folder: there is no such folder"},
        {"run audio --out page.html", "audio is not a run folder: it has no config.ini"},
        {"junk --out page.html", "junk/metrics.jsonl:1: expected a JSON object"},
        {"typo --out page.html", "typo/config.ini:1: "},
        {"run --out audio", "--out must name a file"},
        {"run --out run/config.ini", "run/config.ini exists and is not an .html file"},
        {"run --out micro.ini/page.html", "cannot create the folder micro.ini"},
    };
    must_run("mkdir run junk typo && cp micro.ini run/config.ini && cp micro.ini junk/config.ini && "
             "echo '[1]' >junk/metrics.jsonl && echo 'run.sed = 1' >typo/config.ini");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        expect_status(2, "w2v-eval report %s", CASES[i][0]);
        expect_printed_once(CASES[i][1]);
    }
    must_run("test ! -e page.html && cmp micro.ini run/config.ini");
}
