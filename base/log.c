#include "base/log.h"

#include "base/activity.h"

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
    char chars[MAX_MESSAGE_BYTES + 32];
    size_t length;
} Line;

static Line line_of(const char *prefix, const char *text) {
    Line line;
    line.length = (size_t)snprintf(line.chars, sizeof line.chars, "%s", prefix);
    for (const unsigned char *c = (const unsigned char *)text; *c && line.length + 6 < sizeof line.chars;
         c++) {
        if ((*c < ' ' && *c != '\n') || *c == 0x7f)
            line.length += (size_t)snprintf(line.chars + line.length, 5, "\\x%02x", *c);
        else
            line.chars[line.length++] = (char)*c;
    }
    line.chars[line.length++] = '\n';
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
        snprintf(text + length, room, " (rank %d, starting up, in %s)", now.rank, now.phase);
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
    const Line line = line_of(prefixes[level], text);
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
    snprintf(live_text, (size_t)width + 1, "%s", text);
    draw_live_line(live_text);
    pthread_mutex_unlock(&console_lock);
}
