#include "base/log.h"

#include "base/activity.h"
#include "base/printable.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t console_lock = PTHREAD_MUTEX_INITIALIZER;
static LogOptions options;
static char live_text[512];
static atomic_int output_cause;
static WarningListener listener;

void log_configure(LogOptions new_options) {
    options = new_options;
}

void log_listen(WarningListener new_listener) {
    pthread_mutex_lock(&console_lock);
    listener = new_listener;
    pthread_mutex_unlock(&console_lock);
}

void flush_output(void) {
    if (fflush(stdout) != 0 || ferror(stdout))
        output_cause = errno ? errno : EIO;
    clearerr(stdout);
}

int output_failure(void) {
    return output_cause;
}

/* A line goes out in one write, so that a launcher does not interleave two ranks' text. */
typedef struct {
    char chars[4 * MAX_MESSAGE_BYTES + 32]; /* every byte may become \xNN */
    size_t length;
} Line;

static Line line_of(const char *prefix, const char *text) {
    Line line;
    char *end = stpcpy(line.chars, prefix);
    while (*text)
        end = stpcpy(end, take_printable(&text).chars);
    *end++ = '\n';
    line.length = (size_t)(end - line.chars);
    return line;
}

static void draw_live_line(const char *text) {
    printf(ERASE_LINE "%s", text);
    flush_output();
}

/* Takes no lock, since a thread that is blocked on the console holds them. */
static void write_last_words(char text[MAX_MESSAGE_BYTES]) {
    const Activity now = current_activity();
    const size_t length = strlen(text), room = MAX_MESSAGE_BYTES - length;
    if (now.phase && now.update > 0)
        snprintf(text + length, room, " (rank %d, update %" PRId64 ", in %s)", now.rank, now.update,
                 now.phase);
    else if (now.phase)
        snprintf(text + length, room, " (rank %d, %sin %s)", now.rank, now.update == 0 ? "starting up, " : "",
                 now.phase);
    const Line line =
        line_of(options.live_line && isatty(STDERR_FILENO) ? ERASE_LINE "error: " : "error: ", text);
    while (write(STDERR_FILENO, line.chars, line.length) < 0 && errno == EINTR)
        continue;
}

void log_at(LogLevel level, const char *format, ...) {
    static const char *const prefixes[] = {
        [LOG_INFO] = "",
        [LOG_NOTE] = "note: ",
        [LOG_WARNING] = "warning: ",
        [LOG_ERROR] = "error: ",
        [LOG_RANK_WARNING] = "warning: ",
    };
    if (options.silent && level != LOG_RANK_WARNING && level != LOG_FATAL)
        return;
    char text[MAX_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (level == LOG_FATAL) {
        write_last_words(text);
        return;
    }
    const bool starts_paragraph = level == LOG_INFO && *format == '\n';
    const Line line = line_of(starts_paragraph ? "\n" : prefixes[level], text + starts_paragraph);
    FILE *stream = level == LOG_INFO && !options.info_to_stderr ? stdout : stderr;

    pthread_mutex_lock(&console_lock);
    if (listener.hear && (level == LOG_WARNING || level == LOG_RANK_WARNING))
        listener.hear(listener.context, text);
    if (live_text[0])
        draw_live_line("");
    fwrite(line.chars, 1, line.length, stream);
    if (stream == stdout)
        flush_output();
    if (live_text[0])
        draw_live_line(live_text);
    pthread_mutex_unlock(&console_lock);
}

int log_live_width(void) {
    if (!options.live_line || options.silent || options.info_to_stderr)
        return 0;
    struct winsize size;
    const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
    const int width = known ? size.ws_col - 1 : 79; /* writing the last column would wrap */
    return width < (int)sizeof live_text ? width : (int)sizeof live_text - 1;
}

void log_live_line(const char *text) {
    const int width = log_live_width();
    if (width == 0)
        return;
    pthread_mutex_lock(&console_lock);
    *live_text = '\0';
    for (char *end = live_text; *text;) {
        const PrintedCharacter next = take_printable(&text);
        if (end + strlen(next.chars) > live_text + width)
            break;
        end = stpcpy(end, next.chars);
    }
    draw_live_line(live_text);
    pthread_mutex_unlock(&console_lock);
}
