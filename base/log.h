/* Console output. Every rank may call these; only the speaking rank is heard, except where noted.
 * A message is one line, whatever the names in it hold: see printable.h. Only a format of LOG_INFO may start
 * with a line break, for an empty line before it. Thread-safe. */
#pragma once

#include <stdbool.h>

enum { MAX_MESSAGE_BYTES = 8192 };

typedef enum {
    LOG_INFO, /* standard output */
    LOG_NOTE, /* this and the rest: standard error */
    LOG_WARNING,
    LOG_RANK_WARNING, /* something that only this rank knows, so every rank prints it */
    LOG_ERROR,
    LOG_FATAL, /* every rank prints it, with what it was doing */
} LogLevel;

typedef struct {
    bool silent;         /* another rank speaks for this one */
    bool info_to_stderr; /* standard output is kept for JSON */
    bool live_line;      /* standard output is a terminal */
} LogOptions;

void log_configure(LogOptions options);
void log_at(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_note(...) log_at(LOG_NOTE, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_at(LOG_ERROR, __VA_ARGS__)

typedef struct {
    void (*hear)(void *context, const char *warning); /* it must not log */
    void *context;
} WarningListener;

/* From now on, warnings also go to this listener, or with {0} to none. */
void log_listen(WarningListener listener);

/* In place of fflush(stdout), after any write to it. */
void flush_output(void);

/* The errno with which standard output last lost something, or 0. */
int output_failure(void);

/* The columns available to log_live_line(), or 0 where there is no such line. */
int log_live_width(void);

/* Replaces the line that stays below all other output on a terminal. An empty text removes it. */
void log_live_line(const char *text);
