#include "tests/support/programs.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/text_file.h"
#include "model/formats/safetensors.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char workspace[] = "/tmp/w2v-test-XXXXXX";
static char *out, *err, *both;

void make_initial_model(const char *train) {
    must_run("%s run.init= run.dir=initial run.device=cpu run.stop_after=1", train);
}

void write_file(const char *path, const char *text) {
    Error error;
    cr_assert(write_text_file(path, text, &error), "%s", error.message);
}

void enter_workspace(void) {
    cr_assert(mkdtemp(workspace) && chdir(workspace) == 0);
    char *path = format_string("%s:%s:%s", BUILD_DIR, SOURCE_DIR "/tests/support", getenv("PATH"));
    setenv("PATH", path, 1);
    free(path);
    setenv("XDG_CACHE_HOME", in_folder(workspace, ".cache").chars, 1);
    unsetenv("OMP_WAIT_POLICY"); /* it is for the tests' own threads; the programs choose for themselves */
    must_run("mkdir -p audio/deeper && cp '%s/tests/data/micro.ini' .", SOURCE_DIR);
    for (int i = 0; i < 24; i++) {
        char name[32];
        snprintf(name, sizeof name, "audio/%s%d.wav", i % 2 ? "deeper/" : "", i);
        write_sound(name, (Sound){0.4 + 0.03 * i, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, i});
    }
}

void leave_workspace(void) {
    Error error;
    cr_expect(chdir("/") == 0 && remove_tree(workspace, &error));
}

static pid_t start(const char *format, va_list arguments) {
    char *command;
    cr_assert(vasprintf(&command, format, arguments) > 0);
    fflush(NULL);
    const pid_t process = fork();
    if (process == 0) {
        char out_name[32], err_name[32];
        snprintf(out_name, sizeof out_name, ".out%d", getpid());
        snprintf(err_name, sizeof err_name, ".err%d", getpid());
        if (setsid() >= 0 && freopen("/dev/null", "r", stdin) && freopen(out_name, "w", stdout) &&
            freopen(err_name, "w", stderr))
            execl("/bin/bash", "bash", "-c", command, (char *)NULL);
        _exit(127);
    }
    free(command);
    return process;
}

pid_t shell_start(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const pid_t process = start(format, arguments);
    va_end(arguments);
    return process;
}

static void collect(const char *stream, pid_t process, char **text) {
    char name[32];
    snprintf(name, sizeof name, ".%s%d", stream, process);
    Error error;
    free(*text);
    cr_assert(read_text_file(name, 1 << 26, text, &error), "%s", error.message);
}

Outcome shell_wait(pid_t process) {
    int status;
    struct rusage usage;
    cr_assert_eq(wait4(process, &status, 0, &usage), process);
    collect("out", process, &out);
    collect("err", process, &err);
    free(both);
    both = format_string("%s%s", out, err);
    return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out, err,
                     usage.ru_maxrss / 1024.0};
}

Outcome shell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const pid_t process = start(format, arguments);
    va_end(arguments);
    return shell_wait(process);
}

const char *last_output(void) {
    return both;
}

int times_printed(const char *text) {
    const char *repeats = strstr(both, "\"warnings\": ["), *end = repeats ? strchr(repeats, '\n') : NULL;
    int count = 0;
    for (const char *at = both; (at = strstr(at, text)); at++)
        count += !(end && at >= repeats && at < end);
    return count;
}

static double number_in(json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (!value)
        value = json_object_get(json_object_get(object, "seconds"), key);
    cr_assert(json_is_number(value), "%s is not a number in %s", key, json_dumps(object, 0));
    return json_number_value(value);
}

double printed_number(const char *key) {
    const char *line = out + strlen(out) - 1;
    while (line > out && line[-1] != '\n')
        line--;
    json_t *object = json_loads(line, 0, NULL);
    cr_assert(object, "not JSON: %s", line);
    const double number = number_in(object, key);
    json_decref(object);
    return number;
}

double metric(const char *run, const char *split, int64_t update, const char *key) {
    char *path = path_join(run, "metrics.jsonl"), *text;
    Error error;
    cr_assert(read_text_file(path, 1 << 26, &text, &error), "%s", error.message);
    double number = NAN;
    for (char *cursor = text, *line; (line = next_line(&cursor));) {
        json_t *object = json_loads(line, 0, NULL);
        cr_assert(object, "not JSON: %s", line);
        if (number_in(object, "update") == update &&
            strcmp(json_string_value(json_object_get(object, "split")), split) == 0) {
            cr_assert(isnan(number), "%s holds update %d twice", path, (int)update);
            number = number_in(object, key);
        }
        json_decref(object);
    }
    free(path);
    free(text);
    return number;
}

double weight_distance(const char *a, const char *b, const char *start_folder) {
    const char *folders[] = {a, b, start_folder}, *name;
    Safetensors files[3];
    Error error;
    for (int i = 0; i < 3; i++) {
        char *path = path_join(folders[i], "model.safetensors");
        cr_assert(safetensors_open(path, &files[i], &error), "%s", error.message);
        free(path);
    }
    double apart = 0, moved = 0;
    const json_t *entry;
    json_object_foreach (files[0].header, name, entry) {
        StoredTensor t[3];
        for (int i = 0; i < 3 && name[0] != '_'; i++)
            cr_assert(safetensors_get(&files[i], name, &t[i], &error), "%s", error.message);
        for (int64_t j = 0; name[0] != '_' && j < t[0].count; j++) {
            apart = hypot(apart, stored_value(&t[0], j) - stored_value(&t[1], j));
            moved = hypot(moved, stored_value(&t[1], j) - stored_value(&t[2], j));
        }
    }
    for (int i = 0; i < 3; i++)
        safetensors_close(&files[i]);
    return apart / moved;
}

double run_distance(const char *run, const char *other) {
    return weight_distance(phrase("%s/checkpoints/last", run).chars,
                           phrase("%s/checkpoints/last", other).chars, "start/checkpoints/last");
}

void expect_same_output(const char *command, const char *a, const char *b) {
    must_run("set -o pipefail; show() { %s; }; a=$(show %s) && b=$(show %s) && test -n \"$a\" && "
             "diff <(echo \"$a\") <(echo \"$b\")",
             command, a, b);
}

void expect_undisturbed_run(const char *a, const char *b) {
    expect_same_weights(a, b);
    must_run("cmp {%s,%s}/checkpoints/last/optimizer.safetensors", a, b);
    must_run("cmp {%s,%s}/checkpoints/best/model.safetensors", a, b);
    expect_same_output(
        "sed -E 's/\"(audio_seconds_per_second|time)\": [^,}]*|\"seconds\": [^}]*//g' $1/metrics.jsonl", a,
        b);
}
